"""Ranking metrics. Ties count as the mean over every way of breaking them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Place = tuple[int, int]
"""How many items scored above the target, and how many share its score, itself included."""

CUT_OFFS = (1, 5, 10)


def place(scores: ArrayLike | None, target: int, count: int) -> Place:
    """With no scores every item ties, which is exactly chance."""
    if scores is None:
        return 0, count
    values = np.asarray(scores)
    return int((values > values[target]).sum()), int((values == values[target]).sum())


def metrics(places: Sequence[Place]) -> dict[str, Floats]:
    """NDCG, hit rate and reciprocal rank for each case with one target."""
    above, tied = np.array(places).reshape(-1, 2).T
    ranks = np.arange(1, (above + tied).max(initial=1) + 1)
    gains = {f"ndcg@{k}": (ranks <= k) / np.log2(ranks + 1) for k in CUT_OFFS}
    gains |= {f"hit@{k}": (ranks <= k) * 1.0 for k in CUT_OFFS}
    gains["mrr"] = 1 / ranks
    totals = {name: np.concatenate([[0], gain.cumsum()]) for name, gain in gains.items()}
    return {name: (total[above + tied] - total[above]) / tied for name, total in totals.items()}


def by_user(users: Sequence[str], values: Floats) -> Floats:
    """Each user's mean over its candidate sets, in order of id."""
    _, rows = np.unique(np.array(users), return_inverse=True)
    return np.bincount(rows, values) / np.bincount(rows)


def average_precision(ranks: ArrayLike) -> float:
    """From the ranks of one user's held-out items, counted from 1 and in order."""
    places = np.asarray(ranks)
    return float((np.arange(1, len(places) + 1) / places).mean())


def half_life(ranks: ArrayLike, half: int = 5) -> tuple[float, float]:
    """One user's utility and the most that it could be. The metric is the ratio of their sums over users."""
    places = np.asarray(ranks)
    got, best = (float((0.5 ** (at / (half - 1))).sum()) for at in (places - 1, np.arange(len(places))))
    return got, best
