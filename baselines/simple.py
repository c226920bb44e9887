"""The two floors: random order, and popularity."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from agentcf.ranking.training import Training


class Random:
    def fit(self, training: Training) -> None:
        self.seed = training.seed

    def score(self, user: str, items: Sequence[str]) -> list[float]:
        key = f"{self.seed} {user} ".encode()
        return [int.from_bytes(blake2b(key + item.encode(), digest_size=6).digest()) for item in items]


class Popularity:
    def fit(self, training: Training) -> None:
        self.likes = training.likes
        # The extra zero is the count of an unknown item, whose row is -1.
        self.counts = np.append(self.likes.matrix.getnnz(axis=0), 0)

    def score(self, user: str, items: Sequence[str]) -> NDArray[np.int64]:
        return self.counts[self.likes.item_rows(items)]
