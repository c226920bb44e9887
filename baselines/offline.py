"""What the experiments on random splits share."""

from collections.abc import Callable
from typing import Any

import polars as pl

from agentcf.errors import AgentCFError
from agentcf.experiments.contest import entrants, search_of
from agentcf.experiments.lab import Lab
from agentcf.ranking.registry import Entrant


def models(lab: Lab, method: str) -> list[Entrant]:
    found = entrants(lab, lab.scenario.rankers, method)
    for entered in found:
        if entered.has_agents:
            raise AgentCFError(f"{entered.name} uses a language model. Score it with the scenario compare.")
    return found


def sampled(lab: Lab, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows of `data.users` users, with each pair once, in an order that does not depend on the file's."""
    users = lab.sample(rows["user"].unique(), lab.scenario.data.users)
    order = [column for column in ("user", "item", "time", "rating") if column in rows.columns]
    kept = rows.filter(pl.col("user").is_in(users)).select(order).sort(order)
    return kept.unique(["user", "item"], keep="last", maintain_order=True)


def best(lab: Lab, entered: Entrant, merit: Callable[[Any], float]) -> dict[str, Any]:
    """The parameters whose model has the highest merit."""
    search = search_of(lab, entered.name, entered.make)
    return search[0] if len(search) == 1 else max(search, key=lambda tried: merit(entered.make(**tried)))


def in_words(parameters: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in parameters.items()) or "defaults"
