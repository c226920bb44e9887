"""Results as Python hands them over."""

from typing import TYPE_CHECKING, Any

from agentcf.report.tables import tables

if TYPE_CHECKING:
    import polars as pl


class Results(dict[str, Any]):
    """A dictionary, as in `results.json`, that a notebook shows as tables and plots."""

    def frames(self) -> "list[pl.DataFrame]":
        """Each table. An interval becomes three columns."""
        import polars as pl

        flat = (table.flat() for table in tables(self))
        return [
            pl.DataFrame(rows, names, orient="row", strict=False, infer_schema_length=None)
            for names, rows in flat
        ]

    def _repr_html_(self) -> str:
        from agentcf.report.pages import render

        return render("cell.html", results=self)
