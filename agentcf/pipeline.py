"""From a scenario to a finished run."""

import io
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from agentcf.agents.embedding import Embedder
from agentcf.agents.prompts import Prompts, read_sources
from agentcf.data.audit import audit_data
from agentcf.data.dataset import Dataset
from agentcf.data.load import load
from agentcf.errors import AgentCFError
from agentcf.experiments.lab import Lab
from agentcf.experiments.registry import experiment
from agentcf.identity import claim, identity
from agentcf.llm.backends import open_model
from agentcf.llm.caller import Caller
from agentcf.llm.protocol import Model
from agentcf.progress import Progress
from agentcf.ranking.registry import entrant
from agentcf.scenario import Scenario
from agentcf.seeding import digest
from agentcf.settings import explain
from agentcf.store.journal import Journal

# Templates that only one kind of back end reads.
_CHAT_ONLY, _EMBEDDED_ONLY = (
    ("choose", "rank", "reflect", "summarise"),
    ("likelihood", "reflect_small", "summarise_small"),
)


@dataclass(frozen=True)
class Given:
    """Objects from Python that take the place of a scenario's names."""

    data: Any = None
    items: Any = None
    model: Model | None = None
    rankers: dict[str, Any] = field(default_factory=dict)


async def execute(scenario: Scenario, out: Path | None, given: Given, progress: Progress) -> Path:
    """Run a scenario, or continue it. Returns the run's folder."""
    measure = experiment(scenario.experiment)
    try:
        options = measure.Options.model_validate(scenario.options)
    except ValidationError as error:
        raise AgentCFError(f"{scenario.name}: {explain(error, 'options')}") from None
    for name in scenario.rankers:
        entrant(name, given.rankers)
    prompts = _prompts(scenario, given)
    dataset = _dataset(scenario, given, progress)
    wanted = identity(scenario, dataset, prompts.sources)
    folder = out or Path("runs") / re.sub(
        r"[^\w.-]+", "-", f"{scenario.name}-{dataset.name}-{digest(wanted)[:6]}"
    )
    with Journal(folder) as journal:
        claim(journal, wanted)
        progress.note(f"Run folder: {folder}")
        _describe(journal, scenario, dataset, prompts)
        model: Callable[[], Model] = lambda: given.model or open_model(scenario.model)  # noqa: E731
        caller = Caller(model, scenario.model, journal)
        embedder = Embedder(scenario.embedder, folder / "vectors")
        lab = Lab(scenario, dataset, journal, caller, prompts, embedder, progress, given.rankers)
        try:
            measured = await measure.run(lab, options)
        finally:
            embedder.save()
            await caller.close()
        _conclude(journal, scenario, dataset, measured)
    return folder


def _prompts(scenario: Scenario, given: Given) -> Prompts:
    prompts = Prompts(read_sources(scenario.prompts))
    unread, read = (_CHAT_ONLY, _EMBEDDED_ONLY) if scenario.model.embedded else (_EMBEDDED_ONLY, _CHAT_ONLY)
    for name in scenario.prompts:
        prompts.template(name)
        if name in unread and given.model is None:
            raise AgentCFError(
                f"prompts.{name}: {scenario.model.name} never reads this prompt, so it would change nothing. "
                f"In its place it reads: {', '.join(read)}."
            )
    return prompts


def _dataset(scenario: Scenario, given: Given, progress: Progress) -> Dataset:
    data = scenario.data
    dataset = given.data
    if not isinstance(dataset, Dataset):
        source = data.source if given.data is None else given.data
        items = data.items if given.items is None else given.items
        dataset = load(source, items, **data.model_dump(exclude={"source", "items"}))
    progress.note(f"Data: {dataset.credit or dataset.name}, {len(dataset.interactions):,} interactions.")
    progress.note("Columns: " + ", ".join(f"{role}={name}" for role, name in dataset.columns.items()))
    if dataset.dropped:
        progress.note(
            "Dropped rows: " + ", ".join(f"{n:,} {reason}" for reason, n in dataset.dropped.items())
        )
    if dataset.has_ratings and dataset.liked is not None:
        progress.note(f"Ratings of {dataset.liked:g} and up count as liked.")
    return dataset


def _describe(journal: Journal, scenario: Scenario, dataset: Dataset, prompts: Prompts) -> None:
    import yaml

    resolved = scenario.model_dump(mode="json")
    for key in ("source", "items"):
        if resolved["data"][key] and Path(resolved["data"][key]).exists():
            resolved["data"][key] = str(Path(resolved["data"][key]).resolve())
    resolved["prompts"] = {name: str(Path(path).resolve()) for name, path in scenario.prompts.items()}
    journal.set_meta(scenario=resolved, prompts=prompts.sources)
    _write(journal.folder / "scenario.yaml", yaml.safe_dump(resolved, sort_keys=False, allow_unicode=True))
    if journal.meta("data_audit") is None:
        dataset.catalogue.raw.write_parquet(stored := io.BytesIO())
        journal.set_table("catalogue", stored.getvalue())
        journal.set_meta(data_audit=audit_data(dataset))


def _conclude(journal: Journal, scenario: Scenario, dataset: Dataset, measured: dict[str, Any]) -> None:
    results = {
        "scenario": scenario.name,
        "experiment": scenario.experiment,
        "data": dataset.name,
        "credit": dataset.credit,
        "model": scenario.model.name,
        "recipe": scenario.recipe,
        "seed": scenario.seed,
        "users": len(journal.users()),
        **journal.step_counts(),
        "rankers": {},
        **measured,
        "usage": journal.usage(),
        "audit": {"data": journal.meta("data_audit"), "split": journal.meta("split_audit")},
    }
    journal.set_meta(results=results)
    _write(journal.folder / "results.json", json.dumps(results, indent=2, ensure_ascii=False) + "\n")


def _write(path: Path, text: str) -> None:
    """Whole or not at all."""
    partial = path.with_suffix(".partial")
    partial.write_text(text, "utf-8")
    partial.replace(path)
