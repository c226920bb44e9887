"""Teaches a population a set of interactions, continuing from whatever the journal holds."""

from collections.abc import Collection, Mapping, Sequence

from agentcf.agents.society import Society
from agentcf.errors import AgentCFError
from agentcf.learning.grounded import Grounded
from agentcf.learning.negatives import NegativeSampler
from agentcf.learning.paper import Paper
from agentcf.learning.recipe import Recipe, Row
from agentcf.learning.scheduler import run_all
from agentcf.progress import Progress
from agentcf.seeding import keyed
from agentcf.store.journal import Journal
from agentcf.store.records import Step

RECIPES: dict[str, type[Recipe]] = {"grounded": Grounded, "paper": Paper}


class Learner:
    """With no journal the steps are not stored. Their calls still are, so they cost nothing a second time."""

    def __init__(
        self, recipe: Recipe, journal: Journal | None, progress: Progress, next_step: int = 0
    ) -> None:
        self.recipe, self.journal, self.progress = recipe, journal, progress
        self.society: Society = recipe.society
        self.next_step = next_step

    async def learn(
        self, lesson: str, histories: Mapping[str, Sequence[str]], owned: Mapping[str, Collection[str]]
    ) -> None:
        """`histories` holds each user's new items in order; `owned`, all that may not be a negative."""
        adoptions = [item for items in histories.values() for item in items]
        if not adoptions:
            return
        population, caller = self.society.population, self.society.caller
        self._require_text(set(adoptions))
        rounds = self._rounds(histories, owned, adoptions)
        shown = {*adoptions, *(row.negative for rows in rounds for row in rows if row.negative)}
        journal, first = self.journal, self.next_step
        if journal:
            if any(steps.start == first and name != lesson for name, steps in journal.lessons().items()):
                raise AgentCFError(f"{journal.folder} has since learned other data. Use --from with it.")
            journal.add_items(population.catalogue[item] for item in shown)
        with self.progress.task(f"Learning ({lesson})", len(adoptions)) as advance:

            async def take(step: Step) -> None:
                await self.recipe.take(step)
                if journal:
                    journal.add_step(step)
                population.apply(step)
                advance(step.user is not None)

            for rows in self.recipe.stages(rounds):
                numbers = range(self.next_step, self.next_step + len(rows))
                self.next_step = numbers.stop
                steps = {number: Step(number, *row) for number, row in zip(numbers, rows, strict=True)}
                for done in journal.steps(numbers.start, numbers.stop) if journal else ():
                    population.apply(done)
                    advance(steps.pop(done.number).user is not None)
                await run_all(list(steps.values()), take, caller.options.in_flight, self.recipe.access)
        caller.end_phase()
        if journal:
            journal.add_lesson(lesson, range(first, self.next_step))

    def _require_text(self, items: Collection[str]) -> None:
        population = self.society.population
        blank = sum(not population.catalogue[item].has_text for item in items)
        if blank > len(items) / 2:
            raise AgentCFError(
                f"Agents need item text, and {blank} of the {len(items)} items to learn have none. "
                "Give an item table with --items FILE, name a column with --set data.title=COLUMN, "
                "or run only baselines."
            )

    def _rounds(
        self,
        histories: Mapping[str, Sequence[str]],
        owned: Mapping[str, Collection[str]],
        adoptions: list[str],
    ) -> list[list[Row]]:
        """Round n holds every user's nth item."""
        population = self.society.population
        earlier = [item.id for item in population.items.values() for _ in item.meetings]
        sampler = NegativeSampler(earlier + adoptions, population.catalogue)
        rounds: list[list[Row]] = [[] for _ in range(max(map(len, histories.values())))]
        for user in sorted(histories):
            for rows, item in zip(rounds, histories[user], strict=False):
                rng = keyed(self.recipe.seed, "negative", user, item)
                rows.append(Row(item, user, sampler.draw(user, owned[user], rng)))
        return rounds
