"""LinUCB with different answers to one question: whose plays are pooled to score an item for a user?"""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from ..factors import grid, positive
from .graphs import Clusters, sparse_graph
from .ridge import Ridge

ALPHAS = (0.03, 0.1, 0.3)


class LinUCBInd:
    """Nobody's but the user's own."""

    search: ClassVar[list[dict[str, Any]]] = grid(alpha=ALPHAS)

    def __init__(self, alpha: float = 0.1) -> None:
        positive(alpha=alpha)
        self.alpha = alpha

    def start(self, users: int, items: int, features: Any, seed: int) -> None:
        self.ridge, self.rounds, self.rng = Ridge(users, features), 0, np.random.default_rng(seed)

    def pool(self, user: int, item: int) -> Any:
        return self.ridge.own[user]

    def bounds(self, user: int, candidates: Sequence[int]) -> list[float]:
        reach = self.alpha * math.sqrt(math.log(self.rounds + 2))
        guesses = (self.pool(user, item).guess(item) for item in candidates)
        # Rounded, so that equal sums taken in different orders tie.
        return [round(mean + reach * width, 9) for mean, width in guesses]

    def choose(self, user: int, candidates: Sequence[int]) -> int:
        bounds = self.bounds(user, candidates)
        return candidates[bounds.index(max(bounds))]

    def learn(self, user: int, item: int, payoff: float) -> None:
        if (pool := self.pool(user, item)) is not self.ridge.own[user]:
            pool.add(item, payoff)
        self.ridge.learn(user, item, payoff)
        self.rounds += 1
        self.regroup(user, item)

    def regroup(self, user: int, item: int) -> None:
        """Revise the clusters after a play."""

    def clusters(self) -> tuple[float, int]:
        return len(self.ridge.own), 1


class LinUCBOne(LinUCBInd):
    """Everybody's."""

    def start(self, users: int, items: int, features: Any, seed: int) -> None:
        super().start(users, items, features, seed)
        self.everyone = self.ridge.empty()

    def pool(self, user: int, item: int) -> Any:
        return self.everyone

    def clusters(self) -> tuple[float, int]:
        return 1, 1


class CLUB(LinUCBInd):
    """Those of the user's component, in a graph that parts users who differ (Gentile et al. 2014)."""

    search: ClassVar[list[dict[str, Any]]] = grid(alpha=ALPHAS, alpha2=(0.3, 1.0, 3.0))

    def __init__(self, alpha: float = 0.1, alpha2: float = 1.0) -> None:
        super().__init__(alpha)
        self.alpha2 = alpha2

    def start(self, users: int, items: int, features: Any, seed: int) -> None:
        super().start(users, items, features, seed)
        self.graph, self.pools, self.plays = (
            Clusters(sparse_graph(users, self.rng)),
            [self.ridge.empty()],
            [0] * users,
        )

    def pool(self, user: int, item: int) -> Any:
        return self.pools[self.graph.label(user)]

    def regroup(self, user: int, item: int) -> None:
        def reach(who: int) -> float:
            return self.alpha2 * math.sqrt((1 + math.log1p(self.plays[who])) / (1 + self.plays[who]))

        self.plays[user] += 1
        own = self.ridge.own
        apart = [
            v for v in self.graph.neighbours(user) if own[user].distance(own[v]) > reach(user) + reach(v)
        ]
        for old, new in self.graph.cut(user, apart):
            self.pools[old].merge(self.ridge.pool(self.graph.members(new)), -1)
            self.pools.append(self.ridge.pool(self.graph.members(new)))

    def clusters(self) -> tuple[float, int]:
        return self.graph.count, 1


class DynUCB(LinUCBInd):
    """Those of the nearest of a fixed number of clusters (Nguyen and Lauw 2014)."""

    search: ClassVar[list[dict[str, Any]]] = grid(alpha=ALPHAS, groups=(2, 6))

    def __init__(self, alpha: float = 0.1, groups: int = 4) -> None:
        super().__init__(alpha)
        positive(groups=groups)
        self.groups = groups

    def start(self, users: int, items: int, features: Any, seed: int) -> None:
        super().start(users, items, features, seed)
        self.labels: list[int] = self.rng.integers(self.groups, size=users).tolist()
        self.pools = [self.ridge.empty() for _ in range(self.groups)]

    def pool(self, user: int, item: int) -> Any:
        return self.pools[self.labels[user]]

    def regroup(self, user: int, item: int) -> None:
        own = self.ridge.own[user]
        nearest = min(range(self.groups), key=lambda label: round(own.distance(self.pools[label]), 9))
        if nearest != self.labels[user]:
            self.pools[self.labels[user]].merge(own, -1)
            self.pools[nearest].merge(own)
            self.labels[user] = nearest

    def clusters(self) -> tuple[float, int]:
        return len(set(self.labels)), 1
