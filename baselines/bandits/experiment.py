"""The experiment `bandits`: click rate, regret and cluster counts."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import Field

from agentcf.agents.acts import Acts
from agentcf.agents.embedding import unit
from agentcf.data import columns, tables
from agentcf.data.dataset import Dataset
from agentcf.data.load import load
from agentcf.data.options import DataOptions
from agentcf.errors import AgentCFError
from agentcf.evaluation.intervals import ratio_interval
from agentcf.experiments.findings import Findings
from agentcf.experiments.lab import Lab
from agentcf.ranking.training import Indexed
from agentcf.seeding import keyed
from agentcf.settings import Settings

from ..offline import best, in_words, models, sampled
from .worlds import POINTS, Play, World, play, replay, simulation

TUNING = 0.2
DIMENSIONS = 16
_CLICKS = ("click", "clicked", "reward", "payoff")
_CLICK = "click"
_GROUP, _LIKED = 10, 2


class Options(Settings):
    rounds: int = Field(default=50_000, ge=100, le=10**7)
    """The length of a simulation. The first fifth serves only for tuning."""
    items: int = Field(default=100, ge=2)
    """A simulation uses this many of the most adopted items."""
    candidates: int = Field(default=10, ge=2)
    """Items on offer in a round of a simulation."""
    features: Literal["one-hot", "embedded"] = "one-hot"
    """`embedded` describes items by their text, in 16 dimensions."""
    agents: int = Field(default=100, ge=1)
    """With `--from`: how many agents play the users."""
    uniform: bool = False
    """Vouch that a log of clicks with no propensities showed its items uniformly at random."""


def read(source: Any, data: DataOptions, options: Options) -> Dataset | None:
    """A log of impressions, which is known by its column of clicks. Other data is read as usual."""
    if isinstance(source, str | Path):
        path = Path(source)
        files = (
            sorted(path.glob("*.csv*"))
            if path.is_dir()
            else [path] * (".csv" in path.suffixes and path.exists())
        )
        found = [tables.read_table(f, lambda name: columns.is_known(name, _CLICKS)) for f in files]
    else:
        found = [source.lazy()] if isinstance(source, pl.DataFrame) else []
    for table in found:
        names = {columns.normal(name): name for name in table.collect_schema()}
        if clicks := [names[name] for name in _CLICKS if name in names]:
            _check_uniform(
                table, [name for key, name in names.items() if key.startswith("propensity")], options
            )
            traits = [name for key, name in names.items() if key.startswith("userfeature")]
            if traits and data.user is None and not names.keys() & set().union(*columns.NAMES["user"]):
                table = table.with_columns(user_id=pl.concat_str(traits, separator=" ", ignore_nulls=True))
            settings = data.model_copy(update={"rating": clicks[0]}).model_dump(exclude={"source", "items"})
            dataset = load(table, data.items, **settings)
            name = Path(source).name if isinstance(source, str | Path) else dataset.name
            return replace(dataset, name=name, liked=None, columns=dataset.columns | {_CLICK: clicks[0]})
    return None


def _check_uniform(table: pl.LazyFrame, propensities: list[str], options: Options) -> None:
    if propensities and table.select(pl.col(propensities[0]).drop_nulls().n_unique()).collect().item() > 1:
        raise AgentCFError(
            "The propensities in this log vary. Replay is unbiased only for a uniformly random log."
        )
    if not propensities and not options.uniform:
        raise AgentCFError(
            "This log has clicks but no propensities. "
            "Replay is unbiased only if items were shown uniformly at "
            "random; if they were, add --set options.uniform=true."
        )


async def run(lab: Lab, options: Options) -> Findings:
    entered, found = models(lab, "learn"), Findings()
    world = await _world(lab, options, found)
    if lab.rehearsal:
        return found
    features = _embedded(lab, world.items) if options.features == "embedded" else None
    cut = int(TUNING * len(world.events))
    plays: dict[str, Play] = {}
    rankers: dict[str, Any] = {}

    def merit(policy: Any) -> float:
        return float(np.mean(play(policy, world, world.events[:cut], features, lab.seed).payoffs or [0]))

    with lab.progress.task("Playing", len(entered)) as advance:
        for e in entered:
            parameters = best(lab, e, merit)
            plays[e.name] = played = play(e.make(**parameters), world, world.events[cut:], features, lab.seed)
            if not played.payoffs:
                raise AgentCFError(
                    f"{e.name} never chose the logged item. The log is too short for its catalogue."
                )
            _, users = np.unique(played.users, return_inverse=True)
            rate = ratio_interval(np.bincount(users, played.payoffs), np.bincount(users))
            rankers[e.name] = {"click_rate": rate, "failed": 0, "parameters": parameters}
            advance(1)
    found.extra = {"users": world.users, "rankers": rankers}
    _report(world, cut, plays, found)
    return found


async def _world(lab: Lab, options: Options, found: Findings) -> World:
    rows = lab.dataset.interactions
    if _CLICK in lab.dataset.columns:
        found.notes.append("Replay: a round counts only when the policy picks the item that was shown.")
        rows = rows.drop_nulls("rating")
        return replay(
            Indexed(rows.sort("time", maintain_order=True) if lab.dataset.has_times else rows), lab.seed
        )
    if lab.scenario.from_run:
        likes, items = await _agents_likes(lab, options)
        found.notes.append(
            f"A simulation: each agent likes the {_LIKED} that it ranks first of every {_GROUP} items."
        )
    else:
        pairs = sampled(lab, rows.filter(lab.dataset.is_liked))
        likes = dict(pairs.group_by("user").agg("item").rows())
        items = [item for item, _ in Counter(pairs["item"]).most_common(options.items)]
        found.notes.append(
            "A simulation from the log, not a measured click rate: one adopted item among others."
        )
    return simulation(likes, items, options.rounds, options.candidates, lab.seed)


async def _agents_likes(lab: Lab, options: Options) -> tuple[dict[str, list[str]], list[str]]:
    acts = Acts(await lab.train())
    population = acts.society.population
    items = sorted(population.items, key=lambda item: (-len(population.item(item).meetings), item))[
        : options.items
    ]
    jobs = []
    for user in lab.sample(population.users, options.agents):
        order = keyed(lab.seed, "offered", user).sample(items, len(items))
        jobs += [(user, order[n : n + _GROUP]) for n in range(0, len(order) - _LIKED, _GROUP)]
    ranked = await lab.each("Asking agents", jobs, lambda job: acts.ranks(acts.persona(job[0]), job[1]))
    # A user with a failed ranking is left out: its unranked items would pass for disliked.
    failed = {user for (user, _), scores in zip(jobs, ranked, strict=True) if scores is None}
    likes: dict[str, list[str]] = {}
    for (user, group), scores in zip(jobs, ranked, strict=True):
        if scores and user not in failed:
            likes.setdefault(user, []).extend(group[n] for n in np.argsort(scores)[-_LIKED:])
    return likes, items


def _embedded(lab: Lab, items: list[str]) -> Any:
    texts = [lab.dataset.catalogue[item].text for item in items]
    if not any(texts):
        raise AgentCFError("options.features=embedded needs item text. Give a table with --items FILE.")
    vectors = lab.embedder(texts)
    left, strengths, _ = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    # The constant lets a model learn how often a user clicks at all.
    return unit(
        np.column_stack([unit((left * strengths)[:, : DIMENSIONS - 1]), np.full(len(items), 0.5)])
    ).astype(np.float64)


def _report(world: World, cut: int, plays: dict[str, Play], found: Findings) -> None:
    events = world.events[cut:]
    by_chance = float(np.mean([e.payoff if world.replayed else 1 / len(e.candidates) for e in events]))
    rows, rates, regrets = [], {}, {}
    for name, played in plays.items():
        clicks, scored = np.cumsum(played.payoffs), found.extra["rankers"][name]
        marks = np.unique(np.linspace(0, len(clicks), POINTS + 1, dtype=int)[1:].clip(1))
        rates[name] = [(n, clicks[n - 1] / n) for n in marks]
        regrets[name] = [(n, (1 - rate) / (1 - by_chance)) for n, rate in rates[name] if not world.replayed]
        regret = float(regrets[name][-1][1]) if regrets[name] else None
        _, users, items = played.clusters[-1]
        rows.append(
            [
                name,
                scored["click_rate"],
                regret,
                len(clicks),
                f"{users:.3g} / {items}",
                in_words(scored["parameters"]),
            ]
        )
    rows.append(["(random)", by_chance, None if world.replayed else 1.0, None, None, None])
    heads = ["Policy", "Click rate", "Regret / random's", "Rounds", "User / item clusters", "Chosen"]
    found.table(f"{world.users:,} users and {len(world.items):,} items, from a cold start", heads, rows)
    found.lines("Click rate so far", "Rounds", rates)
    found.lines("Regret, as a share of random play's", "Rounds", regrets)
    for column, kind in ((1, "User"), (2, "Item")):
        counts = {name: [(row[0], row[column]) for row in played.clusters] for name, played in plays.items()}
        found.lines(
            f"{kind} clusters", "Rounds", {n: c for n, c in counts.items() if len({y for _, y in c}) > 1}
        )
    if world.replayed:
        most = max(sum(played.payoffs) for played in plays.values())
        found.notes.append("A replay cannot show regret, because the payoffs of other items are unknown.")
        if most < 30:
            found.notes.append(f"No policy kept more than {most:g} clicks, far too few to tell them apart.")
