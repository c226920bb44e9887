"""Takes away one part of the method at a time, and follows what reflection does step by step."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from pydantic import Field

from agentcf.agents.acts import Acts
from agentcf.agents.voice import Persona, Voice
from agentcf.evaluation.scoring import chance
from agentcf.experiments.contest import METRIC, contest
from agentcf.experiments.findings import Findings, gaps, mean
from agentcf.experiments.lab import Lab
from agentcf.learning.altered import edited
from agentcf.learning.recipe import Recipe
from agentcf.ranking.registry import entrant
from agentcf.settings import Settings
from agentcf.store.records import Entry, Step

WHOLE = "whole method"
MOMENTS = ("in training", "summary before", "summary after")


class Options(Settings):
    ranker: str = "B"
    """The ranker that scores each population."""
    curve_users: int = Field(default=100, ge=1)
    """How many users' steps are asked again for the learning curve."""


async def run(lab: Lab, options: Options) -> Findings:
    entered, found = entrant(options.ranker, lab.own_rankers), Findings()
    labs = {WHOLE: lab} | {
        name: lab.fork(recipe=change) for name, change in _variants(lab.society.voice).items()
    }
    scores = {}
    for name, each in labs.items():
        lab.progress.note(f"Population: {name}")
        scores[name] = (await contest(each, [entered]))[entered.name].scored
    rows = []
    for name, scored in scores.items():
        values = scored.values[METRIC]
        loss = (
            None if name == WHOLE else found.measure(f"{name}, change", values - scores[WHOLE].values[METRIC])
        )
        rows.append([name, found.measure(name, values), loss, scored.failed])
    found.table(f"NDCG@10 of {entered.name}", ["Population", "NDCG@10", "Paired change", "Failed"], rows)
    by_chance = float(chance(lab.split.cases("test")).values[METRIC].mean())
    found.bars(f"NDCG@10 of {entered.name}", {name: found.measures[name] for name in scores}, by_chance)
    await _curve(lab, options.curve_users, found)
    for user in lab.sample(lab.society.population.users, 4):
        voice = lab.society.voice
        turns = [(name, voice.user(Acts(each.society).persona(user))) for name, each in labs.items()]
        found.transcript(f"User {user}", turns)
    return found


def _variants(voice: Voice) -> dict[str, Callable[[Recipe], Recipe]]:
    def without_users(step: Step) -> None:
        """A user is only the list of what it chose."""
        step.entries[:] = [entry for entry in step.entries if entry.kind == "item"]
        if step.user is not None:
            fact = voice.say("user_note", voice.title(step.item), "", "")
            step.entries.append(Entry("user", step.user, step.number, "note", fact, step.item))

    def without_items(step: Step) -> None:
        step.entries[:] = [entry for entry in step.entries if entry.kind == "user"]

    return {
        "no autonomous interaction": lambda recipe: replace(recipe, chooses=False),
        "no user agents": edited(without_users),
        "no item agents": edited(without_items),
    }


async def _curve(lab: Lab, count: int, found: Findings) -> None:
    """Each pair is asked again from the summary alone: the note that a step adds would name the answer."""
    acts = Acts(await lab.train())
    population, voice = acts.society.population, acts.society.voice

    async def again(step: Step, before: int) -> float | None:
        summary = population.user(str(step.user)).summary(before)
        order = step.choices[0].shown
        shown = [voice.item(population.item(item), step.number) for item in order]
        pick = await acts.picks(Persona(summary.text) if summary else voice.blank, shown)
        return None if pick is None else float(order[pick] == step.item)

    async def moments(number: int) -> list[float | None]:
        step = next(lab.journal.steps(number, number + 1))
        if not step.choices:
            return [None] * len(MOMENTS)
        asked = await asyncio.gather(again(step, number), again(step, number + 1))
        return [float(step.choices[0].chosen == step.item), *asked]

    async def of_user(user: str) -> list[list[float | None]]:
        return await asyncio.gather(*(moments(number) for number, _ in population.user(user).meetings))

    users = await lab.each("Learning curve", lab.sample(population.users, count), of_user)
    rows, series = [], {name: list[tuple[float, float]]() for name in MOMENTS}
    for nth in range(max(map(len, users))):
        reached = [steps[nth] for steps in users if len(steps) > nth]
        cells = [
            found.measure(f"step {nth + 1}, {name}", (s[m] for s in reached))
            for m, name in enumerate(MOMENTS)
        ]
        rows.append([nth + 1, len(reached), *cells])
        for name, cell in zip(MOMENTS, cells, strict=True):
            series[name] += [(nth + 1, cell["mean"])] if cell else []
    found.table(
        "Right choices at each step of a user", ["Step", "Users", *map(str.capitalize, MOMENTS)], rows
    )
    found.lines("Right choices", "Step of a user", series)
    before, after = ([mean(step[m] for step in steps) for steps in users] for m in (1, 2))
    if gain := found.measure("reflection", gaps(after, before)):
        found.notes.append(
            f"Reflection changes the share of right choices on the same pair by {gain['mean']:+.3f} "
            f"({gain['low']:.3f}, {gain['high']:.3f}). The summary has seen the answer, so this is fit, "
            "not prediction."
        )
