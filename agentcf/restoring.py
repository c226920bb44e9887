"""Brings a stored run back to life. The data files are not needed."""

import io
from collections import ChainMap
from collections.abc import Mapping
from typing import Any

import polars as pl

from agentcf.agents.population import Population
from agentcf.agents.prompts import Prompts, read_sources
from agentcf.agents.society import Society
from agentcf.agents.voice import Voice
from agentcf.data.catalogue import Catalogue
from agentcf.data.dataset import Dataset, ReadySplit
from agentcf.data.item import Item
from agentcf.errors import AgentCFError
from agentcf.identity import check_unchanged
from agentcf.llm.backends import open_model
from agentcf.llm.caller import Caller
from agentcf.llm.protocol import Model
from agentcf.scenario import Scenario
from agentcf.scenario_file import load_scenario
from agentcf.store.journal import Journal
from agentcf.store.reader import LAST, Reader

PART_ROWS = 250_000
"""SQLite holds at most a gigabyte in one value."""


def store_table(journal: Journal, name: str, table: pl.DataFrame) -> None:
    table.write_parquet(stored := io.BytesIO())
    journal.set_table(name, stored.getvalue())


def store_dataset(journal: Journal, dataset: Dataset, audit: dict[str, Any]) -> None:
    store_table(journal, "catalogue", dataset.catalogue.raw)
    parts = list(dataset.interactions.iter_slices(PART_ROWS))
    for number, part in enumerate(parts):
        store_table(journal, f"interactions {number}", part)
    facts = {key: getattr(dataset, key) for key in ("name", "dropped", "columns", "liked", "credit")}
    facts |= {"ready": dataset.ready and vars(dataset.ready), "parts": len(parts)}
    journal.set_meta(dataset=facts, data_audit=audit)


def _table(journal: Reader, name: str) -> pl.LazyFrame:
    return pl.scan_parquet(io.BytesIO(journal.table(name) or b""))


def stored_dataset(journal: Reader) -> Dataset:
    facts = journal.meta("dataset")
    rows = pl.concat(_table(journal, f"interactions {n}") for n in range(facts.pop("parts"))).collect()
    facts["ready"] = facts["ready"] and ReadySplit(**facts["ready"])
    return Dataset(interactions=rows, catalogue=Catalogue(_table(journal, "catalogue")), **facts)


def stored_scenario(journal: Reader) -> Scenario:
    if (values := journal.meta("scenario")) is None:
        raise AgentCFError(f"{journal.folder}: this run has recorded nothing yet.")
    return Scenario.model_validate(values)


def stored_catalogue(journal: Reader) -> "ChainMap[str, Item]":
    """Items added to its first map are known to everything that holds it."""
    original: Any = Catalogue(_table(journal, "catalogue"))
    return ChainMap(journal.items(), original)


def stored_caller(journal: Reader, log: Journal, model: Model | None, settings: Mapping[str, Any]) -> Caller:
    """The run's own model. `settings` may change what is no part of its identity, such as the address."""
    scenario = load_scenario(stored_scenario(journal), settings)
    check_unchanged(journal, scenario, model)
    return Caller(lambda: model or open_model(scenario.model), scenario.model, log)


def stored_society(
    journal: Reader, caller: Caller, catalogue: Mapping[str, Item], before: int = LAST
) -> Society:
    prompts = Prompts(read_sources({}, journal.meta("prompts")))
    voice = Voice(catalogue, prompts, stored_scenario(journal).memory)
    return Society(Population(catalogue, journal.steps(0, before)), voice, caller)
