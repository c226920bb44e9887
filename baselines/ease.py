"""EASE (Steck 2019): a linear model of items by items, in closed form."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import psutil
from numpy.typing import NDArray

from agentcf.errors import AgentCFError
from agentcf.ranking.training import Training

from .factors import grid, positive

BLOCK = 1024


class EASE:
    """It needs four bytes for each pair of trained items."""

    search: ClassVar[list[dict[str, Any]]] = grid(regularization=(3.0, 30.0, 300.0, 1500.0))

    def __init__(self, regularization: float = 100.0) -> None:
        positive(regularization=regularization)
        self.regularization = regularization

    def fit(self, training: Training) -> None:
        from scipy.linalg.lapack import spotrf, spotri

        self.data = training.likes
        count, free = self.data.shape[1], psutil.virtual_memory().available
        if 4 * count**2 > free / 2:
            raise AgentCFError(
                f"ease needs {4 * count**2 / 2**30:.0f} GiB for {count:,} items, more than half of the "
                f"{free / 2**30:.0f} GiB that are free. Use wals, or fewer users."
            )
        columns = self.data.matrix.tocsc()
        gram = np.empty((count, count), np.float32, order="F")
        for start in range(0, count, BLOCK):
            gram[:, start : start + BLOCK] = (columns.T @ columns[:, start : start + BLOCK]).toarray()
        gram[np.diag_indices(count)] += self.regularization
        factor, failed = spotrf(gram, overwrite_a=True, clean=False)
        if failed:
            raise AgentCFError("ease cannot invert its matrix. Raise its regularization.")
        # Only the upper triangle is filled in.
        self.inverse = spotri(factor, overwrite_c=True)[0]

    def score(self, user: str, items: Sequence[str]) -> NDArray[np.float32]:
        row, wanted = self.data.user_row(user), self.data.item_rows(items)
        own = self.data.matrix[row].indices[:, None] if row >= 0 else np.zeros((0, 1), int)
        weights = (
            -self.inverse[np.minimum(own, wanted), np.maximum(own, wanted)] / self.inverse[wanted, wanted]
        )
        return np.asarray((weights * (own != wanted)).sum(0) * (wanted >= 0), np.float32)
