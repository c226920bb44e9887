"""Teaches a stored population new interactions, users and items."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agentcf.agents.embedding import Embedder
from agentcf.data.audit import describe
from agentcf.data.dataset import Dataset
from agentcf.data.load import load, load_items
from agentcf.data.options import DataOptions
from agentcf.data.timelines import adoptions
from agentcf.errors import AgentCFError
from agentcf.learning.learner import RECIPES, Learner
from agentcf.learning.scheduler import run_all
from agentcf.learning.warming import Warmer
from agentcf.llm.protocol import Model
from agentcf.progress import Progress
from agentcf.restoring import stored_caller, stored_catalogue, stored_scenario, stored_society
from agentcf.scenario_file import load_scenario
from agentcf.seeding import digest
from agentcf.store.journal import Journal
from agentcf.store.reader import Reader
from agentcf.store.records import Entry, Step


async def grow(
    folder: Path,
    data: Any,
    items: Any,
    warm: bool,
    model: Model | None,
    settings: Mapping[str, Any],
    progress: Progress,
) -> int:
    """Returns the number of interactions learned and items warmed."""
    Reader(folder).close()
    with Journal(folder) as journal:
        if not journal.meta("results") or not (lessons := journal.lessons()):
            raise AgentCFError(f"{folder}: only a finished run with trained agents can learn more.")
        caller = stored_caller(journal, journal, model, settings)
        # The first file's column names say nothing about this one's, but its scale still holds.
        reading = DataOptions(liked=journal.meta("dataset")["liked"])
        scenario = load_scenario(stored_scenario(journal).model_copy(update={"data": reading}), settings)
        options = scenario.data.model_dump(exclude={"source", "items"})
        catalogue = stored_catalogue(journal)
        dataset = None if data is None else load(data, items, progress=progress, **options)
        listed = {} if items is None else load_items(items, **options)
        for offered in (dataset.catalogue if dataset else {}, listed):
            catalogue.update({item: offered[item] for item in offered if item not in catalogue})
        journal.add_items(catalogue.maps[0].values())
        first = max(steps.stop for steps in lessons.values())
        society = stored_society(journal, caller, catalogue, before=first)
        learner = Learner(RECIPES[scenario.recipe](society, scenario.seed), journal, progress, first)
        try:
            count = await _learn(learner, journal, dataset, scenario.seed) if dataset else 0
            if warm:
                count += await _warm(
                    learner, journal, Embedder(scenario.embedder, folder / "vectors"), list(listed)
                )
        finally:
            await caller.close()
    return count


def _begin(learner: Learner, journal: Journal, content: object) -> str:
    lesson = f"added {digest(content, learner.next_step)[:8]}"
    if any(journal.steps(learner.next_step)) and journal.meta("adding") != lesson:
        raise AgentCFError(
            f"{journal.folder}: an earlier addition is unfinished. Give its data again to finish it."
        )
    journal.set_meta(adding=lesson)
    return lesson


async def _learn(learner: Learner, journal: Journal, dataset: Dataset, seed: int) -> int:
    for line in describe(dataset):
        learner.progress.note(line)
    known = {name: set(user.partners()) for name, user in learner.society.population.users.items()}
    histories = {
        user: [item for item in adopted if item not in known.get(user, ())]
        for user, adopted in adoptions(dataset, seed).items()
    }
    count = sum(map(len, histories.values()))
    lesson = _begin(learner, journal, histories) if count else ""
    touched = dataset.interactions.group_by("user").agg("item").iter_rows()
    owned = {user: {*met, *(journal.touched(user) or ())} for user, met in touched}
    journal.set_users(owned)
    await learner.learn(lesson, histories, owned)
    return count


async def _warm(learner: Learner, journal: Journal, embedder: Embedder, items: Sequence[str]) -> int:
    population, caller = learner.society.population, learner.society.caller
    if not (cold := [population.catalogue[item] for item in items if not population.item(item).entries]):
        return 0
    lesson = _begin(learner, journal, [item.id for item in cold])
    numbers = range(learner.next_step, learner.next_step + len(cold))
    done = {step.number for step in journal.steps(numbers.start)}
    journal.add_items(cold)
    embedder([item.text for item in cold])
    memories = await run_all(cold, Warmer(learner.society, embedder).warm, caller.options.in_flight)
    caller.end_phase()
    for number, item, memory in zip(numbers, cold, memories, strict=True):
        step = Step(number, item.id, failed=memory is None)
        if memory:
            step.calls += memory.calls
            step.entries.append(
                Entry("item", item.id, number, "summary", memory.text, None, memory.gist, memory.calls[-1])
            )
        if number not in done:
            journal.add_step(step)
    journal.add_lesson(lesson, numbers)
    embedder.save()
    return sum(memory is not None for memory in memories)
