"""Bayesian personalised ranking (Rendle et al. 2009), by `implicit`."""

from typing import Any, ClassVar

import numpy as np

from agentcf.ranking.training import Training

from .factors import FactorModel, grid, positive


class BPR(FactorModel):
    """`implicit` draws negatives by popularity, which takes log popularity out of the scores.

    `popularity` puts that share of it back: 1 stands for the paper's uniform negatives.
    """

    search: ClassVar[list[dict[str, Any]]] = grid(
        regularization=(0.01, 0.04), epochs=(40, 200), popularity=(0.0, 0.7)
    )

    def __init__(
        self,
        factors: int = 64,
        epochs: int = 100,
        learning_rate: float = 0.05,
        regularization: float = 0.04,
        popularity: float = 0.7,
    ) -> None:
        self.popularity = popularity
        positive(factors=factors, epochs=epochs, learning_rate=learning_rate)
        self.settings = {
            "factors": factors,
            "iterations": epochs,
            "learning_rate": learning_rate,
            "regularization": regularization,
        }

    def fit(self, training: Training) -> None:
        from implicit.cpu.bpr import BayesianPersonalizedRanking

        # Seeded runs repeat only on one thread.
        model = BayesianPersonalizedRanking(**self.settings, num_threads=1, random_state=training.seed)
        model.fit(training.likes.matrix, show_progress=False)
        # The last column is the item's bias, against a column of ones.
        model.item_factors[:, -1] += self.popularity * np.log(training.likes.matrix.getnnz(axis=0))
        self.keep(
            training.likes,
            model.user_factors,
            model.item_factors,
            np.eye(1, model.factors + 1, model.factors)[0],
        )
