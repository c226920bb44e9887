"""Everything that a run needs, read and checked before anything is written or paid for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from agentcf.agents.embedding import Embedder
from agentcf.agents.prompts import Prompts, read_sources
from agentcf.data.audit import audit_data, describe
from agentcf.data.dataset import Dataset
from agentcf.data.load import load
from agentcf.errors import AgentCFError
from agentcf.experiments.findings import Findings
from agentcf.experiments.lab import Lab
from agentcf.experiments.registry import experiment
from agentcf.identity import check_unchanged
from agentcf.llm.caller import Caller
from agentcf.llm.protocol import Model
from agentcf.progress import Progress
from agentcf.restoring import store_dataset, stored_dataset, stored_scenario
from agentcf.scenario import Scenario
from agentcf.scenario_file import load_scenario
from agentcf.settings import explain
from agentcf.store.journal import Journal
from agentcf.store.reader import LAST, Reader

# Templates that only one kind of back end reads.
_CHAT_ONLY = ("choose", "rank", "reflect", "summarise", "warm")
_EMBEDDED_ONLY = ("likelihood", "reflect_small", "summarise_small", "warm_small")
_INHERITED = {"seed", "recipe", "embedder", "data", "split", "model", "memory"}


@dataclass(frozen=True)
class Given:
    """Objects from Python that take the place of a scenario's names."""

    data: Any = None
    items: Any = None
    model: Model | None = None
    rankers: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    scenario: Scenario
    dataset: Dataset
    prompts: Prompts
    given: Given = field(default_factory=Given)
    origin: str | None = None
    """Identifies the run that this one starts from."""

    def begin(self, journal: Journal, progress: Progress) -> None:
        """Give a new journal its data or, with `from_run`, the whole population."""
        if self.scenario.from_run and journal.meta("origin") is None:
            with Reader(Path(self.scenario.from_run)) as parent:
                end = LAST
                if parent.meta("adding"):
                    progress.note("What `learn` added to that run is left out: it may hold test rows.")
                    end = max(
                        s.stop for name, s in parent.lessons().items() if name in ("training", "validation")
                    )
                journal.inherit(parent, end)
        if journal.meta("dataset") is None:
            store_dataset(journal, self.dataset, audit_data(self.dataset))

    async def measure(
        self,
        journal: Journal,
        caller: Caller,
        embedder: Embedder,
        progress: Progress,
        rehearsal: bool = False,
    ) -> Findings:
        scenario = self.scenario
        lab = Lab(
            scenario,
            self.dataset,
            journal,
            caller,
            self.prompts,
            embedder,
            progress,
            self.given.rankers,
            rehearsal,
        )
        try:
            found: Findings = await experiment(scenario.experiment).run(lab, _options(scenario))
        finally:
            embedder.save()
            await caller.close()
        return found


def resolve(source: str | Path | Scenario, overrides: Mapping[str, Any], given: Given) -> Scenario:
    """With `from_run`, that run's settings replace the scenario's, and its identity cannot change."""
    own = load_scenario(
        source, {key: v for key, v in overrides.items() if key.partition(".")[0] not in _INHERITED}
    )
    if not own.from_run:
        return load_scenario(source, overrides)
    with Reader(Path(own.from_run)) as parent:
        inherited = stored_scenario(parent).model_dump(include=_INHERITED)
        if "training" not in parent.lessons():
            raise AgentCFError(
                f"{own.from_run} has no trained agents to start from. Finish it, or leave --from out."
            )
        scenario = load_scenario(Scenario(**own.model_dump(exclude_unset=True) | inherited), overrides)
        check_unchanged(parent, scenario, given.model)
        if scenario.data.model_dump() != inherited["data"] or given.data is not None:
            raise AgentCFError(
                f"A run from {own.from_run} inherits its data and users. Leave out --data, "
                "--items and --users; "
                "an experiment's own sample is set under `options`."
            )
    return scenario


def plan(scenario: Scenario, given: Given, progress: Progress) -> Plan:
    options = _options(scenario)
    if scenario.from_run:
        with Reader(Path(scenario.from_run)) as parent:
            prompts = _prompts(scenario, given, parent.meta("prompts"))
            made = Plan(scenario, stored_dataset(parent), prompts, given, parent.signature())
    else:
        prompts = _prompts(scenario, given, {})
        made = Plan(scenario, _dataset(scenario, options, given, progress), prompts, given)
    for line in describe(made.dataset):
        progress.note(line)
    return made


def _options(scenario: Scenario) -> Any:
    try:
        return experiment(scenario.experiment).Options.model_validate(scenario.options)
    except ValidationError as error:
        raise AgentCFError(f"{scenario.name}: {explain(error, 'options')}") from None


def _prompts(scenario: Scenario, given: Given, inherited: Mapping[str, str]) -> Prompts:
    prompts = Prompts(read_sources(scenario.prompts, inherited))
    unread, read = (_CHAT_ONLY, _EMBEDDED_ONLY) if scenario.model.embedded else (_EMBEDDED_ONLY, _CHAT_ONLY)
    for name in scenario.prompts:
        prompts.template(name)
        if name in unread and given.model is None:
            raise AgentCFError(
                f"prompts.{name}: {scenario.model.name} never reads this prompt, so it would change nothing. "
                f"In its place it reads: {', '.join(read)}."
            )
    return prompts


def _dataset(scenario: Scenario, options: Any, given: Given, progress: Progress) -> Dataset:
    if isinstance(given.data, Dataset):
        return given.data
    data = scenario.data
    source = data.source if given.data is None else given.data
    own_reader = getattr(experiment(scenario.experiment), "read", None)
    if own_reader and (dataset := own_reader(source, data, options)):
        assert isinstance(dataset, Dataset)
        return dataset
    items = data.items if given.items is None else given.items
    return load(source, items, progress=progress, **data.model_dump(exclude={"source", "items"}))
