"""Teaches a stored population new interactions, users and items."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agentcf.data.load import load, load_items
from agentcf.data.options import DataOptions
from agentcf.data.split import adoptions
from agentcf.errors import AgentCFError
from agentcf.identity import check_same_model
from agentcf.learning.learner import RECIPES, Learner
from agentcf.llm.backends import open_model
from agentcf.llm.caller import Caller
from agentcf.llm.protocol import Model
from agentcf.progress import Progress
from agentcf.restoring import stored_catalogue, stored_scenario, stored_society
from agentcf.scenario_file import load_scenario
from agentcf.seeding import digest
from agentcf.store.journal import Journal
from agentcf.store.reader import Reader


async def grow(
    folder: Path, data: Any, items: Any, model: Model | None, settings: Mapping[str, Any], progress: Progress
) -> int:
    Reader(folder).close()
    with Journal(folder) as journal:
        # The first file's column names say nothing about this one's, but its scale still holds.
        reading = DataOptions(liked=(journal.meta("data_audit") or {}).get("liked_from"))
        scenario = load_scenario(stored_scenario(journal).model_copy(update={"data": reading}), settings)
        check_same_model(journal, scenario, model)
        if not journal.meta("results") or not (lessons := journal.lessons()):
            raise AgentCFError(f"{folder}: only a finished run with trained agents can learn more.")
        options = scenario.data.model_dump(exclude={"source", "items"})
        catalogue = stored_catalogue(journal)
        dataset = None if data is None else load(data, items, **options)
        for offered in (dataset and dataset.catalogue, items is not None and load_items(items, **options)):
            catalogue.update({item: offered[item] for item in offered or () if item not in catalogue})  # type: ignore[index]
        journal.add_items(catalogue.maps[0].values())
        if dataset is None:
            return 0
        if dataset.dropped:
            progress.note("Dropped rows: " + ", ".join(f"{n:,} {why}" for why, n in dataset.dropped.items()))
        first = max(steps.stop for steps in lessons.values())
        caller = Caller(lambda: model or open_model(scenario.model), scenario.model, journal)
        society = stored_society(journal, caller, catalogue, before=first)
        known = {name: set(user.partners()) for name, user in society.population.users.items()}
        histories = {
            user: [item for item in adopted if item not in known.get(user, ())]
            for user, adopted in adoptions(dataset, scenario.seed).items()
        }
        lesson = f"added {digest(histories)[:8]}"
        if any(journal.steps(first)) and journal.meta("adding") != lesson:
            raise AgentCFError(
                f"{folder}: an earlier addition is unfinished. Give its data again to finish it."
            )
        touched = dataset.interactions.group_by("user").agg("item").iter_rows()
        owned = {user: {*met, *(journal.touched(user) or ())} for user, met in touched}
        journal.set_meta(adding=lesson)
        journal.set_users(owned)
        learner = Learner(RECIPES[scenario.recipe](society, scenario.seed), journal, progress, first)
        try:
            await learner.learn(lesson, histories, owned)
        finally:
            await caller.close()
        return sum(map(len, histories.values()))
