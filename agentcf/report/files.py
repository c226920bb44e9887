"""The files that people open: a run's own, and a report on several."""

import io
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from agentcf.inspecting import examples
from agentcf.report.export import FORMATS, csv_text
from agentcf.report.pages import learning_curve, render
from agentcf.report.plots import svg
from agentcf.report.tables import Table, side_by_side, tables
from agentcf.store.reader import Reader
from agentcf.text import plain


def write_whole(path: Path, text: str) -> None:
    """Whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_text(text, "utf-8", errors="replace")
    partial.replace(path)


def write_run(journal: Reader) -> None:
    folder, results = journal.folder, journal.meta("results")
    write_whole(folder / "results.json", json.dumps(results, indent=2, ensure_ascii=False) + "\n")
    page = render(
        "report.html",
        experiments=journal.experiments(),
        curve=learning_curve(journal),
        agents=examples(journal),
    )
    write_whole(folder / "report.html", page)
    _plots(folder / "plots", results["experiment"], results.get("plots", ()))
    if transcripts := results.get("transcripts"):
        parts = [[t["title"], *(f"{who}: {what}" for who, what in t["turns"])] for t in transcripts]
        text = "\n\n".join("\n  ".join(map(plain, lines)) for lines in parts)
        write_whole(folder / "transcripts" / f"{_slug(results['experiment'])}.txt", text + "\n")
    if stored := journal.table("scores"):
        import polars as pl

        scores = pl.read_parquet(io.BytesIO(stored))
        write_whole(folder / "scores.csv", csv_text(scores.columns, scores.iter_rows()))


def report_tables(runs: Mapping[str, Mapping[str, Any]]) -> list[Table]:
    return side_by_side(runs) if len(runs) > 1 else tables(*runs.values())


def write_report(runs: Mapping[str, Mapping[str, Any]], out: Path) -> None:
    """One page, every table in every format, and every plot."""
    found = report_tables(runs)
    for number, table in enumerate(found, 1):
        for suffix, written in FORMATS.items():
            write_whole(out / f"table-{number}.{suffix}", written(table))
    for name, results in runs.items():
        _plots(out, name, results.get("plots", ()))
    summary = found if len(runs) > 1 else []
    write_whole(
        out / "comparison.html",
        render("report.html", experiments=runs, curve=None, agents=[], summary=summary),
    )


def _plots(folder: Path, name: str, plots: Iterable[Mapping[str, Any]]) -> None:
    for number, plot in enumerate(plots, 1):
        write_whole(folder / f"{_slug(name)}-{number}.svg", svg(plot))


def _slug(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name).strip("-")
