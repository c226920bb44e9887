"""From a file, folder, name or data frame to a `Dataset`. No row is dropped without a reason."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from agentcf.data import columns, download, formats, values
from agentcf.data.catalogue import CATEGORY_SEPARATOR, TEXT_COLUMNS, Catalogue
from agentcf.data.dataset import Dataset
from agentcf.data.files import MAX_FIELD_BYTES
from agentcf.data.formats import Source
from agentcf.data.options import DataOptions
from agentcf.errors import AgentCFError
from agentcf.progress import Progress

_LOG_ROLES = ("user", "item", "time", "rating", "quantity", "event", "review")
_UNDONE = r"^(return|refund|cancel|void|dislike|thumbs?.?down|remove|fail)"
_BROWSED = r"^(.*view|click|.*cart|impression|wishlist|browse|search)"
_BOUGHT = r"^(purchase|buy|bought|order|transaction|sale)"


def load(source: Any, items: Any = None, *, progress: Progress | None = None, **options: Any) -> Dataset:
    """Read a log. `source` and `items` are paths, or pandas or Polars frames; `source` may be a name.

    `options` are the settings of a scenario's `data` section, such as `user="CustomerID"`.
    """
    settings = DataOptions(**options)
    chosen = _chosen(settings)
    wanted = partial(columns.is_known, chosen=chosen.values())
    place = str(source) if isinstance(source, str | Path) else "the data frame"
    try:
        if not isinstance(source, str | Path):
            tables = Source(_frame(source), place)
        elif source == "complete-journey":
            tables = formats.complete_journey()
        else:
            published = None if Path(source).exists() else download.PUBLISHED.get(place)
            path = download.fetch(place, progress or Progress()) if published else _existing(source)
            tables = formats.open_source(path, wanted, settings.sheet, own_items=items is not None)
            tables = replace(tables, credit=published.credit) if published else tables
        if isinstance(items, str | Path):
            tables = replace(
                tables, items=formats.read_items(_existing(items), wanted), items_place=str(items)
            )
        elif items is not None:
            tables = replace(tables, items=_frame(items), items_place="the item frame")
        return _dataset(Path(place).name or place, tables, tables.columns | chosen, settings)
    except pl.exceptions.PolarsError as error:
        raise AgentCFError(f"{place}: {_explained(error)}") from error


def load_items(items: Any, **options: Any) -> Catalogue:
    """Read an item table on its own."""
    chosen = _chosen(DataOptions(**options))
    named_file = isinstance(items, str | Path)
    place = str(items) if named_file else "the item frame"
    try:
        wanted = partial(columns.is_known, chosen=chosen.values())
        table = formats.read_items(_existing(items), wanted) if named_file else _frame(items)
        texts, named = _item_table(table, place, "", chosen)
    except pl.exceptions.PolarsError as error:
        raise AgentCFError(f"{place}: {_explained(error)}") from error
    return _catalogue(
        texts.lazy().select("item").drop_nulls().unique(), texts, named.get("categories", ""), False
    )


def _chosen(settings: DataOptions) -> dict[str, str]:
    return {role: name for role in columns.NAMES if (name := getattr(settings, role, None))}


def _explained(error: Exception) -> str:
    if "more fields than" in str(error):
        return (
            "a line has more fields than the header. Put quote marks around values that hold the separator."
        )
    return f"not a readable table ({str(error).splitlines()[0][:200]})."


def _existing(name: str | Path) -> Path:
    path = Path(name).expanduser()
    if not path.exists():
        raise AgentCFError(f"{name}: no such file or folder. `agentcf data get --help` lists data set names.")
    return path


def _frame(frame: Any) -> pl.LazyFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy()
    if not hasattr(frame, "dtypes"):
        raise AgentCFError(f"Expected a path or a pandas or Polars frame, not {type(frame).__name__}.")
    # An object column can mix numbers and text, which Arrow refuses.
    mixed = [name for name, kind in frame.dtypes.items() if kind == "object"]
    plain = {name: frame[name].map(_as_text, na_action="ignore") for name in mixed}
    table: pl.DataFrame = pl.from_pandas(frame.assign(**plain), include_index=any(frame.index.names))
    return table.lazy()


def _as_text(value: object) -> str:
    return CATEGORY_SEPARATOR.join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _select(table: pl.LazyFrame, named: dict[str, str], place: str) -> pl.DataFrame:
    rows = table.select(**{role: pl.col(name) for role, name in named.items()}).collect()
    rows = rows.with_columns(pl.selectors.list().cast(pl.List(pl.String)).list.join(CATEGORY_SEPARATOR))
    for role, longest in rows.select(pl.selectors.string().str.len_bytes().max()).to_dict().items():
        if (longest[0] or 0) > MAX_FIELD_BYTES:
            raise AgentCFError(
                f"{place}: a value in column '{named[role]}' is over the limit "
                f"of {MAX_FIELD_BYTES >> 20} MiB."
            )
    return rows


def _dataset(name: str, source: Source, chosen: dict[str, str], settings: DataOptions) -> Dataset:
    roles = _LOG_ROLES + (TEXT_COLUMNS if source.items is None else ())
    named = columns.find(source.place, source.log.collect_schema().names(), roles, chosen)
    rows, dropped = _interactions(_select(source.log, named, source.place), named, source.place, settings)
    in_use = rows.lazy().select("item").unique()
    if source.ready:
        listed = sorted({item for items in source.ready.negatives.values() for item in items})
        in_use = pl.concat([in_use, pl.LazyFrame({"item": listed}, schema={"item": pl.String})]).unique()
    if source.items is None:
        texts = rows
    else:
        texts, text_columns = _item_table(source.items, source.items_place, named["item"], chosen)
        named |= text_columns
        if not rows["item"].head(100_000).is_in(texts["item"].implode()).any():
            raise AgentCFError(
                f"{source.items_place}: none of its ids (such as '{texts['item'].first()!s}') is in the log "
                f"(such as '{rows['item'][0]}'). Name the matching columns with data.item and data.item_key."
            )
    return Dataset(
        name,
        pl.DataFrame([rows[c] for c in ("user", "item", "time", "rating", "review") if c in rows.columns]),
        _catalogue(in_use, texts, named.get("categories", ""), source.ready is not None),
        dropped,
        named,
        settings.liked if settings.liked is not None else _threshold(rows.get_column("rating", default=None)),
        source.ready,
        source.credit,
    )


def _item_table(
    table: pl.LazyFrame, place: str, log_key: str, chosen: dict[str, str]
) -> tuple[pl.DataFrame, dict[str, str]]:
    names = table.collect_schema().names()
    spelled = {columns.normal(name): name for name in names}
    same = {"item_key": spelled[key]} if (key := columns.normal(log_key)) and key in spelled else {}
    named = columns.find(place, names, ("item_key", *TEXT_COLUMNS), same | chosen)
    if "title" not in chosen and "name" in spelled and named.get("title") in (None, named["item_key"]):
        named["title"] = spelled["name"]
    rows = _select(table, named, place).rename({"item_key": "item"})
    return rows.with_columns(values.ids(rows["item"])), named


def _interactions(
    raw: pl.DataFrame, named: dict[str, str], place: str, settings: DataOptions
) -> tuple[pl.DataFrame, dict[str, int]]:
    rows = raw.with_columns(values.ids(raw["user"]), values.ids(raw["item"]))
    user, item = rows["user"], rows["item"]
    header = (user == named["user"].strip()) & (item == named["item"].strip())
    faults = {
        "no user and no item": user.is_null() & item.is_null(),
        "repeated header": header,
        "no user": user.is_null(),
        "no item": item.is_null(),
    }
    usable = user.is_not_null() & item.is_not_null() & ~header
    for role in ("time", "rating", "quantity"):
        if role not in named:
            continue
        where = f"{place}, column '{named[role]}'"
        parsed = (
            values.times(raw[role], where, settings.dates) if role == "time" else values.numbers(raw[role])
        )
        unread = parsed.is_null() & usable
        if unread.any():
            unread &= values.text(raw[role]).is_not_null()
        if unread.sum() > max(1, 0.05 * len(raw)):
            raise AgentCFError(
                f"{where}: {unread.sum()} values such as '{str(raw[role].filter(unread)[0])[:60]}' are not a "
                f"{role}. Name another column with --set data.{role}=COLUMN, or none with data.{role}=none."
            )
        faults[f"unreadable {role}"] = unread
        rows = (
            rows.drop(role) if parsed.null_count() == len(parsed) else rows.with_columns(parsed.alias(role))
        )
    if "time" in rows.columns:
        faults["no time"] = rows["time"].is_null()
    if "quantity" in rows.columns:
        faults |= {"return": rows["quantity"] < 0, "zero quantity": rows["quantity"] == 0}
    if "event" in rows.columns:
        event = values.text(rows["event"]).str.to_lowercase()
        faults["returned, cancelled or disliked"] = event.str.contains(_UNDONE)
        if event.str.contains(_BOUGHT).any():
            faults["browsed, not bought"] = event.str.contains(_BROWSED)
    dropped = {}
    gone = pl.repeat(False, len(rows), eager=True)
    for reason, fault in faults.items():
        new = fault.fill_null(False) & ~gone
        if count := int(new.sum()):
            dropped[reason], gone = count, gone | new
    if gone.all():
        reasons = ", ".join(f"{count} with {reason}" for reason, count in dropped.items())
        raise AgentCFError(f"{place}: no usable rows ({reasons or 'there is only a header'}).")
    return (rows.filter(~gone) if dropped else rows), dropped


def _catalogue(in_use: pl.LazyFrame, texts: pl.DataFrame, category_column: str, subset: bool) -> Catalogue:
    def first_text(role: str) -> pl.Expr:
        column = pl.col(role).cast(pl.String).str.strip_chars()
        return column.filter(column != "").first()

    present = [role for role in TEXT_COLUMNS if role in texts.columns]
    table = in_use.join(texts.lazy().group_by("item").agg(map(first_text, present)), on="item", how="left")
    table = table.with_columns(pl.lit(None, pl.String).alias(r) for r in TEXT_COLUMNS if r not in present)
    listed = pl.col("categories")
    marks = r"\||;\s| > |'\s*,\s*'|^\['|'\]$"
    split = listed.str.replace_all(marks, CATEGORY_SEPARATOR)
    if category_column.endswith(":token_seq") and not subset:
        # RecBole separates tokens by spaces, unless the column plainly uses something else.
        spaced = listed.str.replace_all(" ", CATEGORY_SEPARATOR)
        split = pl.when(listed.str.contains(marks).any()).then(split).otherwise(spaced)
    return Catalogue(table.with_columns(split.alias("categories")).select("item", *TEXT_COLUMNS).sort("item"))


def _threshold(ratings: pl.Series | None) -> float | None:
    """The rating that means "liked": 4 of 5, 8 of 10, 80 of 100, or a thumb up."""
    if ratings is None:
        return None
    low, high = ratings.quantile(0.001, "lower") or 0.0, ratings.quantile(0.999, "higher") or 0.0
    if low == high:
        return None
    if high <= 1:
        return 0.5
    if low < -1:
        return high / 2
    return next((top * 4 / 5 for top in (5, 7, 10, 20, 100) if high <= top), None)
