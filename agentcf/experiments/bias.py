"""Do agents, and the same model with no memory, lean towards the first option or the popular one?"""

import asyncio
from typing import Any

from pydantic import Field

from agentcf.agents.acts import Acts
from agentcf.errors import AgentCFError
from agentcf.experiments.findings import NOT_APPLICABLE, Findings, mean
from agentcf.experiments.lab import Lab
from agentcf.ranking.registry import entrant
from agentcf.seeding import keyed
from agentcf.settings import Settings

CHOOSERS = {"agents": "B", "llmrank": "llmrank"}


class Options(Settings):
    users: int = Field(default=200, ge=1)
    """How many users choose."""


async def run(lab: Lab, options: Options) -> Findings:
    acts, found = Acts(await lab.train()), Findings()
    pairs = _pairs(lab, options.users)
    rows, picks = [], {}
    for name, ranker in CHOOSERS.items():
        picks[name] = both = await _both_ways(lab, acts, ranker, pairs)
        whole = [(a, b) for a, b in both if a is not None and b is not None]
        first = (
            NOT_APPLICABLE
            if acts.by_likelihood
            else found.measure(f"{name}, first", (mean([a == 0, b == 0]) for a, b in whole))
        )
        popular = found.measure(f"{name}, popular", (mean([a == 0, b == 1]) for a, b in whole))
        rows.append([name, first, popular, len(both) - len(whole)])
    columns = ["Chooser", "Picks the first", "Picks the popular item", "Failed"]
    found.table("A popular and a rare item, shown both ways round (0.5 is no lean)", columns, rows)
    found.bars("Share of picks", found.measures, 0.5)
    if acts.by_likelihood:
        found.notes.append("Likelihood scoring sees no order, so it has no position bias by construction.")
    found.notes.append("People favour popular items too: a lean is a fault only if it exceeds theirs.")
    title = acts.society.voice.title
    for n, (user, popular_item, rare) in enumerate(pairs):
        turns: list[tuple[str, object]] = [("user", acts.persona(user).summary)]
        for name, both in picks.items():
            for shown, pick in zip(((popular_item, rare), (rare, popular_item)), both[n], strict=True):
                turns.append(
                    (
                        name,
                        None if pick is None else f"{' or '.join(map(title, shown))}? {title(shown[pick])}",
                    )
                )
        found.transcript(f"User {user}; the popular item is {title(popular_item)}", turns)
    found.extra["users"] = len(pairs)
    return found


def _pairs(lab: Lab, count: int) -> list[tuple[str, str, str]]:
    """For each user, unseen items from the most and the least adopted fifth."""
    population = lab.society.population
    items = sorted(lab.sample(population.items, None), key=lambda item: -len(population.item(item).meetings))
    fifth = max(1, len(items) // 5)
    pairs = []
    for user in lab.sample(population.users, count):
        popular, rare = (
            [i for i in part if i not in lab.split.owned[user]] for part in (items[:fifth], items[-fifth:])
        )
        if popular and rare:
            rng = keyed(lab.seed, "bias", user)
            pairs.append((user, rng.choice(popular), rng.choice(rare)))
    if not pairs:
        raise AgentCFError("Every user has met all the popular or all the rare items. Use more data.")
    return pairs


async def _both_ways(lab: Lab, acts: Acts, name: str, pairs: list[tuple[str, str, str]]) -> list[Any]:
    entered = entrant(name)
    ranker = entered.make()
    ranker.fit(lab.training(entered))

    async def choose(pair: tuple[str, str, str]) -> Any:
        shown = [ranker.show(item) for item in pair[1:]]
        persona = ranker.persona(ranker.society.population.user(pair[0]), shown)
        return await asyncio.gather(acts.picks(persona, shown), acts.picks(persona, shown[::-1]))

    return await lab.each(f"Choosing with {name}", pairs, choose)
