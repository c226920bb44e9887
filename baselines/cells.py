"""The known cells of a matrix of users by items, laid out for the kernels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .kernels import solve_rows


def floats(values: Any, count: int) -> Any:
    return np.array(np.broadcast_to(values, count), np.float32)


@dataclass(frozen=True)
class Side:
    """The cells grouped by user, or by item."""

    order: Any
    """Each cell's place in the original list."""
    starts: Any
    columns: Any

    @classmethod
    def of(cls, rows: Any, columns: Any, shape: tuple[int, int]) -> tuple["Side", "Side"]:
        from scipy.sparse import csr_matrix

        order = np.argsort(rows, kind="stable")
        starts = np.concatenate([[0], np.bincount(rows, minlength=shape[0]).cumsum()])
        by_user = cls(order, starts, columns[order].astype(np.int32))
        turned = csr_matrix((order, by_user.columns, starts), shape).tocsc()
        return by_user, cls(turned.data, turned.indptr.astype(np.int64), turned.indices.astype(np.int32))

    @property
    def counts(self) -> Any:
        return np.diff(self.starts)

    def cells(self, values: Any) -> Any:
        """One value a cell, or one for all, in this side's order."""
        return floats(values[self.order] if np.ndim(values) else values, len(self.order))

    def solve(
        self,
        rows: Any,
        other: Any,
        weights: Any,
        targets: Any,
        ridges: Any,
        steps: int,
        scales: Any = 0,
        gram: Any = 0,
    ) -> None:
        """Half a sweep of alternating least squares, in place. Weights and targets come from `cells`."""
        scales, gram, ridges = (
            floats(scales, len(rows)),
            floats(gram, rows.shape[1]),
            floats(ridges, len(rows)),
        )
        solve_rows(rows, other, self.starts, self.columns, weights, targets, scales, gram, ridges, steps)
