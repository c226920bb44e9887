"""User to user: does reading other agents' reviews change a decision to buy?"""

import asyncio
from dataclasses import dataclass

import polars as pl
from pydantic import Field

from agentcf.agents.acts import Acts
from agentcf.errors import AgentCFError
from agentcf.experiments.findings import Findings, gaps, mean
from agentcf.experiments.lab import Lab
from agentcf.ranking.registry import entrant
from agentcf.ranking.vectors import Fast
from agentcf.seeding import keyed
from agentcf.settings import Settings
from agentcf.text import clean, clip_words

SENTIMENTS = ("favourable", "unfavourable")
KINSHIPS = ("similar", "dissimilar")
Reviewers = dict[str, dict[str, dict[str, str | None]]]
"""By item and sentiment: each reviewer, with its real review if it wrote one."""


class Options(Settings):
    readers: int = Field(default=100, ge=1)
    """How many agents read reviews."""
    words: int = Field(default=30, ge=5)
    """The longest review."""
    real_text: bool = True
    """Use a person's own review where the data has it."""


@dataclass(frozen=True)
class Trial:
    reader: str
    item: str
    reviewers: dict[tuple[str, str], str]
    """By sentiment and kinship."""


async def run(lab: Lab, options: Options) -> Findings:
    acts, found = Acts(await lab.train()), Findings()
    reviewers = _reviewers(lab, found)
    trials = _trials(lab, reviewers, options.readers)
    voice = acts.society.voice

    async def review(item: str, sentiment: str, user: str) -> str | None:
        text = clip_words(clean(reviewers[item][sentiment][user] or ""), options.words)
        liked = sentiment == "favourable"
        if not (text and options.real_text):
            opening = voice.saying("review_opening", liked)
            text = (
                await acts.says(
                    "review", user, options.words, opening, item=voice.identity(item), liked=liked
                )
                or ""
            )
        return voice.saying("signed", acts.persona(user).summary, text) if text else None

    async def decide(trial: Trial) -> tuple[dict[str, float | None], dict[str, str | None]]:
        written = await asyncio.gather(*(review(trial.item, s, u) for (s, _), u in trial.reviewers.items()))
        texts = {f"{s}, {k}": text for (s, k), text in zip(trial.reviewers, written, strict=True)}
        texts["neutral review"] = voice.saying("neutral_review", voice.title(trial.item))
        offer = voice.identity(trial.item)
        hidden = acts.masked(offer, trial.item)
        asked = {
            "before": acts.buys(trial.reader, offer),
            "before, masked": acts.buys(trial.reader, hidden),
            "nothing to read": acts.buys(trial.reader, offer, []),
        }
        for name, text in texts.items():
            if text:
                asked[name] = acts.buys(trial.reader, offer, [text])
                asked[f"{name}, masked"] = acts.buys(trial.reader, hidden, [acts.masked(text, trial.item)])
        return dict(zip(asked, await asyncio.gather(*asked.values()), strict=True)), texts

    outcomes = await lab.each("Reading reviews", trials, decide)
    _report([decisions for decisions, _ in outcomes], found)
    for trial, (decisions, texts) in zip(trials, outcomes, strict=True):
        turns = [("reader", acts.persona(trial.reader).summary), ("would buy", decisions["before"])]
        for name, text in texts.items():
            turns += [(name, text), ("would buy", decisions.get(name))]
        found.transcript(f"User {trial.reader} and {voice.title(trial.item)}", turns)
    found.extra["users"] = len(trials)
    return found


def _reviewers(lab: Lab, found: Findings) -> Reviewers:
    rows = lab.split.log("test").filter(pl.col("user").is_in(list(lab.society.population.users)))
    rated = not rows["liked"].all()
    if not rated:
        found.notes.append("The data has no unfavourable ratings, so adopters were told which way to write.")
    text = pl.col("review") if "review" in rows.columns and rated else pl.lit(None).alias("review")
    reviewers: Reviewers = {}
    for item, user, liked, review in rows.select("item", "user", "liked", text).iter_rows():
        sides = reviewers.setdefault(item, {sentiment: {} for sentiment in SENTIMENTS})
        for sentiment in [SENTIMENTS[not liked]] if rated else SENTIMENTS:
            sides[sentiment][user] = review
    return reviewers


def _trials(lab: Lab, reviewers: Reviewers, count: int) -> list[Trial]:
    """Each reader meets one unseen item, reviewed both ways by the agents most and least like the reader."""
    items = sorted(item for item, sides in reviewers.items() if min(map(len, sides.values())) >= 2)
    tastes = Fast()
    tastes.fit(lab.training(entrant("fast")))
    trials = []
    for reader in lab.sample(lab.society.population.users, count):
        if unseen := [item for item in items if item not in lab.split.owned[reader]]:
            item = keyed(lab.seed, "reviewed", reader).choice(unseen)
            chosen: dict[tuple[str, str], str] = {}
            for sentiment, users in reviewers[item].items():
                ranked = sorted((float(tastes.taste(user) @ tastes.taste(reader)), user) for user in users)
                chosen |= {(sentiment, "similar"): ranked[-1][1], (sentiment, "dissimilar"): ranked[0][1]}
            trials.append(Trial(reader, item, chosen))
    if not trials:
        raise AgentCFError(
            "No item has two favourable and two unfavourable reviewers among these users. "
            "Use more users, or --set data.sampling=dense."
        )
    return trials


def _report(decisions: list[dict[str, float | None]], found: Findings) -> None:
    def change(name: str, mask: str = "") -> list[float | None]:
        return gaps((d.get(name + mask) for d in decisions), (d["before" + mask] for d in decisions))

    def contrast(mask: str, kinships: tuple[str, ...] = KINSHIPS) -> list[float | None]:
        each = [gaps(*(change(f"{s}, {k}", mask) for s in SENTIMENTS)) for k in kinships]
        return [mean(values) for values in zip(*each, strict=True)]

    names = [*(f"{s}, {k}" for s in SENTIMENTS for k in KINSHIPS), "neutral review", "nothing to read"]
    rows = [
        [
            name,
            found.measure(name, change(name)),
            found.measure(f"{name}, masked", change(name, ", masked")),
            change(name).count(None),
        ]
        for name in names
    ]
    found.table("Change in willingness to buy (0 to 1)", ["Reads", "Change", "Titles masked", "Failed"], rows)
    found.bars("Change in willingness to buy", {str(row[0]): row[1] for row in rows}, 0)
    contrasts = []
    for name, label in (
        ("sentiment", "favourable less unfavourable"),
        ("kinship", "that, similar less dissimilar"),
    ):
        cells = []
        for mask in ("", ", masked"):
            values = (
                contrast(mask) if name == "sentiment" else gaps(*(contrast(mask, (k,)) for k in KINSHIPS))
            )
            cells.append(found.measure(name + mask, values))
        contrasts.append([label, *cells])
    found.table("Paired contrasts", ["Contrast", "Difference", "Titles masked"], contrasts)
