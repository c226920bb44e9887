"""One table from one file: delimited text, JSON lines, Excel or Parquet."""

import ast
import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import from_json

from agentcf.data.catalogue import CATEGORY_SEPARATOR
from agentcf.data.files import File, bare_name, check_size, read_bytes, read_utf8
from agentcf.errors import AgentCFError, suggest

MAX_NESTING = 32
_HEADER_LINES = 50
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_JSON = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".parquet", ".pq", *_WORKBOOKS, *_JSON)

Wanted = Callable[[str], bool]


def read_table(file: File, wanted: Wanted, sheet: str | None = None) -> pl.LazyFrame:
    """`wanted` tells the column names that matter. Other columns may come back empty."""
    suffix = Path(bare_name(file)).suffix
    if suffix in (".parquet", ".pq"):
        return pl.scan_parquet(read_bytes(file))
    if suffix in _WORKBOOKS:
        return _workbook(file, wanted, sheet).lazy()
    content = read_utf8(file)
    if not re.search(rb"\S", content):
        raise AgentCFError(f"{file}: the file is empty.")
    if suffix in _JSON or re.match(rb"\s*\{\s*[\"']", content):
        return _records(file, content, wanted).lazy()
    return _delimited(content, wanted)


def read_unquoted(file: File, separator: str, names: Sequence[str] | None = None) -> pl.LazyFrame:
    """A research format, in which a quote mark is an ordinary character. With no names, it has a header."""
    content = read_utf8(file)
    if len(separator) > 1:
        content, separator = content.replace(separator.encode(), b"\x1e"), "\x1e"
    table = pl.scan_csv(
        content, separator=separator, quote_char=None, has_header=not names, infer_schema=False
    )
    if not names:
        return table
    found = table.collect_schema().names()
    if len(found) < len(names):
        raise AgentCFError(f"{file}: expected {len(names)} fields on a line, but found {len(found)}.")
    return table.rename(dict(zip(found, names, strict=False)))


def _header_row(rows: Sequence[Sequence[str | None]], wanted: Wanted) -> tuple[int, int]:
    """How many known names the likeliest header holds, and its row. Titles may stand above it."""
    counts = [sum(wanted(cell) for cell in row if cell) for row in rows] or [0]
    return max(counts), counts.index(max(counts))


def _delimited(content: bytes, wanted: Wanted) -> pl.LazyFrame:
    lines = content[: 2**17].decode(errors="ignore").split("\n")[:_HEADER_LINES]
    layouts = []
    for separator in ",;\t|":
        rows = [next(csv.reader([line.replace("\r", "")], delimiter=separator), []) for line in lines]
        known, row = _header_row(rows, wanted)
        layouts.append((known, len(rows[row]), row, separator))
    known, _, row, separator = max(layouts, key=lambda layout: layout[:2])
    # With nothing recognised, a first line that holds a number is data rather than a header.
    header = known > 0 or not any(re.fullmatch(r"[\d.]+\s*", cell) for cell in lines[0].split(separator))
    table = pl.scan_csv(
        _standard_quoting(content, separator, row),
        separator=separator,
        has_header=header,
        infer_schema=False,
    )
    names = table.collect_schema().names()
    return table if header else table.rename({name: f"column_{n + 1}" for n, name in enumerate(names)})


def _standard_quoting(content: bytes, separator: str, skip: int) -> bytes:
    """The table from its header on, with quote marks inside unquoted fields (12" pizza) made regular."""
    if skip:
        content = content.split(b"\n", skip)[-1]
    if b'"' not in content:
        return content
    mark = re.escape(separator)
    field = rf'(?:"[^"]*+(?:""[^"]*+)*+"|[^"{mark}\r\n]*+)'
    if re.fullmatch(rf"(?:{field}(?:{mark}|\r?\n))*+{field}".encode(), content):
        return content
    out = io.StringIO()
    # Where no field is properly quoted, the writer did not quote at all: "Heroes" Live is a title.
    quoted = re.search(rf'(?:^|{mark}) *"[^"\n]*(?:""[^"\n]*)*" *(?:{mark}|\r?$)'.encode(), content, re.M)
    rows = csv.reader(
        io.StringIO(content.decode(), newline=""),
        delimiter=separator,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        strict=True,
    )
    try:
        csv.writer(out, delimiter=separator).writerows(rows)
    except csv.Error as error:
        raise pl.exceptions.ComputeError(f"line {rows.line_num + skip}: unbalanced quote marks") from error
    return out.getvalue().encode()


