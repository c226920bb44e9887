"""The contract that every ranker must keep, as tests that yours can inherit.

from agentcf.testing import RankerContract

class TestMine(RankerContract):
    make = MyRanker
"""

import random
from typing import Any, ClassVar

import numpy as np
import polars as pl

from agentcf.data.item import Item
from agentcf.evaluation.metrics import metrics, place
from agentcf.ranking.training import Training

_KINDS = ("jazz trumpet", "garden spade", "crime novel")
CATALOGUE = {f"i{n}": Item(f"i{n}", f"{_KINDS[n % 3]} number{n}", (_KINDS[n % 3],)) for n in range(30)}
ITEMS = tuple(CATALOGUE)


def example_rows() -> pl.DataFrame:
    """Sixty users, each with seven items of one kind. None has i27, i28 or i29."""
    rng = random.Random(0)
    rows = [
        (f"u{user}", item, float(rng.randint(3, 5)), (user + day * 9) * 86_400_000_000)
        for user in range(60)
        for day, item in enumerate(rng.sample(ITEMS[user % 3 : 27 : 3], 7))
    ]
    return pl.DataFrame(rows, ["user", "item", "rating", "time"], orient="row")


class RankerContract:
    """For rankers that need no language model."""

    make: ClassVar[Any]

    def fitted(self, rows: pl.DataFrame | None = None, seed: int = 0) -> Any:
        ranker = type(self).make()
        ranker.fit(
            Training.of(example_rows() if rows is None else rows, CATALOGUE, seed=seed, candidates=ITEMS)
        )
        return ranker

    def check(self, ranker: Any, user: str, items: tuple[str, ...]) -> Any:
        scores = np.asarray(ranker.score(user, items), float)
        assert scores.shape == (len(items),), "expected one score an item"
        assert np.isfinite(scores).all(), "expected finite scores"
        return scores

    def test_scores_known_items(self) -> None:
        self.check(self.fitted(), "u0", ITEMS[:10])

    def test_scores_unknown_users_and_items(self) -> None:
        ranker = self.fitted()
        for user in ("u0", "a stranger with no history"):
            self.check(ranker, user, ("i0", "i29", "not in the catalogue"))

    def test_learns_from_almost_nothing(self) -> None:
        for count in (1, 2):
            self.check(self.fitted(example_rows().head(count)), "u0", ITEMS)

    def test_the_same_seed_gives_the_same_scores(self) -> None:
        first, second = (self.check(self.fitted(seed=7), "u1", ITEMS) for _ in range(2))
        np.testing.assert_allclose(first, second, atol=1e-5)

    def test_fitting_again_forgets(self) -> None:
        ranker = self.fitted(example_rows().head(50))
        ranker.fit(Training.of(example_rows(), CATALOGUE, candidates=ITEMS))
        np.testing.assert_allclose(
            self.check(ranker, "u1", ITEMS), self.check(self.fitted(), "u1", ITEMS), atol=1e-5
        )

    def test_the_order_of_candidates_does_not_matter(self) -> None:
        ranker = self.fitted()
        np.testing.assert_allclose(
            self.check(ranker, "u2", ITEMS), self.check(ranker, "u2", ITEMS[::-1])[::-1], atol=1e-5
        )

    def test_ties_earn_no_credit(self) -> None:
        """Among items that it knows nothing of, a target's place in the list must not help it."""
        ranker, unknown = self.fitted(), tuple(f"unknown {n}" for n in range(200))
        groups = [unknown[n : n + 5] for n in range(0, len(unknown), 5)]
        first = metrics([place(self.check(ranker, "u0", group), 0, 5) for group in groups])["hit@1"]
        assert 0.02 < first.mean() < 0.45, "expected about 0.2"
