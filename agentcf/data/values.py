"""Ids, numbers and times as people write them."""

import re
from datetime import UTC, datetime, timedelta

import polars as pl
from dateutil import parser

from agentcf.errors import AgentCFError

_MISSING = ["", "null", "none", "nan", "na", "n/a", "#n/a", "<na>", "nat", "\\n", "-", "--", "?"]
_DAY_AND_MONTH = r"^(\d{1,2})[/.-](\d{1,2})[/.-](?:\d{4}|\d{2})\b"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CLOCKS = ("", " %H:%M", " %H:%M:%S%.f", "T%H:%M:%S%.f", "T%H:%M:%S%.f%#z", " %H:%M:%S%.f%#z", " %I:%M %p")
_EACH = pl.first()
DAY = 86_400_000_000


def text(column: pl.Series) -> pl.Series:
    """Trimmed text, with the usual spellings of "missing" as null."""
    column = column.cast(pl.String).str.strip_chars()
    return column.set(column.str.to_lowercase().is_in(_MISSING), None)


def ids(column: pl.Series) -> pl.Series:
    """Ids stay text, so `007` is not `7`. A spreadsheet's `17850.0` is `17850`."""
    if column.dtype.is_integer():
        return column.cast(pl.String)
    column = column.cast(pl.String)
    size = _EACH.str.len_bytes()
    suspect = (
        (size <= 4)
        | (_EACH.str.strip_chars().str.len_bytes() < size)
        | _EACH.str.contains(".0", literal=True)
    )
    odd = column[places := _mapped(column, suspect).arg_true()]
    tidy = text(odd).str.replace(r"^(\d+)\.0+$", "$1")
    return column if tidy.equals(odd) else column.scatter(places, tidy)


def _mapped(column: pl.Series, value: pl.Expr) -> pl.Series:
    """On every core, and with no whole column between one operation and the next."""
    return column.to_frame().lazy().select(value).collect(engine="streaming").to_series()


def numbers(column: pl.Series) -> pl.Series:
    """Null where a value is not a number. A decimal comma and an accountant's minus are understood."""
    values = _mapped(column, _EACH.cast(pl.Float64, strict=False))
    if values.null_count() > column.null_count():
        written = (
            text(column)
            .str.normalize("NFKC")
            .str.replace(r"^\((.*)\)$|^(.*)-$", "-$1$2")
            .str.replace("\u2212", "-")
            .str.replace_all(r"[,\s'](\d{3})\b", "$1")
            .str.replace(",", ".")
        )
        values = written.cast(pl.Float64, strict=False)
    return values if values.is_finite().all() else values.set(~values.is_finite(), None)


def times(column: pl.Series, place: str, order: str | None) -> pl.Series:
    """Microseconds since 1970, or null where a value is not a time."""
    if column.dtype in (pl.Date, pl.Datetime):
        return column.dt.epoch("us")
    sample = text(column.drop_nulls().head(1000)).drop_nulls()
    if numbers(sample).null_count() <= len(sample) / 2:
        return _from_numbers(numbers(column))
    written = column.cast(pl.String).unique().drop_nulls().sort()
    return column.cast(pl.String).replace_strict(
        written,
        _from_text(text(written).str.normalize("NFKC"), place, order),
        default=None,
        return_dtype=pl.Int64,
    )


def _from_numbers(values: pl.Series) -> pl.Series:
    sample = values.gather_every(max(1, len(values) // 1000)).drop_nulls().abs().sort()
    typical = sample[len(sample) // 2] if len(sample) else 0
    for digits, form in ((8, "%Y%m%d"), (14, "%Y%m%d%H%M%S")):
        if 19 <= typical / 10 ** (digits - 2) < 21:
            return values.cast(pl.Int64).cast(pl.String).str.to_datetime(form, strict=False).dt.epoch("us")
    if 20_000 < typical < 80_000:  # A spreadsheet's days since 1899-12-30.
        return (((values - 25_569) * 86_400).round() * 1e6).cast(pl.Int64, strict=False)
    scale = 1e-3 if typical > 1e17 else 1 if typical > 1e14 else 1e3 if typical > 1e11 else 1e6
    return _mapped(values, (_EACH * scale).cast(pl.Int64, strict=False))


def _from_text(written: pl.Series, place: str, order: str | None) -> pl.Series:
    day_first = _day_first(written, place, order)
    parsed = pl.Series([None] * len(written), dtype=pl.Int64)
    long_year = written.str.contains(r"^(\d{4}-|\d+/\d+/\d{4})")
    for date in ("%Y-%m-%d", "%d/%m/%Y" if day_first else "%m/%d/%Y"):
        for clock in _CLOCKS:
            if len(left := (parsed.is_null() & long_year).arg_true()):
                found = written[left].str.to_datetime(date + clock, strict=False, time_unit="us")
                parsed = parsed.scatter(left, found.dt.epoch("us"))
    left = (parsed.is_null() & written.is_not_null()).arg_true()
    return parsed.scatter(
        left, pl.Series([_one(value, day_first) for value in written[left]], dtype=pl.Int64)
    )


def _day_first(written: pl.Series, place: str, order: str | None) -> bool:
    first, second = (written.str.extract(_DAY_AND_MONTH, n).cast(pl.Int32) for n in (1, 2))
    days, months = written.filter(first > 12), written.filter(second > 12)
    if len(days) and len(months):
        raise AgentCFError(
            f"{place}: '{days[0]}' puts the day first and '{months[0]}' the month. Use one order."
        )
    against = months if order == "day-first" else days
    if order and len(against):
        raise AgentCFError(f"{place}: '{against[0]}' is not {order}. Change data.dates or leave it out.")
    if order or len(days) or len(months):
        return order == "day-first" or len(days) > 0
    unclear = written.filter((first != second) & ~written.str.contains(r"^\d+\."))
    if len(unclear):
        raise AgentCFError(
            f"{place}: '{unclear[0]}' could be day-first or month-first. "
            "Say which with --set data.dates=day-first or --set data.dates=month-first."
        )
    return True  # Dates with dots put the day first wherever they are used.


def _one(value: str, day_first: bool) -> int | None:
    try:
        # The default year shows up values that hold no date, such as a time of day.
        moment = parser.parse(
            value[:100], default=datetime(1, 1, 1), dayfirst=day_first and not re.match(r"\d{4}", value)
        )
        if moment.year == 1:
            return None
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
    except (ValueError, OverflowError):
        return None