def _workbook(file: File, wanted: Wanted, sheet: str | None) -> pl.DataFrame:
    import fastexcel

    content = read_bytes(file)
    if zipfile.is_zipfile(io.BytesIO(content)):
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        check_size(file, len(content), sum(member.file_size for member in members))
    try:
        book = fastexcel.read_excel(content)
        if sheet is not None and sheet not in book.sheet_names:
            raise AgentCFError(f"{file}: there is no sheet '{sheet}'. {suggest(sheet, book.sheet_names)}")
        tables = {}
        for name in [sheet] if sheet else book.sheet_names:
            cells = book.load_sheet(name, header_row=None, dtypes="string").to_polars()
            if len(cells):
                known, row = _header_row(cells.head(_HEADER_LINES).rows(), wanted)
                tables[name] = (known, _under_header(cells, row))
    except fastexcel.FastExcelError as error:
        raise AgentCFError(f"{file}: not a readable workbook ({str(error).splitlines()[0]}).") from error
    if not tables:
        raise AgentCFError(f"{file}: the workbook is empty.")
    likely = [name for name, (known, _) in tables.items() if known >= 2] or list(tables)[:1]
    if len(likely) > 1:
        raise AgentCFError(
            f"{file}: more than one sheet could hold the data ({', '.join(likely)}). "
            "Name it with --set data.sheet=NAME."
        )
    return tables[likely[0]][1]


def _under_header(cells: pl.DataFrame, row: int) -> pl.DataFrame:
    names = [name or f"column_{n + 1}" for n, name in enumerate(cells.row(row))]
    names = [f"{name}_duplicated_{n}" if name in names[:n] else name for n, name in enumerate(names)]
    return cells.slice(row + 1).rename(dict(zip(cells.columns, names, strict=True)))


def _records(file: File, content: bytes, wanted: Wanted) -> pl.DataFrame:
    columns: dict[str, list[str | None] | None] = {}
    count = 0
    for place, record in _parsed(file, content):
        if not isinstance(record, dict):
            raise AgentCFError(f"{file}, {place}: expected an object with one value for each column.")
        for key, value in record.items():
            if key not in columns:
                columns[key] = [] if wanted(str(key)) else None
            if (column := columns[key]) is not None:
                if len(column) < count:
                    column.extend([None] * (count - len(column)))
                column.append(value if isinstance(value, str) else _flat(value, f"{file}, {place}"))
        count += 1
    return pl.DataFrame(
        pl.Series(str(key), values or [], pl.String).extend_constant(None, count - len(values or []))
        for key, values in columns.items()
    )


def _parsed(file: File, content: bytes) -> Iterator[tuple[str, Any]]:
    place = "the array"
    try:
        if re.match(rb"\s*\[", content):
            yield from ((f"record {n}", record) for n, record in enumerate(from_json(content), 1))
            return
        for number, line in enumerate(io.BytesIO(content), 1):
            place = f"line {number}"
            if line.startswith(b"{'"):  # Amazon's 2014 metadata is Python literals.
                yield place, ast.literal_eval(line.decode())
            elif line.strip():
                yield place, from_json(line)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError) as error:
        raise AgentCFError(
            f"{file}, {place}: not a JSON record nested at most {MAX_NESTING} deep ({str(error)[:100]})."
        ) from error


def _flat(value: Any, place: str, depth: int = 1) -> str | None:
    if depth > MAX_NESTING:
        raise AgentCFError(f"{place}: values are nested deeper than the limit of {MAX_NESTING}.")
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return (
            CATEGORY_SEPARATOR.join(filter(None, (_flat(part, place, depth + 1) for part in value))) or None
        )
    return None if value is None else str(value)
