"""What a ranker, a rating model and a bandit policy must do."""

from collections.abc import Awaitable, Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agentcf.data.split import Case
from agentcf.ranking.training import Training


class Ranker(Protocol):
    """Built from keyword parameters that all have defaults. Two class attributes are optional:

    - `search`, a list of parameter sets. The one that does best on validation data is used.
    - `needs`: "text" or "ratings" in the data, or "model" or "memories" to read `Training.agents`.
    """

    def fit(self, training: Training) -> None:
        """Learn from scratch. It may be called again, with more rows."""

    def score(self, user: str, items: Sequence[str]) -> ArrayLike | Awaitable[ArrayLike | None]:
        """One finite score an item, higher is better, for unknown users and items too.

        It may be a coroutine, which returns None when its model gave no usable reply.
        """


@runtime_checkable
class Tunable(Protocol):
    async def tune(self, cases: Sequence[Case]) -> dict[str, float]:
        """Set weights from validation cases, after `fit`. Returns them as parameters of the class."""


@runtime_checkable
class RatingModel(Ranker, Protocol):
    def predict(
        self, users: Sequence[str], items: Sequence[str], times: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        """A rating for each pair, within the scale. Times are in microseconds."""


class Policy(Protocol):
    """Learns online. Users and items are numbered from 0. It is built and searched as a ranker is."""

    def start(self, users: int, items: int, features: NDArray[np.float64] | None, seed: int) -> None:
        """Forget everything. `features` has a row an item; without it, items are one-hot."""

    def choose(self, user: int, candidates: Sequence[int]) -> int:
        """One of the candidates. They come in random order, so the first may win a tie. No state changes."""

    def learn(self, user: int, item: int, payoff: float) -> None: ...

    def clusters(self) -> tuple[float, int]:
        """How many clusters of users there are (the mean over items), and how many of items."""
