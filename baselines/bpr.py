"""Bayesian personalised ranking (Rendle et al. 2009), by `implicit`."""

from typing import Any, ClassVar

from agentcf.ranking.training import Training

from .factors import FactorModel, grid, positive


class BPR(FactorModel):
    search: ClassVar[list[dict[str, Any]]] = grid(regularization=(0.01, 0.05), epochs=(30, 100, 300))

    def __init__(
        self, factors: int = 64, epochs: int = 100, learning_rate: float = 0.05, regularization: float = 0.01
    ) -> None:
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
        self.keep(training.likes, model.user_factors, model.item_factors)
