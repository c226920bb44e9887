"""Brings a stored population back to life. The data files are not needed."""

import io
from collections import ChainMap
from collections.abc import Mapping
from typing import Any

import polars as pl

from agentcf.agents.population import Population
from agentcf.agents.prompts import Prompts, built_in
from agentcf.agents.society import Society
from agentcf.agents.voice import Voice
from agentcf.data.catalogue import Catalogue
from agentcf.data.item import Item
from agentcf.errors import AgentCFError
from agentcf.llm.caller import Caller
from agentcf.scenario import Scenario
from agentcf.store.reader import LAST, Reader


def stored_scenario(journal: Reader) -> Scenario:
    if (values := journal.meta("scenario")) is None or journal.meta("data_audit") is None:
        raise AgentCFError(f"{journal.folder}: this run has recorded nothing yet.")
    return Scenario.model_validate(values)


def stored_catalogue(journal: Reader) -> "ChainMap[str, Item]":
    """Items added to its first map are known to everything that holds it."""
    original: Any = Catalogue(pl.scan_parquet(io.BytesIO(journal.table("catalogue") or b"")))
    return ChainMap(journal.items(), original)


def stored_society(
    journal: Reader, caller: Caller, catalogue: Mapping[str, Item], before: int = LAST
) -> Society:
    voice = Voice(catalogue, Prompts(built_in() | journal.meta("prompts")), stored_scenario(journal).memory)
    return Society(Population(catalogue, journal.steps(0, before)), voice, caller)
