"""Tables for papers and spreadsheets. Whatever a cell holds, it stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from agentcf.report.tables import Table
from agentcf.text import plain

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
}


def csv_text(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    def inert(cell: Any) -> Any:
        """A spreadsheet would run `=SUM(A1)`."""
        if not isinstance(cell, str):
            return cell
        return f"'{text}" if re.match(r"[=+@]|-(?!\d+$)", text := plain(cell)) else text

    csv.writer(out := io.StringIO(), lineterminator="\n").writerows(
        map(inert, row) for row in (columns, *rows)
    )
    return out.getvalue()


def markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", plain(text))

    rows = [table.columns, ["---"] * len(table.columns), *table.text()]
    return f"**{escaped(table.title)}**\n\n" + "".join(
        f"| {' | '.join(map(escaped, row))} |\n" for row in rows
    )


def latex(table: Table) -> str:
    """For the booktabs package."""

    def escaped(text: str) -> str:
        return plain(text).translate(str.maketrans(_LATEX))

    head, *body = (" & ".join(map(escaped, row)) + r" \\" for row in (table.columns, *table.text()))
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{escaped(table.title)}}}"]
    lines += [
        rf"\begin{{tabular}}{{l{'r' * (len(table.columns) - 1)}}}",
        r"\toprule",
        head,
        r"\midrule",
        *body,
    ]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


FORMATS: dict[str, Callable[[Table], str]] = {
    "md": markdown,
    "csv": lambda table: csv_text(*table.flat()),
    "tex": latex,
}
