"""`blend`: the model's scores together with `fast`, weighted on validation data."""

from collections.abc import Sequence

import numpy as np

from agentcf.data.split import Case
from agentcf.learning.scheduler import run_all
from agentcf.ranking.asking import Basic
from agentcf.ranking.training import Training
from agentcf.ranking.vectors import Fast
from agentcf.ranking.weights import Floats, fit_weights

TUNING_CASES = 300
"""Two weights need no more, and each case is a model call."""


class Blend:
    needs = "memories"
    asks = True

    def __init__(self, model: float = 0.2, vectors: float = 1.0, **fast: float) -> None:
        self.weights = [model, vectors]
        self.basic, self.fast = Basic(), Fast(**fast)

    def fit(self, training: Training) -> None:
        self.training = training
        self.basic.fit(training)
        self.fast.fit(training)

    async def signals(self, user: str, items: Sequence[str]) -> Floats | None:
        asked = await self.basic.score(user, items)
        if asked is None:
            return None
        # Chat models give places and the embedded model log-likelihoods; standard scores suit both.
        standard = (np.array(asked) - np.mean(asked)) / max(float(np.std(asked)), 1e-9)
        return np.column_stack([standard, self.fast.score(user, items)])

    async def score(self, user: str, items: Sequence[str]) -> Floats | None:
        signals = await self.signals(user, items)
        return None if signals is None else signals @ np.array(self.weights)

    async def tune(self, cases: Sequence[Case]) -> dict[str, float]:
        fast = await self.fast.tune(cases)
        caller, cases = self.training.agents.caller, cases[:: -(-len(cases) // TUNING_CASES)]
        with self.training.progress.task("Tuning blend", len(cases)) as advance:

            async def example(case: Case) -> Floats | None:
                signals = await self.signals(case.user, case.items)
                advance(1)
                return signals

            found = await run_all(cases, example, caller.options.in_flight)
        caller.end_phase()
        examples = [(s, c.items.index(c.target)) for s, c in zip(found, cases, strict=True) if s is not None]
        self.weights = fit_weights(examples, self.weights, spread=(0.3, 0.3), least=(0.0, 0.0))
        return {"model": self.weights[0], "vectors": self.weights[1], **fast}
