"""Bootstrap intervals over users."""

from collections.abc import Callable, Mapping
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from agentcf.evaluation.metrics import Floats

RESAMPLES = 2000
_DRAWS_AT_ONCE = 4_000_000
_NORMAL_FROM = 20_000


class Interval(TypedDict):
    mean: float
    low: float
    high: float


def resampled_means(columns: Floats) -> Floats:
    """For a matrix of users by quantities: the quantities' means in each resample of users."""
    users = len(columns)
    rng = np.random.default_rng(0)
    if users >= _NORMAL_FROM:
        # The bootstrap distribution is normal by now, and drawing from that costs nothing.
        covariance = np.atleast_2d(np.cov(columns.T)) / users
        return rng.multivariate_normal(columns.mean(0), covariance, RESAMPLES, check_valid="ignore")
    means = []
    for start in range(0, RESAMPLES, step := max(1, _DRAWS_AT_ONCE // users)):
        rows = min(step, RESAMPLES - start)
        drawn = rng.integers(users, size=(rows, users)) + users * np.arange(rows)[:, None]
        means.append(
            np.bincount(drawn.ravel(), minlength=rows * users).reshape(rows, users) @ columns / users
        )
    return np.concatenate(means)


def around(mean: float, resampled: Floats, level: float = 0.95) -> Interval:
    low, high = np.quantile(resampled, [(1 - level) / 2, (1 + level) / 2])
    return Interval(mean=round(float(mean), 6), low=round(float(low), 6), high=round(float(high), 6))


def intervals(values: Mapping[str, ArrayLike], level: float = 0.95) -> dict[str, Interval]:
    """Each quantity has one value a user."""
    columns = np.column_stack([np.asarray(column, float) for column in values.values()])
    means = resampled_means(columns)
    return {name: around(columns[:, n].mean(), means[:, n], level) for n, name in enumerate(values)}


def interval(values: ArrayLike, level: float = 0.95) -> Interval:
    return intervals({"": values}, level)[""]


def ratio_interval(top: ArrayLike, bottom: ArrayLike, then: Callable[[Any], Any] = lambda x: x) -> Interval:
    """For a ratio of sums over users, or a function of one. Both sums are resampled together."""
    columns = np.column_stack([np.asarray(top, float), np.asarray(bottom, float)])
    means = resampled_means(columns)
    return around(then(columns[:, 0].sum() / columns[:, 1].sum()), then(means[:, 0] / means[:, 1]))
