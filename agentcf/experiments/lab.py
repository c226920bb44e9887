"""What an experiment is given: the data, a population that it can train, and a model."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

from agentcf.agents.embedding import Embedder
from agentcf.agents.population import Population
from agentcf.agents.prompts import Prompts
from agentcf.agents.society import Society
from agentcf.agents.voice import Voice
from agentcf.data.audit import audit_split
from agentcf.data.dataset import Dataset
from agentcf.data.split import Split, Stage, split
from agentcf.data.timelines import Histories
from agentcf.learning.learner import RECIPES, Learner
from agentcf.learning.recipe import Recipe
from agentcf.learning.scheduler import run_all
from agentcf.llm.caller import Caller
from agentcf.progress import Progress
from agentcf.ranking.registry import FULL, Entrant
from agentcf.ranking.training import Training, likes_of
from agentcf.scenario import Scenario
from agentcf.seeding import keyed
from agentcf.store.journal import Journal

Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Variation:
    """How a second population is trained differently."""

    seed: int | None = None
    without: Collection[str] = ()
    """Items that it never meets."""
    recipe: Callable[[Recipe], Recipe] = lambda recipe: recipe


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
    rehearsal: bool = False
    """True during an estimate, when work that needs no language model can be skipped."""
    variation: Variation | None = None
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

    @property
    def seed(self) -> int:
        """The seed of training. The split keeps the scenario's."""
        varied = self.variation.seed if self.variation else None
        return self.scenario.seed if varied is None else varied

    @cached_property
    def society(self) -> Society:
        catalogue = self.dataset.catalogue
        return Society(
            Population(catalogue), Voice(catalogue, self.prompts, self.scenario.memory), self.caller
        )

    @cached_property
    def learner(self) -> Learner:
        recipe = RECIPES[self.scenario.recipe](self.society, self.seed)
        if self.variation:
            return Learner(self.variation.recipe(recipe), None, self.progress)
        return Learner(recipe, self.journal, self.progress)

    def fork(self, **variation: Any) -> "Lab":
        """A lab with the same split and an untrained population. It takes the fields of `Variation`."""
        other = replace(self, variation=Variation(**variation), _learned=set())
        other.split = self.split
        return other

    async def train(self, stage: Stage = "test") -> Society:
        """The population, having learned all that it may before this stage. It cannot go back."""
        if "validation" not in self._learned:
            await self._learn("training", self.split.learned("validation"))
        if stage == "test" and "test" not in self._learned and self.split.options.refit:
            await self._learn("validation", {user: line.later for user, line in self.split.timelines.items()})
        self._learned |= {"validation", stage}
        return self.society

    async def _learn(self, lesson: str, histories: Histories) -> None:
        if without := self.variation and frozenset(self.variation.without):
            histories = {user: [i for i in items if i not in without] for user, items in histories.items()}
        await self.learner.learn(lesson, histories, self.split.owned)

    def sample(self, things: Iterable[str], count: int | None) -> list[str]:
        """A seeded draw. A larger count extends a smaller one, so its calls are not paid for again."""
        drawn = sorted(things)
        keyed(self.scenario.seed, "sample").shuffle(drawn)
        return drawn[:count]

    async def each(
        self, title: str, jobs: Sequence[Job], work: Callable[[Job], Awaitable[Result]]
    ) -> list[Result]:
        """Do the jobs concurrently, under a progress bar."""
        with self.progress.task(title, len(jobs)) as advance:

            async def one(job: Job) -> Result:
                result = await work(job)
                advance(1)
                return result

            results = await run_all(jobs, one, self.caller.options.in_flight)
        self.caller.end_phase()
        return results

    def training(self, entrant: Entrant, stage: Stage = "test") -> Training:
        """What this ranker may learn from before this stage."""
        cut, full = self.split, entrant.variant == FULL
        candidates = list(self.dataset.catalogue)
        if cut.options.candidates != "catalogue":
            candidates = sorted({item for case in cut.cases(stage) for item in case.items})
        return Training(
            self.dataset.catalogue,
            lambda: cut.all_likes(stage) if full else likes_of(cut.learned(stage)),
            (lambda: cut.ratings(stage, full)) if self.dataset.has_ratings else None,
            self.seed,
            candidates,
            self.embedder,
            self._society_for(entrant),
            self.progress,
        )

    def _society_for(self, entrant: Entrant) -> Society | None:
        if not entrant.has_agents:
            return None
        if entrant.needs == "memories" and entrant.variant not in ("untrained", "identity"):
            return self.society
        stripped = Population(self.dataset.catalogue)
        if entrant.variant == "identity":
            stripped.users = self.society.population.users
        return replace(self.society, population=stripped)
