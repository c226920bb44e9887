"""Weighs a few signals against each other on validation cases."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def fit_weights(
    cases: Sequence[tuple[Floats, int]],
    usual: Sequence[float],
    spread: Sequence[float],
    least: Sequence[float],
) -> list[float]:
    """The weights under which a softmax best picks each target, held near `usual` while cases are few.

    A case is a matrix of items by signals, and the target's row. This is far steadier than a search
    for the best NDCG, which on a hundred users mostly finds noise.
    """
    if not cases:
        return list(usual)
    from scipy.optimize import minimize

    signals = np.concatenate([matrix - matrix[target] for matrix, target in cases])
    sizes = [len(matrix) for matrix, _ in cases]
    starts = np.cumsum([0, *sizes[:-1]])
    centre, scale = np.array(usual), np.array(spread)

    def loss(away: Floats) -> tuple[float, Floats]:
        odds = np.exp(np.minimum(signals @ (centre + scale * away), 50))
        totals = np.add.reduceat(odds, starts)
        slope = (odds / np.repeat(totals, sizes)) @ signals
        return np.log(totals).sum() + away @ away / 2, slope * scale + away

    bounds = [(low, None) for low in (np.array(least) - centre) / scale]
    best = minimize(loss, np.zeros(len(centre)), jac=True, bounds=bounds).x
    return [round(float(weight), 4) + 0.0 for weight in centre + scale * best]
