"""Graphs that start connected and only lose edges. Their components are the clusters."""

import math
from collections.abc import Collection, Iterator

import numpy as np

Edges = list[set[int]]


def sparse_graph(count: int, rng: np.random.Generator) -> Edges:
    """A connected Erdos-Renyi graph with about 3 ln(count) edges a node."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    pairs = count * (count - 1) // 2
    while True:
        drawn = rng.choice(pairs, rng.binomial(pairs, min(1, 3 * math.log(count) / count)), replace=False)
        high = ((1 + np.sqrt(1 + 8 * drawn)) // 2).astype(np.int64)
        low = drawn - high * (high - 1) // 2
        if (
            connected_components(
                coo_matrix((np.ones(len(low)), (high, low)), (count, count)), directed=False
            )[0]
            == 1
        ):
            break
    edges: Edges = [set() for _ in range(count)]
    for a, b in zip(high.tolist(), low.tolist(), strict=True):
        edges[a].add(b)
        edges[b].add(a)
    return edges


class Clusters:
    """Many can share one starting graph: each stores only what it has lost, and who has left cluster 0."""

    def __init__(self, edges: Edges) -> None:
        self.edges = edges
        self.count = 1
        self._lost: dict[int, set[int]] = {}
        self._labels: dict[int, int] = {}
        self._members: dict[int, set[int]] = {}

    def label(self, node: int) -> int:
        return self._labels.get(node, 0)

    def members(self, label: int) -> Collection[int]:
        return self._members[label] if label else _Remainder(len(self.edges), self._labels)

    def neighbours(self, node: int) -> set[int]:
        return self.edges[node] - self._lost[node] if node in self._lost else self.edges[node]

    def cut(self, node: int, others: Collection[int]) -> Iterator[tuple[int, int]]:
        """Delete edges from one node, and stop at each split: the old cluster, and the one that left it."""
        for other in sorted(others):
            self._lost.setdefault(node, set()).add(other)
            self._lost.setdefault(other, set()).add(node)
            if part := self._severed(node, other):
                old = self.label(node)
                self._members.get(old, set()).difference_update(part)
                self._members[self.count] = part
                self._labels.update(dict.fromkeys(part, self.count))
                self.count += 1
                yield old, self.count - 1

    def _severed(self, a: int, b: int) -> set[int] | None:
        """Search from both ends. Unless they meet, the side that runs out first is a component."""
        seen, waiting = ({a}, {b}), ([a], [b])
        done = [0, 0]
        while True:
            side = len(seen[1]) < len(seen[0])
            if done[side] == len(waiting[side]):
                return seen[side]
            reached = self.neighbours(waiting[side][done[side]])
            done[side] += 1
            if not reached.isdisjoint(seen[not side]):
                return None
            waiting[side].extend(new := reached - seen[side])
            seen[side].update(new)


class _Remainder(Collection[int]):
    def __init__(self, count: int, gone: Collection[int]) -> None:
        self.count, self.gone = count, gone

    def __contains__(self, node: object) -> bool:
        return node not in self.gone

    def __iter__(self) -> Iterator[int]:
        return (node for node in range(self.count) if node not in self.gone)

    def __len__(self) -> int:
        return self.count - len(self.gone)
