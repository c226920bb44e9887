"""A run's results as tables and sentences, whatever will draw them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

_HEADLINE = {"ndcg@1": "NDCG@1", "ndcg@5": "NDCG@5", "ndcg@10": "NDCG@10", "mrr": "MRR"}
_COMPARED = ("ndcg@10", "rmse", "map", "click_rate")


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[Any]]
    """A cell is text, a number, or an interval with `mean`, `low` and `high`."""

    def text(self) -> list[list[str]]:
        return [[cell_text(cell) for cell in row] for row in self.rows]

    def flat(self) -> tuple[list[str], list[list[Any]]]:
        """For a spreadsheet or a frame: each column of intervals becomes three."""
        wide = [any(isinstance(row[n], dict) for row in self.rows) for n in range(len(self.columns))]

        def spread(cells: Any, parts: Any) -> list[Any]:
            return [
                p for cell, three in zip(cells, wide, strict=True) for p in (parts(cell) if three else [cell])
            ]

        names = spread(self.columns, lambda name: [name, f"{name} low", f"{name} high"])
        return names, [spread(row, _three) for row in self.rows]


def _three(cell: Any) -> list[Any]:
    return [cell["mean"], cell["low"], cell["high"]] if isinstance(cell, dict) else [cell, None, None]


def cell_text(cell: Any) -> str:
    if isinstance(cell, dict):
        return f"{cell['mean']:.3f} ({cell['low']:.3f}, {cell['high']:.3f})"
    return "" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else str(cell)


def heading(results: Mapping[str, Any]) -> str:
    if "scenario" not in results:
        return ""
    line = f"{results['scenario']} on {results['data']}: {results['users']:,} users"
    if results["steps"]:
        line += f", {results['steps']:,} steps of recipe {results['recipe']}"
    return line + (f", model {results['model']}" if results["usage"]["requests"] or results["steps"] else "")


def tables(results: Mapping[str, Any]) -> list[Table]:
    found = [_scores(results)] if "chance" in results else []
    if results.get("comparisons"):
        found.append(_comparisons(results))
    return found + [Table(**table) for table in results.get("tables", ())]


def _scores(results: Mapping[str, Any]) -> Table:
    hit = "hit@10" if results["chance"]["hit@10"] < 1 else "hit@5"
    names = _HEADLINE | {hit: hit.capitalize()}
    rows = [
        [
            ranker,
            *(scores[m] if m == "ndcg@10" else scores[m]["mean"] for m in names),
            scores["failed"],
            scores["usage"]["requests"],
            scores["usage"]["prompt_tokens"] + scores["usage"]["completion_tokens"],
        ]
        for ranker, scores in results["rankers"].items()
    ]
    rows.append(["(chance)", *(results["chance"][m] for m in names), None, None, None])
    title = f"Scores on {results['stage']} targets (95% intervals; cost of tuning and ranking)"
    return Table(title, ["Ranker", *names.values(), "Failed", "Requests", "Tokens"], rows)


def _comparisons(results: Mapping[str, Any]) -> Table:
    def verdict(row: dict[str, Any]) -> str:
        if "users_needed" in row:
            return f"cannot tell; needs about {float(format(row['users_needed'], '.2g')):,.0f} users"
        return (
            f"equivalent within {results['margin']:g}"
            if row["verdict"] == "equivalent"
            else str(row["verdict"])
        )

    rows = [[row["ranker"], row["against"], row["corrected"], verdict(row)] for row in results["comparisons"]]
    corrected = f", corrected for {len(rows)} comparisons" if len(rows) > 1 else ""
    title = f"Paired differences in NDCG@10 (95% intervals{corrected})"
    return Table(title, ["Ranker", "Against", "Difference", "Verdict"], rows)


def side_by_side(runs: Mapping[str, Mapping[str, Any]]) -> list[Table]:
    """Several runs' results: a row for each ranker or measure, a column for each run."""
    facts = ("scenario", "data", "model", "recipe", "seed", "users", "steps")
    described = [[name, *(r[fact] for fact in facts), r["usage"]["requests"]] for name, r in runs.items()]
    found = [Table("Runs", ["Run", *map(str.capitalize, facts), "Requests"], described)]
    sections = {
        metric.upper().replace("_", " "): [
            {n: s[metric] for n, s in r["rankers"].items() if metric in s} for r in runs.values()
        ]
        for metric in _COMPARED
    }
    for title, columns in (sections | {"Measures": [r.get("measures", {}) for r in runs.values()]}).items():
        if names := dict.fromkeys(name for column in columns for name in column):
            found.append(
                Table(title, ["Name", *runs], [[name, *(c.get(name) for c in columns)] for name in names])
            )
    return found


def footnotes(results: Mapping[str, Any]) -> list[str]:
    lines = list(results.get("notes", ()))
    if "usage" not in results:
        return lines
    lines += (results["audit"]["split"] or {}).get("warnings", ())
    if (usage := results["usage"])["requests"]:
        cost = {None: "price unknown", 0: "free"}.get(usage["cost_usd"]) or f"${usage['cost_usd']:.2f}"
        lines.append(
            f"{usage['requests']:,} model requests, {usage['prompt_tokens']:,} prompt tokens and "
            f"{usage['completion_tokens']:,} written ({cost}); {usage['unusable']:,} unusable replies, "
            f"{results['failed_steps']:,} failed steps."
        )
    return lines + ([f"Data: {results['credit']}."] if results["credit"] else [])
