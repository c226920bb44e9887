"""COFIBA (Li, Karatzoglou and Gentile 2016): each cluster of items clusters the users in its own way."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ..factors import grid
from .graphs import Clusters, sparse_graph
from .policies import ALPHAS, LinUCBInd


@dataclass
class _Users:
    """One item cluster's graph of users, with the pools of its components, each made when first needed."""

    graph: Clusters
    pools: dict[int, Any] = field(default_factory=dict)


class COFIBA(LinUCBInd):
    """Two items stay joined while the same of a user's starting neighbours disagree with the user on both.

    The paper compares against all users, which with its own sparse graphs cuts every edge in the first round.
    """

    search: ClassVar[list[dict[str, Any]]] = grid(alpha=ALPHAS, alpha2=(0.03, 0.1, 0.25))

    def __init__(self, alpha: float = 0.1, alpha2: float = 0.2) -> None:
        super().__init__(alpha)
        self.alpha2 = alpha2

    def start(self, users: int, items: int, features: Any, seed: int) -> None:
        super().start(users, items, features, seed)
        self.edges = sparse_graph(users, self.rng)
        self.items = Clusters(sparse_graph(items, self.rng))
        self.users = [_Users(Clusters(self.edges))]

    def user_cluster(self, user: int, item: int) -> int:
        return self.users[self.items.label(item)].graph.label(user)

    def pool(self, user: int, item: int) -> Any:
        users = self.users[cluster := self.items.label(item)]
        if (label := users.graph.label(user)) not in users.pools:
            users.pools[label] = self.ridge.pool(users.graph.members(label), self.items.members(cluster))
        return users.pools[label]

    def learn(self, user: int, item: int, payoff: float) -> None:
        if self.ridge.features is not None:
            # A dense play says something of every item, so it reaches the user's pool in every item cluster.
            own = self.pool(user, item)
            for users in self.users:
                if (pool := users.pools.get(users.graph.label(user), own)) is not own:
                    pool.add(item, payoff)
        super().learn(user, item, payoff)

    def regroup(self, user: int, item: int) -> None:
        users, joined = self.users[self.items.label(item)], sorted(self.items.neighbours(item))
        reach = self.alpha2 * math.sqrt(math.log(self.rounds + 1))
        apart, *elsewhere = self.ridge.dissent(user, self.edges[user], [item, *joined], reach)
        for old, _ in users.graph.cut(user, apart & users.graph.neighbours(user)):
            users.pools.pop(old, None)
        unlike = [other for other, dissent in zip(joined, elsewhere, strict=True) if dissent != apart]
        for old, new in self.items.cut(item, unlike):
            # The part that holds the played item keeps its graph of users. The other starts afresh.
            self.users.append(_Users(Clusters(self.edges)))
            if self.users[self.items.label(item)] is not users:
                self.users[old], self.users[new] = self.users[new], self.users[old]

    def clusters(self) -> tuple[float, int]:
        total = sum(
            users.graph.count * len(self.items.members(label)) for label, users in enumerate(self.users)
        )
        return total / len(self.items.edges), self.items.count
