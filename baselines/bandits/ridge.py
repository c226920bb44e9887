"""The ridge regression under every policy here: one model a user, which a group of users can pool.

One-hot items make every matrix diagonal, so that form keeps only the pairs that were played.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

Guess = tuple[float, float]
"""An estimated payoff, and the width of its confidence bound before scaling."""
_UNPLAYED = (0.0, 1.0)


class OneHotPool:
    """Plays and payoffs by item, summed over some users."""

    def __init__(self) -> None:
        self.sums: dict[int, tuple[int, float]] = {}

    def add(self, item: int, payoff: float, plays: int = 1) -> None:
        count, total = self.sums.get(item, (0, 0.0))
        self.sums[item] = count + plays, total + payoff

    def merge(self, other: "OneHotPool", sign: int = 1) -> None:
        for item, (count, total) in other.sums.items():
            self.add(item, sign * total, sign * count)

    def guess(self, item: int) -> Guess:
        count, total = self.sums.get(item, (0, 0.0))
        return total / (1 + count), 1 / math.sqrt(1 + count)

    def distance(self, other: "OneHotPool") -> float:
        return math.hypot(
            *(self.guess(i)[0] - other.guess(i)[0] for i in self.sums.keys() | other.sums.keys())
        )


class DensePool:
    """The Gram matrix and payoff vector of some users' plays. The identity is counted once."""

    def __init__(self, features: Any) -> None:
        self.features = features
        self.gram, self.payoffs = np.zeros((features.shape[1],) * 2), np.zeros(features.shape[1])
        self._inverse: Any = None

    def add(self, item: int, payoff: float) -> None:
        x = self.features[item]
        self.gram += np.outer(x, x)
        self.payoffs += payoff * x
        if self._inverse is not None:  # Sherman-Morrison
            turned = self._inverse @ x
            self._inverse -= np.outer(turned, turned) / (1 + x @ turned)

    def merge(self, other: "DensePool", sign: int = 1) -> None:
        self.gram += sign * other.gram
        self.payoffs += sign * other.payoffs
        self._inverse = None

    @property
    def inverse(self) -> Any:
        if self._inverse is None:
            self._inverse = np.linalg.inv(self.gram + np.eye(len(self.gram)))
        return self._inverse

    def guess(self, item: int) -> Guess:
        turned = self.inverse @ (x := self.features[item])
        return float(turned @ self.payoffs), math.sqrt(max(0.0, turned @ x))

    def distance(self, other: "DensePool") -> float:
        return float(np.linalg.norm(self.inverse @ self.payoffs - other.inverse @ other.payoffs))


class Ridge:
    def __init__(self, users: int, features: Any) -> None:
        self.features = features
        self.own = [self.empty() for _ in range(users)]
        self._guesses: dict[int, dict[int, Guess]] = {}
        """One-hot only: by item, the guess of each user who played it."""

    def empty(self) -> Any:
        return OneHotPool() if self.features is None else DensePool(self.features)

    def learn(self, user: int, item: int, payoff: float) -> None:
        self.own[user].add(item, payoff)
        if self.features is None:
            self._guesses.setdefault(item, {})[user] = self.own[user].guess(item)

    def pool(self, users: Collection[int], items: Iterable[int] | None = None) -> Any:
        """These users together. With `items`, it need only be right about those."""
        pool = self.empty()
        if self.features is None and items is not None:
            for item in items:
                for user in self._guesses.get(item, ()):
                    if user in users:
                        plays, total = self.own[user].sums[item]
                        pool.add(item, total, plays)
        else:
            for user in users:
                pool.merge(self.own[user])
        return pool

    def dissent(self, user: int, others: set[int], items: Sequence[int], reach: float) -> list[set[int]]:
        """For each item, those whose bounds on it do not overlap the user's."""
        if self.features is not None:
            listed, x = list(others), self.features[list(items)]
            pools = [self.own[n] for n in (user, *listed)]
            turned = x @ np.stack([pool.inverse for pool in pools])
            means = np.einsum("uik,uk->iu", turned, np.stack([pool.payoffs for pool in pools]))
            widths = reach * np.sqrt(np.einsum("uik,ik->iu", turned, x).clip(0))
            apart = abs(means[:, 1:] - means[:, :1]) > widths[:, 1:] + widths[:, :1]
            return [{listed[n] for n in np.flatnonzero(row)} for row in apart]
        found = []
        for item in items:
            guesses = self._guesses.get(item, {})
            mean, width = guesses.get(user, _UNPLAYED)
            played = others & guesses.keys() if len(guesses) < len(others) else guesses.keys() & others
            apart = {v for v in played if abs(guesses[v][0] - mean) > reach * (guesses[v][1] + width)}
            found.append(apart | (others - played) if abs(mean) > reach * (1 + width) else apart)
        return found
