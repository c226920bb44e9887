"""Runs a fitted ranker over cases."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from agentcf.data.split import Case
from agentcf.errors import AgentCFError
from agentcf.evaluation.metrics import Floats, Place, by_user, metrics, place
from agentcf.learning.scheduler import run_all
from agentcf.ranking.protocol import Ranker


@dataclass(frozen=True)
class Scored:
    users: list[str]
    values: dict[str, Floats]
    """For each metric, one value a user."""
    failed: int


async def score(
    ranker: Ranker,
    cases: Sequence[Case],
    concurrency: int = 1,
    advance: Callable[[int], None] = lambda _: None,
) -> Scored:
    failed = 0

    async def one(case: Case) -> Place:
        nonlocal failed
        items = tuple(case.items)
        scores: Any = ranker.score(case.user, items)
        scores = await scores if inspect.isawaitable(scores) else scores
        if scores is None:
            failed += 1
        elif np.asarray(scores).shape != (len(items),) or not np.isfinite(scores).all():
            raise AgentCFError(f"{type(ranker).__name__}.score must return one finite number for each item.")
        advance(1)
        return place(scores, items.index(case.target), len(items))

    if inspect.iscoroutinefunction(ranker.score):
        places = await run_all(cases, one, concurrency)
    else:
        places = [await one(case) for case in cases]
    return summed(cases, places, failed)


def summed(cases: Sequence[Case], places: Sequence[Place], failed: int = 0) -> Scored:
    users = [case.user for case in cases]
    return Scored(
        sorted(set(users)), {name: by_user(users, v) for name, v in metrics(places).items()}, failed
    )


def chance(cases: Sequence[Case]) -> Scored:
    return summed(cases, [(0, len(case.items)) for case in cases])
