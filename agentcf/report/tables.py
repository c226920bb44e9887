"""A run's results as tables and sentences, whatever will draw them."""

from dataclasses import dataclass
from typing import Any

_HEADLINE = {"ndcg@1": "NDCG@1", "ndcg@5": "NDCG@5", "ndcg@10": "NDCG@10", "hit@5": "Hit@5", "mrr": "MRR"}


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[Any]]
    """A cell is text, a number, or an interval with `mean`, `low` and `high`."""

    def text(self) -> list[list[str]]:
        return [[cell_text(cell) for cell in row] for row in self.rows]


def cell_text(cell: Any) -> str:
    if isinstance(cell, dict):
        return f"{cell['mean']:.3f} ({cell['low']:.3f}, {cell['high']:.3f})"
    return "" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else str(cell)


def heading(results: dict[str, Any]) -> str:
    line = f"{results['scenario']} on {results['data']}: {results['users']:,} users"
    if results["steps"]:
        line += f", {results['steps']:,} steps of recipe {results['recipe']}"
    return line + (f", model {results['model']}" if results["usage"]["requests"] else "")


def tables(results: dict[str, Any]) -> list[Table]:
    found = [_scores(results)] if "chance" in results else []
    if results.get("comparisons"):
        found.append(_comparisons(results))
    return found + [Table(**table) for table in results.get("tables", ())]


def _scores(results: dict[str, Any]) -> Table:
    names = dict(_HEADLINE)
    if results["chance"]["hit@10"] < 1:
        names = {
            key.replace("hit@5", "hit@10"): name.replace("Hit@5", "Hit@10") for key, name in names.items()
        }
    rows = [
        [ranker, *(scores[m] if m == "ndcg@10" else scores[m]["mean"] for m in names), scores["failed"]]
        for ranker, scores in results["rankers"].items()
    ]
    rows.append(["(chance)", *(results["chance"][m] for m in names), None])
    columns = [f"{name} (95% interval)" if key == "ndcg@10" else name for key, name in names.items()]
    return Table(f"Scores on {results['stage']} targets", ["Ranker", *columns, "Failed"], rows)


def _comparisons(results: dict[str, Any]) -> Table:
    def verdict(row: dict[str, Any]) -> str:
        if "users_needed" in row:
            return f"cannot tell; needs about {float(format(row['users_needed'], '.2g')):,.0f} users"
        return (
            f"equivalent within {results['margin']:g}"
            if row["verdict"] == "equivalent"
            else str(row["verdict"])
        )

    rows = [[row["ranker"], row["against"], row["corrected"], verdict(row)] for row in results["comparisons"]]
    title = f"Paired differences in NDCG@10 (95% intervals, corrected for {len(rows)} comparisons)"
    return Table(title, ["Ranker", "Against", "Difference", "Verdict"], rows)


def footnotes(results: dict[str, Any]) -> list[str]:
    usage = results["usage"]
    lines = [*results.get("notes", ()), *(results["audit"]["split"] or {}).get("warnings", ())]
    if usage["requests"]:
        lines.append(
            f"{usage['requests']:,} model requests, {usage['prompt_tokens']:,} prompt tokens and "
            f"{usage['completion_tokens']:,} written; {usage['unusable']:,} unusable replies, "
            f"{results['failed_steps']:,} failed steps."
        )
    return lines + ([f"Data: {results['credit']}."] if results["credit"] else [])
