"""What an experiment is given: the data, a population that it can train, and a model."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import polars as pl

from agentcf.agents.embedding import Embedder
from agentcf.agents.population import Population
from agentcf.agents.prompts import Prompts
from agentcf.agents.society import Society
from agentcf.agents.voice import Voice
from agentcf.data.audit import audit_split
from agentcf.data.dataset import Dataset
from agentcf.data.split import Split, Stage, split
from agentcf.learning.learner import RECIPES, Learner
from agentcf.llm.caller import Caller
from agentcf.progress import Progress
from agentcf.ranking.registry import FULL, Entrant
from agentcf.ranking.training import Training, likes_of
from agentcf.scenario import Scenario
from agentcf.store.journal import Journal


@dataclass
class Lab:
    scenario: Scenario
    dataset: Dataset
    journal: Journal
    caller: Caller
    prompts: Prompts
    embedder: Embedder
    progress: Progress
    own_rankers: dict[str, Any] = field(default_factory=dict)
    _learned: set[Stage] = field(default_factory=set)

    @cached_property
    def split(self) -> Split:
        scenario = self.scenario
        cut = split(self.dataset, scenario.data, scenario.split, scenario.seed)
        audit = audit_split(cut)
        self.progress.note(
            f"{cut.eligible:,} users are eligible; {audit['users']:,} take part "
            f"(split: {audit['by']}, candidates: {audit['candidates']})."
        )
        for warning in audit["warnings"]:
            self.progress.note(f"Note: {warning}")
        self.journal.set_meta(split_audit=audit)
        if not self.journal.users():
            self.journal.set_users(cut.owned)
        return cut

    @cached_property
    def society(self) -> Society:
        catalogue = self.dataset.catalogue
        return Society(
            Population(catalogue), Voice(catalogue, self.prompts, self.scenario.memory), self.caller
        )

    @cached_property
    def learner(self) -> Learner:
        return Learner(
            RECIPES[self.scenario.recipe](self.society, self.scenario.seed), self.journal, self.progress
        )

    async def train(self, stage: Stage = "test") -> Society:
        """The population, having learned all that it may before this stage. It cannot go back."""
        if "validation" not in self._learned:
            await self.learner.learn("training", self.split.learned("validation"), self.split.owned)
        if stage == "test" and "test" not in self._learned and self.split.options.refit:
            later = {user: timeline.later for user, timeline in self.split.timelines.items()}
            await self.learner.learn("validation", later, self.split.owned)
        self._learned |= {"validation", stage}
        return self.society

    def training(self, entrant: Entrant, stage: Stage) -> Training:
        """What this ranker may learn from before this stage."""
        cut, full = self.split, entrant.variant == FULL
        cases = cut.cases(stage)
        listed = cut.options.candidates != "catalogue"
        ratings: Callable[[], pl.DataFrame] = lambda: cut.ratings(stage, full)  # noqa: E731
        return Training(
            self.dataset.catalogue,
            lambda: cut.all_likes(stage) if full else likes_of(cut.learned(stage)),
            ratings if self.dataset.has_ratings else None,
            self.scenario.seed,
            sorted({item for case in cases for item in case.items})
            if listed
            else list(self.dataset.catalogue),
            self.embedder,
            self._society_for(entrant),
            self.progress,
        )

    def _society_for(self, entrant: Entrant) -> Society | None:
        if entrant.needs is None:
            return None
        if entrant.needs == "memories" and entrant.variant not in ("untrained", "identity"):
            return self.society
        stripped = Population(self.dataset.catalogue)
        if entrant.variant == "identity":
            stripped.users = self.society.population.users
        return replace(self.society, population=stripped)
