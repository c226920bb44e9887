"""What a data set holds, and whether its split can be won without learning anything."""

import math
from collections import Counter
from typing import Any

from agentcf.data.catalogue import item_from
from agentcf.data.dataset import Dataset
from agentcf.data.split import Split

TEXT_SAMPLE = 2000
# A typical standard deviation of the per-user difference in NDCG@10 between two rankers, on ten candidates.
PAIRED_SPREAD = 0.3


def describe(dataset: Dataset) -> list[str]:
    """How the file was read, for the user to check."""
    lines = [
        f"Data: {dataset.credit or dataset.name}, {len(dataset.interactions):,} interactions.",
        "Columns: " + ", ".join(f"{role}={name}" for role, name in dataset.columns.items()),
    ]
    if dataset.dropped:
        lines.append("Dropped rows: " + ", ".join(f"{n:,} {reason}" for reason, n in dataset.dropped.items()))
    if dataset.has_ratings and dataset.liked is not None:
        lines.append(f"Ratings of {dataset.liked:g} and up count as liked.")
    return lines


def audit_data(dataset: Dataset) -> dict[str, Any]:
    """Counts before any sampling or rating threshold."""
    rows = dataset.interactions

    def distinct(*columns: str) -> int:
        return rows.select(columns).hash_rows().n_unique()

    users, items, pairs = rows["user"].n_unique(), rows["item"].n_unique(), distinct("user", "item")
    raw = dataset.catalogue.raw
    sample = raw.gather_every(len(raw) // TEXT_SAMPLE + 1)
    blank = sum(not item_from(*row).has_text for row in sample.iter_rows())
    report = {
        "rows": len(rows) + sum(dataset.dropped.values()),
        "users": users,
        "items": items,
        "interactions": len(rows),
        "dropped": dataset.dropped,
        "columns": dataset.columns,
        "sparsity": round(1 - pairs / (users * items), 6),
        "repeats": len(rows) - pairs,
        "liked_from": dataset.liked,
        "liked": rows.select(dataset.is_liked.sum()).item()
        if dataset.liked and dataset.has_ratings
        else len(rows),
        "share_of_items_without_text": round(blank / len(sample), 4),
    }
    if dataset.has_times:
        report["duplicates"] = len(rows) - distinct("user", "item", "time")
        report["time_ties"] = len(rows) - distinct("user", "time")
    return report


def audit_split(split: Split) -> dict[str, Any]:
    learned, targets, cases = split.learned("test"), split.targets("test"), split.cases("test")
    adopters = Counter(item for items in learned.values() for item in items)
    timelines = split.timelines.values()
    sampled = [case for case in cases if len(case.items) <= 100]
    others = [(case.user, item) for case in sampled for item in case.items if item != case.target]
    report: dict[str, Any] = {
        "by": "ready-made" if split.dataset.ready else split.options.by,
        "candidates": split.options.candidates,
        "eligible_users": split.eligible,
        "users": len(targets),
        "validation_users": len(split.targets("validation")),
        "learned_rows": adopters.total(),
        "repeat_targets": sum(target in learned[user] for user, target in targets.items()),
        "cut_baskets": sum(t.validation_start == t.test_start and bool(t.later) for t in timelines)
        if split.dataset.has_times and split.options.by == "last"
        else 0,
        "own_items_as_negatives": sum(item in split.owned[user] for user, item in others),
        "untrained_targets": round(
            sum(target not in adopters for target in targets.values()) / len(targets), 4
        ),
        "untrained_negatives": round(sum(i not in adopters for _, i in others) / len(others), 4)
        if others
        else None,
        "detectable_difference": round(2.8 * PAIRED_SPREAD / math.sqrt(len(targets)), 3),
    }
    report["warnings"] = _warnings(report)
    return report


def _warnings(report: dict[str, Any]) -> list[str]:
    found = []
    if count := report["repeat_targets"]:
        found.append(f"{count} targets are items that their user had already adopted.")
    if count := report["own_items_as_negatives"]:
        found.append(f"{count} of the ready-made negatives are their user's own items.")
    if (count := report["cut_baskets"]) > report["users"] / 20:
        found.append(
            f"{count} users have a single basket, so their target is a basket-mate of what they learn."
        )
    targets, negatives = report["untrained_targets"], report["untrained_negatives"]
    if negatives is not None and abs(targets - negatives) > max(0.15, 1 / math.sqrt(report["users"])):
        found.append(
            f"{targets:.0%} of targets but {negatives:.0%} of negatives were never trained, which gives "
            "targets away. --set split.candidates=popularity removes this shortcut."
        )
    if report["by"] == "time" and report["eligible_users"] < 100:
        found.append(
            "Few users are active on both sides of the time cut-offs. --set split.by=last keeps more."
        )
    return found
