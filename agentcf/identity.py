"""What makes a run that run. Budget, concurrency, address and rankers are not part of it."""

import hashlib
import io
from collections.abc import Mapping
from typing import Any

from agentcf.data.dataset import Dataset
from agentcf.errors import AgentCFError
from agentcf.scenario import Scenario
from agentcf.seeding import digest
from agentcf.store.journal import Journal
from agentcf.store.reader import Reader

_SETTINGS: dict[str, Any] = {
    "seed": True,
    "recipe": True,
    "embedder": True,
    "data": {"users", "sampling", "history", "liked"},
    "split": {"protocol", "by", "candidates", "size", "refit"},
    "model": {"name", "temperature", "reasoning_effort", "free_text", "dtype"},
    "memory": True,
}


def identity(scenario: Scenario, dataset: Dataset, prompts: Mapping[str, str]) -> dict[str, Any]:
    content = {"data": _fingerprint(dataset)} | {f"prompts.{name}": digest(t) for name, t in prompts.items()}
    return _settings(scenario) | content


def _settings(scenario: Scenario) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in scenario.model_dump(include=_SETTINGS).items():
        found |= (
            {f"{name}.{key}": v for key, v in value.items()} if isinstance(value, dict) else {name: value}
        )
    return found


def check_unchanged(journal: Reader, scenario: Scenario, given: object) -> None:
    """A stored population goes on with the model, recipe and seed that it began with."""
    held = journal.meta("identity")
    if given is None and scenario.model.name.startswith("python/"):
        raise AgentCFError(f"{journal.folder} was trained by a model object. Pass it again as `model`.")
    for key, value in _settings(scenario).items():
        if not key.startswith("data.") and held.get(key, value) != value:
            raise AgentCFError(f"{journal.folder} was trained with {key} = {held[key]}, which cannot change.")


def _fingerprint(dataset: Dataset) -> str:
    content = hashlib.sha256(digest(dataset.ready and vars(dataset.ready)).encode())
    for table in (dataset.interactions, dataset.catalogue.raw):
        for rows in table.iter_slices(500_000):
            rows.write_csv(text := io.BytesIO())
            content.update(text.getbuffer())
    return content.hexdigest()


def claim(journal: Journal, wanted: dict[str, Any]) -> None:
    """Mark the journal as this run's, or refuse if it holds the work of another."""
    held = journal.meta("identity") or {}
    changes = [
        f"the content of {key}"
        if key in ("data", "from_run") or key.startswith("prompts.")
        else f"{key} ({held[key]} to {value})"
        for key, value in wanted.items()
        if held.get(key, value) != value
    ]
    if changes and (journal.usage()["requests"] or journal.meta("results") or journal.meta("edits")):
        raise AgentCFError(
            f"{journal.folder} holds a different run. This has changed: {', '.join(changes)}. "
            "Change it back to continue that run, or start another with --out DIR."
        )
    if changes:
        journal.clear()
    journal.set_meta(identity=wanted)
