"""Adopters write an item's advertisement together. Does it beat one agent's draft, or the plain text?"""

import asyncio
from dataclasses import dataclass

from pydantic import Field

from agentcf.agents.acts import Acts
from agentcf.errors import AgentCFError
from agentcf.experiments.findings import Findings, gaps, mean
from agentcf.experiments.lab import Lab
from agentcf.seeding import keyed
from agentcf.settings import Settings

VERSIONS = ("team", "single", "plain")
MEASURES = ("picked", "picked, masked", "would buy")


class Options(Settings):
    items: int = Field(default=20, ge=1)
    """How many items are advertised."""
    writers: int = Field(default=3, ge=2, le=10)
    """Adopters in a team."""
    judges: int = Field(default=10, ge=1)
    """Agents who see each item's versions. None has met the item."""
    words: int = Field(default=35, ge=5)
    """The longest advertisement."""


@dataclass(frozen=True)
class Campaign:
    texts: dict[str, str]
    turns: list[tuple[str, object]]


async def run(lab: Lab, options: Options) -> Findings:
    acts = Acts(await lab.train())
    population = acts.society.population
    items = lab.sample(
        (i for i, a in population.items.items() if len(a.meetings) >= options.writers), options.items
    )
    if not items:
        raise AgentCFError(
            f"No item has {options.writers} adopters. Use more users, or --set data.sampling=dense."
        )
    written = await lab.each("Writing advertisements", items, lambda item: _write(acts, item, options))
    campaigns = {item: campaign for item, campaign in zip(items, written, strict=True) if campaign}

    async def judged(item: str) -> dict[tuple[str, str], float | None]:
        strangers = [user for user in sorted(population.users) if item not in lab.split.owned[user]]
        judges = keyed(lab.seed, "judges", item).sample(strangers, min(options.judges, len(strangers)))
        views = await asyncio.gather(
            *(_judge(acts, lab.seed, user, item, campaigns[item]) for user in judges)
        )
        return {(m, v): mean(view[m, v] for view in views) for m in MEASURES for v in VERSIONS}

    shares = await lab.each("Judging advertisements", list(campaigns), judged)
    found = Findings()
    values = {(m, v): [share[m, v] for share in shares] for m in MEASURES for v in VERSIONS}
    rows = [[v, *(found.measure(f"{v}, {m}", values[m, v]) for m in MEASURES)] for v in VERSIONS]
    for other in VERSIONS[1:]:
        name = f"team less {other}"
        rows.append(
            [
                name,
                *(found.measure(f"{name}, {m}", gaps(values[m, "team"], values[m, other])) for m in MEASURES),
            ]
        )
    columns = ["Version", "Share of picks", "Titles masked", "Would buy (0 to 1)"]
    found.table(f"Advertisements for {len(campaigns)} items (intervals over items)", columns, rows)
    found.bars("Share of picks", {v: found.measures[f"{v}, picked"] for v in VERSIONS}, 1 / len(VERSIONS))
    if failed := len(items) - len(campaigns):
        found.notes.append(f"{failed} items are left out, because a step of the writing got no usable reply.")
    if acts.by_likelihood:
        found.notes.append(
            "A pick by likelihood favours text that sounds like the judge. Buying is asked directly."
        )
    for item, campaign in campaigns.items():
        found.transcript(acts.society.voice.title(item), campaign.turns)
    return found


async def _write(acts: Acts, item: str, options: Options) -> Campaign | None:
    """Each writer drafts, the others criticise the first draft, and its author revises it."""
    voice, words = acts.society.voice, options.words
    writers, plain = acts.society.population.item(item).partners(options.writers), voice.identity(item)
    opening = voice.saying("advert_opening", voice.title(item))
    drafts = await asyncio.gather(
        *(acts.says("ad_draft", user, words, opening, item=plain) for user in writers)
    )
    if not all(drafts):
        return None
    objection = voice.saying("critique_opening")
    critiques = await asyncio.gather(
        *(
            acts.says("ad_critique", user, words, objection, item=plain, draft=drafts[0])
            for user in writers[1:]
        )
    )
    if not all(critiques):
        return None
    final = await acts.says(
        "ad_revise", writers[0], words, opening, item=plain, drafts=drafts, critiques=critiques
    )
    if final is None:
        return None
    turns: list[tuple[str, object]] = [("plain", plain)]
    turns += [(f"user {user} drafts", text) for user, text in zip(writers, drafts, strict=True)]
    turns += [(f"user {user} criticises", text) for user, text in zip(writers[1:], critiques, strict=True)]
    texts = {"team": final, "single": str(drafts[0]), "plain": plain}
    return Campaign(texts, [*turns, (f"user {writers[0]} revises", final)])


async def _judge(
    acts: Acts, seed: int, user: str, item: str, campaign: Campaign
) -> dict[tuple[str, str], float | None]:
    order = keyed(seed, "versions", user, item).sample(VERSIONS, len(VERSIONS))
    texts = [campaign.texts[version] for version in order]
    view: dict[tuple[str, str], float | None] = {}
    for measure, shown in zip(MEASURES, (texts, [acts.masked(text, item) for text in texts]), strict=False):
        pick = await acts.picks(acts.persona(user), shown)
        for version, text in zip(order, shown, strict=True):
            # Versions with the same words share the pick.
            view[measure, version] = (
                None if pick is None else (text == shown[pick]) / shown.count(shown[pick])
            )
    buying = await asyncio.gather(*(acts.buys(user, text) for text in texts))
    return view | {("would buy", version): value for version, value in zip(order, buying, strict=True)}
