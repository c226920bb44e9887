"""Models that predict ratings (Koren, Bell and Volinsky 2009; Koren 2008 and 2009)."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agentcf.agents.embedding import Vectors
from agentcf.errors import AgentCFError
from agentcf.ranking.training import Indexed, Training

from .cells import Side
from .factors import FactorModel, grid, positive
from .kernels import descend
from .time_terms import TimeTerms


class Rated(FactorModel):
    """The mean, a user's bias, an item's bias and the product of their factors. Unknown ids add nothing."""

    needs = "ratings"

    def fit(self, training: Training) -> None:
        data = training.ratings
        ratings = data.rows["rating"].to_numpy()
        self.mean, self.scale = float(ratings.mean()), (ratings.min(), ratings.max())
        p, q, user_bias, item_bias = self.learn(
            data, ratings - self.mean, np.random.default_rng(training.seed)
        )
        if not (np.isfinite(p).all() and np.isfinite(q).all()):
            raise AgentCFError(f"{type(self).__name__} diverged on these ratings. Lower its learning_rate.")
        users = np.column_stack([p, user_bias + self.mean, np.ones(len(p))])
        items = np.column_stack([q, np.ones(len(q)), item_bias])
        nothing = [0] * p.shape[1]
        self.keep(data, users, items, [*nothing, self.mean, 1], [*nothing, 1, 0])

    def learn(self, data: Indexed, residuals: Any, rng: np.random.Generator) -> tuple[Any, Any, Any, Any]:
        """The users' factors, the items', and then their biases."""
        raise NotImplementedError

    def unclipped(self, users: Any, items: Any, times: ArrayLike | None) -> Any:
        return np.einsum("nk,nk->n", self.user_vectors[users], self.item_vectors[items])

    def predict(
        self, users: Sequence[str], items: Sequence[str], times: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        ratings = self.unclipped(self.data.user_rows(users), self.data.item_rows(items), times)
        return np.asarray(np.clip(ratings, *self.scale), np.float64)

    def item_factors(self) -> Vectors:
        return self.item_vectors[:-1, :-2] if self.item_vectors.shape[1] > 2 else self.item_vectors[:-1]


class ALS(Rated):
    """Alternating least squares on the observed cells. A bias is a factor whose partner is 1."""

    search: ClassVar[list[dict[str, Any]]] = grid(factors=(5, 20), regularization=(5.0, 12.0, 25.0))

    def __init__(self, factors: int = 20, regularization: float = 12.0, sweeps: int = 10) -> None:
        positive(factors=factors, regularization=regularization, sweeps=sweeps)
        self.factors, self.ridges, self.sweeps = factors, (regularization, regularization), sweeps

    def learn(self, data: Indexed, residuals: Any, rng: np.random.Generator) -> tuple[Any, Any, Any, Any]:
        sides = Side.of(data.users, data.items, data.shape)
        targets, ones = [side.cells(residuals) for side in sides], sides[0].cells(1)
        tables = [0.1 * rng.standard_normal((count, self.factors + 1), np.float32) for count in data.shape]
        for table in tables:
            table[:, -1] = 0
        for own in [1, 0] * self.sweeps:
            other = tables[1 - own].copy()
            left = targets[own] - other[sides[own].columns, -1]
            other[:, -1] = 1
            sides[own].solve(tables[own], other, ones, left, self.ridges[own], 4)
        return tables[0][:, :-1], tables[1][:, :-1], tables[0][:, -1], tables[1][:, -1]


class Bias(ALS):
    search: ClassVar[list[dict[str, Any]]] = grid(
        user_regularization=(5.0, 15.0), item_regularization=(3.0, 10.0)
    )

    def __init__(
        self, user_regularization: float = 15.0, item_regularization: float = 10.0, sweeps: int = 10
    ) -> None:
        positive(
            user_regularization=user_regularization, item_regularization=item_regularization, sweeps=sweeps
        )
        self.factors, self.ridges, self.sweeps = 0, (user_regularization, item_regularization), sweeps


class FilledSVD(Rated):
    """The foil: fill each missing cell with its item's mean, and keep a few singular vectors.

    The filled matrix is a sparse one plus a rank-one one, so it is never formed.
    """

    search: ClassVar[list[dict[str, Any]]] = grid(factors=(5, 15, 40))

    def __init__(self, factors: int = 15) -> None:
        positive(factors=factors)
        self.factors = factors

    def learn(self, data: Indexed, residuals: Any, rng: np.random.Generator) -> tuple[Any, Any, Any, Any]:
        from scipy.sparse import csr_matrix
        from scipy.sparse.linalg import aslinearoperator, svds

        means = np.bincount(data.items, residuals) / np.bincount(data.items)
        departures = csr_matrix((residuals - means[data.items], (data.users, data.items)), data.shape)
        filled = aslinearoperator(departures) + aslinearoperator(
            np.ones((data.shape[0], 1))
        ) @ aslinearoperator(means[None])
        none = np.zeros(data.shape[0])
        if min(data.shape) < 2 or not departures.count_nonzero():
            return none[:, None], np.zeros((len(means), 1)), none, means
        p, strengths, q = svds(
            filled, min(self.factors, min(data.shape) - 1), v0=rng.standard_normal(min(data.shape))
        )
        # An unknown user gets the mean row, so the users' factors are centred and the rest is a bias.
        centre = (p * strengths).mean(0)
        return p * strengths - centre, q.T, none, centre @ q


class MF(Rated):
    """Funk's stochastic gradient descent. Its defaults, and those of `SVDpp`, are Surprise's."""

    search: ClassVar[list[dict[str, Any]]] = [{}, *grid(regularization=(0.05, 0.1), epochs=(20, 60))]
    implicit = timed = False

    def __init__(
        self,
        factors: int = 100,
        epochs: int = 20,
        learning_rate: float = 0.005,
        regularization: float = 0.02,
        biased: bool = True,
    ) -> None:
        positive(factors=factors, epochs=epochs, learning_rate=learning_rate, regularization=regularization)
        self.factors, self.epochs, self.biased = factors, epochs, biased
        self.rate, self.decay = np.float32(learning_rate), np.float32(regularization)

    def learn(self, data: Indexed, residuals: Any, rng: np.random.Generator) -> tuple[Any, Any, Any, Any]:
        shuffled = rng.permutation(len(residuals))
        side, _ = Side.of(data.users[shuffled], data.items[shuffled], data.shape)
        order = shuffled[side.order]
        # The usual learning rates suit five stars; wider scales are fitted as if they were five.
        stretch = max(1.0, float(np.ptp(residuals)) / 5)
        targets = ((residuals if self.biased else residuals + self.mean)[order] / stretch).astype(np.float32)
        counts = (*data.shape, data.shape[1] * self.implicit)
        p, q, y = (0.1 * rng.standard_normal((count, self.factors), np.float32) for count in counts)
        biases = tuple(np.zeros(count * self.biased, np.float32) for count in data.shape)
        self.stretch, self.time = stretch, TimeTerms(data, order, self.factors, self.timed)
        for _ in range(self.epochs):
            users = rng.permutation(data.shape[0])
            descend(
                users,
                (side.starts, side.columns, targets),
                biases,
                (p, q, y),
                self.time.tables,
                self.rate,
                self.decay,
            )
        if self.implicit:
            p += data.matrix @ y / np.sqrt(side.counts)[:, None]
        if not self.biased:
            return p * stretch, q, np.full(len(p), -self.mean), np.zeros(len(q))
        return p * stretch, q, biases[0] * stretch, biases[1] * stretch

    def unclipped(self, users: Any, items: Any, times: ArrayLike | None) -> Any:
        ratings = super().unclipped(users, items, times)
        if self.time.active:
            ratings += self.stretch * self.time.shift(users, items, self.item_vectors[items, :-2], times)
        return ratings if self.biased else np.where((users < 0) | (items < 0), self.mean, ratings)


class Funk(MF):
    """With no mean and no biases."""

    def __init__(
        self, factors: int = 100, epochs: int = 20, learning_rate: float = 0.005, regularization: float = 0.02
    ) -> None:
        super().__init__(factors, epochs, learning_rate, regularization, biased=False)


class SVDpp(MF):
    """A user is also described by which items it rated."""

    implicit = True

    def __init__(
        self, factors: int = 20, epochs: int = 20, learning_rate: float = 0.007, regularization: float = 0.02
    ) -> None:
        super().__init__(factors, epochs, learning_rate, regularization)


class TimeSVDpp(SVDpp):
    """Biases and tastes drift. It ranks as of the end of training, and is SVD++ where there are no times."""

    timed = True

    def score(self, user: str, items: Sequence[str]) -> NDArray[np.float32]:
        rows = self.data.item_rows(items)
        return np.asarray(
            self.unclipped(np.full(len(rows), self.data.user_row(user)), rows, None), np.float32
        )
