"""What timeSVD++ adds: an item's bias by period, a user's drift, and a user's bias on each day."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from agentcf.data.values import DAY
from agentcf.ranking.training import Indexed

BINS = 30
BETA = 0.4


class TimeTerms:
    """`tables` is what the kernel trains, for the ratings in `order`. Inactive, they are all empty."""

    def __init__(self, data: Indexed, order: Any, factors: int, wanted: bool) -> None:
        self.active = wanted and "time" in data.rows.columns
        height, width = data.shape if self.active else (0, 0)
        drift, bins, slots = np.zeros(0, np.float32), np.zeros(0, np.int64), np.zeros(0, np.int64)
        self.keys = slots
        if self.active:
            users, days = data.users[order], data.rows["time"].to_numpy()[order] // DAY
            self.first, self.span = days.min(), np.ptp(days) + 1
            self.centres = np.bincount(users, days) / np.bincount(users)
            starts = np.flatnonzero(np.diff(users, prepend=-1))
            self.limits = np.minimum.reduceat(days, starts), np.maximum.reduceat(days, starts)
            # Unscaled, the drift reaches 16 after three years, and a shared learning rate diverges.
            self.spread = 1.0
            self.spread = max(1.0, 2 * float(self._drift(users, days).std()))
            drift, bins = self._drift(users, days), self._bins(days)
            self.keys, slots = np.unique(self._keys(users, days), return_inverse=True)
        shapes = (height, (width, BINS), len(self.keys), (height, factors))
        self.tables: Any = (drift, bins, slots, *(np.zeros(shape, np.float32) for shape in shapes))

    def _drift(self, users: Any, days: Any) -> Any:
        away = np.clip(days, self.limits[0][users], self.limits[1][users]) - self.centres[users]
        return (np.sign(away) * np.abs(away) ** BETA / self.spread).astype(np.float32)

    def _bins(self, days: Any) -> Any:
        return np.clip((days - self.first) * BINS // self.span, 0, BINS - 1)

    def _keys(self, users: Any, days: Any) -> Any:
        inside = (days >= self.first) & (days < self.first + self.span)
        return np.where(inside, users.astype(np.int64) * self.span + days - self.first, -1)

    def shift(self, users: Any, items: Any, item_factors: Any, times: ArrayLike | None) -> Any:
        """What time adds to each rating. With no times, it is the day after training."""
        slope, bin_bias, day_bias, factor_slope = self.tables[3:]
        days = np.full(len(users), self.first + self.span) if times is None else np.asarray(times) // DAY
        keys = self._keys(users, days)
        slots = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        lean = slope[users] + np.einsum("nk,nk->n", factor_slope[users], item_factors)
        of_user = lean * self._drift(users, days) + day_bias[slots] * (self.keys[slots] == keys)
        return of_user * (users >= 0) + bin_bias[items, self._bins(days)] * (items >= 0)
