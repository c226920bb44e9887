"""A search of the whole catalogue by inner product."""

from collections.abc import Callable, Sequence

import numpy as np

from agentcf.agents.embedding import Vectors

EXACT_ITEMS = 20_000
SHORTLIST = 300
BATCH = 4096


class Index:
    """Past `EXACT_ITEMS`, vectors are compressed. The few items that are `unusual` help to choose how."""

    def __init__(
        self, items: Sequence[str], vectors: Callable[[Sequence[str]], Vectors], unusual: Sequence[str]
    ) -> None:
        import faiss

        self.items, self.exact = items, len(items) <= EXACT_ITEMS
        width = _padded(vectors(items[:1])).shape[1]
        layout = "Flat" if self.exact else f"PQ{width // 4}x4fs"
        self._index = faiss.index_factory(width, layout, faiss.METRIC_INNER_PRODUCT)
        if not self.exact:
            sample = [item for group in (items, unusual) for item in group[:: len(group) // BATCH + 1]]
            self._index.train(_padded(vectors(sample)))
        for start in range(0, len(items), BATCH):
            self._index.add(_padded(vectors(items[start : start + BATCH])))

    def shortlist(self, query: Vectors, count: int) -> list[str]:
        """Items among which the best `count` lie."""
        wanted = min(count if self.exact else 2 * count + SHORTLIST, len(self.items))
        return [self.items[row] for row in self._index.search(_padded(query[None]), wanted)[1][0] if row >= 0]


def _padded(vectors: Vectors) -> Vectors:
    return np.pad(vectors, ((0, 0), (0, -vectors.shape[1] % 4))).astype(np.float32, copy=False)
