"""One-class collaborative filtering (Pan et al. 2008): weight the missing cells, or sample them."""

from typing import Any, ClassVar

import numpy as np
from threadpoolctl import threadpool_limits

from agentcf.ranking.training import Training

from .cells import Side
from .factors import FactorModel, grid, positive

SMALL = 0.01
"""The spread of the starting factors."""


class WALS(FactorModel):
    """A missing cell is a zero whose weight averages `delta`. A sweep never visits the missing cells.

    `ridge` is "plain", or "weighted" by each row's total weight. `steps` of conjugate gradients solve a row.
    """

    scheme = "uniform"
    search: ClassVar[list[dict[str, Any]]] = grid(
        factors=(8, 32), delta=(0.03, 0.3), regularization=(1.0, 4.0, 12.0)
    )

    def __init__(
        self,
        factors: int = 32,
        delta: float = 0.1,
        regularization: float = 3.0,
        sweeps: int = 10,
        steps: int = 2,
        ridge: str = "plain",
    ) -> None:
        positive(factors=factors, regularization=regularization, sweeps=sweeps, steps=steps)
        if not 0 <= delta <= 1 or ridge not in ("plain", "weighted"):
            raise ValueError("delta must lie from 0 to 1, and ridge be plain or weighted")
        self.factors, self.delta, self.regularization = factors, delta, regularization
        self.sweeps, self.steps, self.ridge = sweeps, steps, ridge

    def missing_weights(self, users: Any, items: Any, shape: tuple[int, int]) -> tuple[Any, Any]:
        """The weight of the missing cell (u, i) is a[u] * c[i]."""
        a = np.bincount(users, minlength=shape[0]) * 1.0 if self.scheme == "user" else np.ones(shape[0])
        c = (
            shape[0] * 1.0 - np.bincount(items, minlength=shape[1])
            if self.scheme == "item"
            else np.ones(shape[1])
        )
        total = a.sum() * c.sum() - a[users] @ c[items]
        scale = self.delta * (shape[0] * shape[1] - len(users)) / total if total > 0 else 0.0
        return (a, np.minimum(scale * c, 1)) if self.scheme == "item" else (np.minimum(scale * a, 1), c)

    def fit(self, training: Training) -> None:
        rng = np.random.default_rng(training.seed)
        start = SMALL * rng.random((training.likes.shape[1], self.factors), np.float32)
        self.keep(training.likes, *self.factorise(training.likes.matrix, start))

    def factorise(self, matrix: Any, items_start: Any) -> list[Any]:
        users, items = matrix.nonzero()
        sides, scales = Side.of(users, items, matrix.shape), self.missing_weights(users, items, matrix.shape)
        extra = 1 - scales[0][users] * scales[1][items]
        ridges = [
            self.regularization
            * (own * other.sum() + np.bincount(rows, extra, len(own)) if self.ridge == "weighted" else 1)
            for own, other, rows in ((*scales, users), (*scales[::-1], items))
        ]
        weights, ones = [side.cells(extra) for side in sides], sides[0].cells(1)
        tables = [np.zeros((matrix.shape[0], self.factors), np.float32), items_start]
        # Idle BLAS threads spin, and would take the kernel's cores.
        with threadpool_limits(1, "blas"):
            for own in [0, 1] * self.sweeps:
                other, spread = tables[1 - own], scales[1 - own]
                gram = (
                    spread[0] * (other.T @ other)
                    if np.ptp(spread) == 0
                    else (other.T * spread.astype(np.float32)) @ other
                )
                # Turning both tables changes no score and makes the shared term diagonal, so a step is O(k).
                diagonal, turn = np.linalg.eigh(gram.astype(np.float32))
                tables = [table @ turn for table in tables]
                sides[own].solve(
                    tables[own],
                    tables[1 - own],
                    weights[own],
                    ones,
                    ridges[own],
                    self.steps,
                    scales[own],
                    diagonal.clip(0),
                )
        return tables


class UserWALS(WALS):
    """The more a user has adopted, the more its missing cells count."""

    scheme = "user"


class ItemWALS(WALS):
    """The rarer an item, the more its missing cells count."""

    scheme = "item"


