"""Item to item: can an item with no adopters borrow a memory from trained items like it?"""

import asyncio
from collections.abc import Collection
from typing import Literal

import numpy as np
from pydantic import Field

from agentcf.agents.acts import Acts
from agentcf.agents.population import Population
from agentcf.data import candidates
from agentcf.data.split import Case
from agentcf.errors import AgentCFError
from agentcf.evaluation.intervals import around, resampled_means
from agentcf.evaluation.metrics import metrics, place
from agentcf.experiments.findings import Findings, gaps
from agentcf.experiments.lab import Lab
from agentcf.learning.warming import Warmed, Warmer
from agentcf.seeding import keyed
from agentcf.settings import Settings

LEFT_OUT = 0.2
"""The most of the trained items that a population can lose and still be the same population."""
CONDITIONS = {
    "identity only": ("identity", "trained"),
    "distinct neighbours": ("distinct", "trained"),
    "similar neighbours": ("similar", "trained"),
    "trained memory": ("trained", "trained"),
    "all ten identity only": ("identity", "identity"),
    "all ten warmed": ("similar", "similar"),
}
"""How the target is shown, and how the other items are."""


class Options(Settings):
    users: int = Field(default=200, ge=1)
    """How many users rank a cold item."""
    cold: Literal["stripped", "left-out"] = "stripped"
    """`stripped` wipes a trained item's memory, as the paper does. `left-out` trains without the items."""


async def run(lab: Lab, options: Options) -> Findings:
    trained = Acts(await lab.train())
    targets = _targets(lab, options)
    cold = frozenset(targets.values() if options.cold == "left-out" else ())
    acts = Acts(await lab.fork(without=cold).train()) if cold else trained
    cases = _cases(lab, acts.society.population, targets)
    voice, warmer = acts.society.voice, Warmer(acts.society, lab.embedder, cold)
    jobs = [(item, "similar") for item in sorted({item for case in cases for item in case.items})]
    jobs += [(item, "distinct") for item in sorted(set(targets.values()))]
    lab.embedder([voice.catalogue[item].text for item, _ in jobs])
    written = await lab.each(
        "Warming items", jobs, lambda job: warmer.warm(voice.catalogue[job[0]], job[1] == "distinct")
    )
    warmed: dict[tuple[str, str], Warmed | None] = dict(zip(jobs, written, strict=True))

    async def ranked(case: Case, of_target: str, of_others: str) -> float | None:
        speaker = trained if of_target == "trained" else acts

        def show(item: str, how: str) -> str | None:
            if how in ("trained", "identity"):
                return speaker.shown(item) if how == "trained" else voice.identity(item)
            return f"{voice.identity(item)} {memory.text}" if (memory := warmed[item, how]) else None

        shown = [text for i in case.items if (text := show(i, of_target if i == case.target else of_others))]
        scores = (
            await speaker.ranks(speaker.persona(case.user), case.items, shown)
            if len(shown) == len(case.items)
            else None
        )
        target = case.items.index(case.target)
        return float(metrics([place(scores, target, len(shown))])["ndcg@10"][0]) if scores else None

    async def every(case: Case) -> list[float | None]:
        return await asyncio.gather(*(ranked(case, *how) for how in CONDITIONS.values()))

    rows = await lab.each("Ranking cold items", cases, every)
    size = len(cases[0].items)
    chance = float(metrics([(0, size)])["ndcg@10"][0])
    found = _report(dict(zip(CONDITIONS, map(list, zip(*rows, strict=True)), strict=True)), chance)
    if not cold:
        found.notes.append("Stripped items leave traces in other agents; options.cold=left-out removes them.")
    if acts.by_likelihood:
        found.notes.append(
            "Under likelihood scoring any memory lifts an item over a bare identity, so that mean lift is "
            "taken out. The distinct neighbours and the two all-ten rows are further controls."
        )
    for item in dict.fromkeys(targets.values()):
        turns: list[tuple[str, object]] = [("identity", voice.identity(item))]
        for how in ("similar", "distinct"):
            memory = warmed[item, how]
            turns.append((f"{how} neighbours", memory and "; ".join(map(voice.title, memory.neighbours))))
            turns.append(("warmed memory", memory and memory.text))
        found.transcript(voice.title(item), [*turns, ("trained memory", trained.shown(item))])
    found.extra["users"] = len(cases)
    return found


def _targets(lab: Lab, options: Options) -> dict[str, str]:
    """Users whose test item has a trained memory to compare with."""
    population, held_out = lab.society.population, lab.split.targets("test")
    users = lab.sample((user for user, item in held_out.items() if population.item(item).summary()), None)
    if options.cold == "left-out":
        items = dict.fromkeys(held_out[user] for user in users)
        kept = set(list(items)[: max(1, int(LEFT_OUT * len(population.items)))])
        users = [user for user in users if held_out[user] in kept]
    if not users:
        raise AgentCFError("No test item was trained. Use more users, or --set data.sampling=dense.")
    return {user: held_out[user] for user in users[: options.users]}


def _cases(lab: Lab, population: Population, targets: dict[str, str]) -> list[Case]:
    """The other items are all trained, and match the target's popularity."""
    known = lab.society.population
    pool = {item for item, agent in population.items.items() if agent.summary()}
    ordered = lab.sample(pool | set(targets.values()), None)
    draw = candidates.popularity_matched(sorted(ordered, key=lambda item: len(known.item(item).meetings)))
    cold: Collection[str] = frozenset(targets.values()) - pool
    cases = []
    for user, target in targets.items():
        rng = keyed(lab.seed, "cold candidates", user)
        items = [target, *draw(target, lab.split.owned[user].union(cold), lab.split.options.size - 1, rng)]
        cases.append(Case(user, target, tuple(rng.sample(items, len(items)))))
    return cases


def _report(scores: dict[str, list[float | None]], chance: float) -> Findings:
    found = Findings()
    failed = {name: values.count(None) for name, values in scores.items()}
    filled = {name: [chance if v is None else v for v in values] for name, values in scores.items()}
    means = {name: found.measure(name, values) for name, values in filled.items()}
    found.table(
        "NDCG@10 of the cold item",
        ["Shown with", "NDCG@10", "Failed"],
        [[n, means[n], failed[n]] for n in means],
    )
    found.bars("NDCG@10 of the cold item", means, chance)
    pairs = {
        "gap": ("trained memory", "identity only"),
        "warming": ("similar neighbours", "identity only"),
        "similarity": ("similar neighbours", "distinct neighbours"),
        "all warmed": ("all ten warmed", "all ten identity only"),
    }
    rows = [
        [f"{a} less {b}", found.measure(name, gaps(filled[a], filled[b]))] for name, (a, b) in pairs.items()
    ]
    if (gap := found.measures["gap"]) and gap["low"] > 0:
        columns = np.array(
            [gaps(*map(filled.__getitem__, pairs[name])) for name in ("warming", "gap")], float
        ).T
        resampled = resampled_means(columns)
        share = resampled[:, 0] / np.maximum(resampled[:, 1], 1e-9)
        found.measures["recovered"] = around(columns[:, 0].mean() / columns[:, 1].mean(), share)
        rows.append(["share of the gap that warming recovers", found.measures["recovered"]])
    else:
        found.notes.append(
            "Trained memories are not clearly above identity alone, so there is no gap to recover."
        )
    found.table("Paired differences", ["Contrast", "Difference"], rows)
    return found
