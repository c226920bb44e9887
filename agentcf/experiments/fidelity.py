"""Do agents behave like their people, on items and ratings that they never saw?"""

import asyncio
import inspect
from collections.abc import Sequence
from math import comb
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field

from agentcf.agents.acts import Acts
from agentcf.data.split import Case
from agentcf.errors import AgentCFError
from agentcf.evaluation.metrics import Place, place
from agentcf.experiments.findings import Findings, mean
from agentcf.experiments.lab import Lab
from agentcf.ranking.registry import entrant
from agentcf.settings import Settings

RATIOS = (1, 3, 9)
RANKERS = {"agents, ranking": "B", "history": "history", "pop": "pop"}
ALONE = "agents, each item alone"


class Options(Settings):
    users: int = Field(default=100, ge=1)
    """How many users are tested."""
    ratings: int = Field(default=3, ge=1)
    """The most held-out ratings asked of a user."""


async def run(lab: Lab, options: Options) -> Findings:
    if lab.split.options.candidates == "catalogue" or lab.split.options.size <= max(RATIOS):
        raise AgentCFError(
            f"fidelity needs candidate sets of at least {max(RATIOS) + 1} items, drawn by sampling."
        )
    acts, found = Acts(await lab.train()), Findings()
    first = {case.user: case for case in reversed(lab.split.cases("test"))}
    cases = [first[user] for user in lab.sample(first, options.users)]
    await _recognition(lab, acts, cases, found)
    if lab.dataset.has_ratings:
        await _rating(lab, acts, [case.user for case in cases], options.ratings, found)
    found.extra["users"] = len(cases)
    return found


def recognised(where: Place, others: int, ratio: int) -> float:
    """The chance that the target comes first among itself and `ratio` of the others, drawn at random."""
    above, tied = where
    return sum(comb(others - rank, ratio) for rank in range(above, above + tied)) / tied / comb(others, ratio)


async def _recognition(lab: Lab, acts: Acts, cases: Sequence[Case], found: Findings) -> None:
    async def alone(case: Case) -> Any:
        scores = await asyncio.gather(*(acts.buys(case.user, acts.shown(item)) for item in case.items))
        return None if None in scores else scores

    scores = {ALONE: await lab.each("Judging items alone", cases, alone)}
    for label, name in RANKERS.items():
        entered = entrant(name)
        ranker = entered.make()
        ranker.fit(lab.training(entered))

        async def ranked(case: Case, ranker: Any = ranker) -> Any:
            result = ranker.score(case.user, case.items)
            return await result if inspect.isawaitable(result) else result

        scores[label] = await lab.each(f"Ranking with {name}", cases, ranked)
    size = len(cases[0].items)
    rows: list[list[Any]] = []
    for label, each in scores.items():
        places = [place(s, case.items.index(case.target), size) for s, case in zip(each, cases, strict=True)]
        cells = [
            found.measure(f"{label}, 1:{r}", (recognised(p, size - 1, r) for p in places)) for r in RATIOS
        ]
        rows.append([label, *cells, sum(s is None for s in each)])
    found.bars("Own item picked from two", {row[0]: row[1] for row in rows}, 0.5)
    rows.append(["(chance)", *(1 / (1 + ratio) for ratio in RATIOS), None])
    found.table(
        "The user's own held-out item comes first", ["Judge", *(f"1:{r}" for r in RATIOS), "Failed"], rows
    )
    title = acts.society.voice.title
    for case, ranking in list(zip(cases, scores["agents, ranking"], strict=True))[:6]:
        order = ranking and "; ".join(title(case.items[n]) for n in np.argsort(ranking)[::-1])
        turns = [
            ("agent", acts.persona(case.user).summary),
            ("ranks", order),
            ("person chose", title(case.target)),
        ]
        found.transcript(f"User {case.user}", turns)


async def _rating(lab: Lab, acts: Acts, users: list[str], count: int, found: Findings) -> None:
    known = lab.split.log("test").drop_nulls("rating")
    rows = lab.dataset.interactions.filter(pl.col("user").is_in(users)).drop_nulls("rating")
    unseen = rows.join(known, on=["user", "item"], how="anti", maintain_order="left")
    order = [column for column in ("user", "time") if column in unseen.columns]
    held = unseen.sort(order, maintain_order=True).group_by("user", maintain_order=True).head(count)
    if held.is_empty() or known.is_empty():
        return
    pairs, real = held.select("user", "item").rows(), held["rating"].to_numpy()
    low, high = known["rating"].to_numpy().min(), known["rating"].to_numpy().max()
    asked = await lab.each("Rating", pairs, lambda pair: acts.rates(pair[0], acts.shown(pair[1])))
    entered = entrant("bias:full")
    model = entered.make()
    model.fit(lab.training(entered))
    overall = float(known["rating"].to_numpy().mean())
    own = dict(known.group_by("user").agg(pl.col("rating").mean()).rows())
    guesses = {
        "agents": [None if value is None else low + value * (high - low) for value in asked],
        "mean of all ratings": [overall] * len(pairs),
        "the user's mean": [own.get(user, overall) for user, _ in pairs],
        "bias": model.predict(held["user"].to_list(), held["item"].to_list()).tolist(),
    }
    table = []
    for name, values in guesses.items():
        errors: dict[str, list[float | None]] = {}
        for (user, _), guess, rating in zip(pairs, values, real, strict=True):
            errors.setdefault(user, []).append(None if guess is None else abs(guess - rating))
        table.append([name, found.measure(f"{name}, error", map(mean, errors.values())), values.count(None)])
    found.table(f"Error on {len(pairs)} held-out ratings", ["Rater", "Mean absolute error", "Failed"], table)
    if lab.split.options.by == "last":
        found.notes.append(
            "Leave-last-out holds out a liked item for every user, so these ratings lean high."
        )