class AllNegative(WALS):
    """Every missing cell is a full zero. With little regularisation, this is the SVD of the matrix."""

    search: ClassVar[list[dict[str, Any]]] = grid(factors=(4, 8, 16, 32))

    def __init__(self, factors: int = 16, regularization: float = 0.01, sweeps: int = 10) -> None:
        super().__init__(factors, 1.0, regularization, sweeps)


class AllUnknown(WALS):
    """Missing cells do not count, so there is nothing to learn but ones."""

    search: ClassVar[list[dict[str, Any]]] = grid(regularization=(0.3, 3.0, 30.0))

    def __init__(self, factors: int = 16, regularization: float = 3.0, sweeps: int = 10) -> None:
        super().__init__(factors, 0.0, regularization, sweeps)


class SALS(FactorModel):
    """An ensemble. Each member fits the positives and its own draw of `ratio` times as many zeros."""

    scheme = "uniform"
    search: ClassVar[list[dict[str, Any]]] = grid(ratio=(2.0, 6.0), regularization=(0.5, 2.0, 6.0))

    def __init__(
        self,
        factors: int = 16,
        members: int = 8,
        ratio: float = 3.0,
        regularization: float = 2.0,
        sweeps: int = 6,
    ) -> None:
        positive(factors=factors, members=members, ratio=ratio, regularization=regularization, sweeps=sweeps)
        self.factors, self.members, self.ratio = factors, members, ratio
        self.regularization, self.sweeps = regularization, sweeps

    def fit(self, training: Training) -> None:
        rng, matrix = np.random.default_rng(training.seed), training.likes.matrix
        members = [self._member(matrix, rng) for _ in range(self.members)]
        # Members are turned arbitrarily, so their factors stand side by side: that averages their scores.
        self.keep(
            training.likes,
            *(np.hstack(tables) / np.sqrt(self.members) for tables in zip(*members, strict=True)),
        )

    def _member(self, matrix: Any, rng: np.random.Generator) -> list[Any]:
        users, items = np.hstack([matrix.nonzero(), self.zeros(matrix, rng)])
        sides = Side.of(users, items, matrix.shape)
        targets, ones = [side.cells(np.arange(len(users)) < matrix.nnz) for side in sides], sides[0].cells(1)
        tables = [0.1 * rng.standard_normal((count, self.factors), np.float32) for count in matrix.shape]
        for own in [0, 1] * self.sweeps:
            sides[own].solve(tables[own], tables[1 - own], ones, targets[own], self.regularization, 3)
        return tables

    def zeros(self, matrix: Any, rng: np.random.Generator) -> Any:
        """Distinct missing cells, as a row of users and a row of items."""
        height, width = matrix.shape
        of_user = matrix.getnnz(axis=1) * 1.0 if self.scheme == "user" else np.ones(height)
        of_item = 1 / np.maximum(matrix.getnnz(axis=0), 1) if self.scheme == "item" else np.ones(width)
        users, items = matrix.nonzero()
        known, missing = users.astype(np.int64) * width + items, height * width - matrix.nnz
        wanted = min(int(self.ratio * matrix.nnz), missing)
        if 3 * wanted > missing:  # Rejection would be slow, and the list is no longer than a few draws.
            cells = np.setdiff1d(np.arange(height * width), known)
            keys = rng.exponential(size=len(cells)) / (of_user[cells // width] * of_item[cells % width])
            return np.divmod(cells[np.argsort(keys)[:wanted]], width)
        drawn = known[:0]
        while len(drawn) < wanted:
            u, i = (
                np.repeat(np.arange(len(w)), rng.multinomial(wanted + wanted // 2, w / w.sum()))
                for w in (of_user, of_item)
            )
            cells = np.sort(u * width + rng.permutation(i))
            cells = cells[
                (np.diff(cells, prepend=-1) > 0)
                & ~np.isin(cells, np.append(known, drawn), assume_unique=True)
            ]
            drawn = np.append(drawn, rng.permutation(cells)[: wanted - len(drawn)])
        return np.divmod(drawn, width)


class UserSALS(SALS):
    scheme = "user"


class ItemSALS(SALS):
    scheme = "item"
