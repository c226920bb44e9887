"""The experiment `one-class`: MAP and half-life utility over all items, on random splits of the positives."""

import inspect
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field

from agentcf.errors import AgentCFError
from agentcf.evaluation.intervals import interval, ratio_interval
from agentcf.evaluation.metrics import average_precision, half_life
from agentcf.experiments.findings import Findings
from agentcf.experiments.lab import Lab
from agentcf.ranking.registry import Entrant
from agentcf.ranking.training import Training
from agentcf.settings import Settings

from .offline import best, in_words, models, sampled

HELD_OUT = 0.2
TUNING_USERS = 300


class Options(Settings):
    splits: int = Field(default=3, ge=1, le=100)
    """How many random splits of the positives to average."""
    factors: tuple[int, ...] = (2, 4, 8, 16, 32, 64)
    """The numbers of factors for the plot, which uses the first split."""
    plotted: tuple[str, ...] = ("wals", "wals-user", "wals-item", "aman")
    """The models in that plot."""


@dataclass(frozen=True)
class Trial:
    training: Training
    held: dict[str, list[str]]
    items: tuple[str, ...]
    """In random order, which settles ties without looking at the labels."""

    @cached_property
    def places(self) -> dict[str, int]:
        return {item: place for place, item in enumerate(self.items)}

    def scores(self, model: Any, most: int | None = None) -> dict[str, tuple[float, float, float]]:
        """For each user: average precision, utility and the most utility that it could have had."""
        model.fit(self.training)
        found = {}
        for user in list(self.held)[:: len(self.held) // most + 1 if most else 1]:
            scores = np.array(model.score(user, self.items), np.float64)
            scores[[self.places[item] for item in self.training.histories.get(user, ())]] = -np.inf
            ranks = _ranks(scores, np.array([self.places[item] for item in self.held[user]]))
            found[user] = (average_precision(ranks), *half_life(ranks))
        return found

    def merit(self, model: Any, most: int | None = TUNING_USERS) -> float:
        return float(np.mean([row[0] for row in self.scores(model, most).values()] or [0]))


def _ranks(scores: Any, targets: Any) -> Any:
    ordered, own = np.sort(scores), scores[targets]
    below, through = np.searchsorted(ordered, own), np.searchsorted(ordered, own, "right")
    ranks = len(scores) - through + 1
    for n in np.flatnonzero(through - below > 1):
        ranks[n] += np.count_nonzero(scores[: targets[n]] == own[n])
    return np.sort(ranks)


def _trial(lab: Lab, rows: pl.DataFrame, items: tuple[str, ...], rng: np.random.Generator) -> Trial:
    held = rng.permutation(len(rows)) < HELD_OUT * len(rows)
    kept = rows.filter(~held).select(pl.exclude("rating"))
    kept = kept.sort("user", "time", maintain_order=True) if "time" in kept.columns else kept
    training = Training.of(
        kept, lab.dataset.catalogue, seed=lab.seed, candidates=items, embedder=lab.embedder
    )
    return Trial(
        training, dict(rows.filter(held).group_by("user", maintain_order=True).agg("item").rows()), items
    )


async def run(lab: Lab, options: Options) -> Findings:
    entered = models(lab, "score")
    if lab.rehearsal:
        return Findings()
    rows = sampled(lab, lab.dataset.interactions.filter(lab.dataset.is_liked))
    if len(rows) < 20:
        raise AgentCFError(f"{len(rows)} positives are too few to split.")
    items, rng = tuple(lab.sample(rows["item"].unique(), None)), np.random.default_rng(lab.seed)
    scores: dict[str, dict[str, list[Any]]] = {e.name: {} for e in entered}
    chosen: dict[str, list[dict[str, Any]]] = {e.name: [] for e in entered}
    found = Findings()
    for number in range(options.splits):
        test = _trial(lab, rows, items, rng)
        validation = _trial(lab, test.training.likes.rows, items, rng)
        with lab.progress.task(f"Split {number + 1}", len(entered)) as advance:
            for e in entered:
                chosen[e.name].append(best(lab, e, validation.merit))
                for user, row in test.scores(e.make(**chosen[e.name][-1])).items():
                    scores[e.name].setdefault(user, []).append(row)
                advance(1)
        if number == 0:
            curves = {
                e.name: _curve(e, chosen[e.name][0], test, options)
                for e in entered
                if e.name in options.plotted
            }
            found.lines("MAP against the number of factors", "Factors", curves)
    rankers: dict[str, Any] = {}
    for name, by_user in scores.items():
        precision, utility, most = np.array([np.mean(each, axis=0) for each in by_user.values()]).T
        rankers[name] = {"map": interval(precision), "hlu": ratio_interval(100 * utility, most)}
        rankers[name] |= {"failed": 0, "parameters": chosen[name]}
        found.extra = {"users": len(by_user), "rankers": rankers}
    table = [[name, r["map"], r["hlu"], in_words(r["parameters"][0])] for name, r in rankers.items()]
    title = f"{len(rows):,} positives, {len(items):,} items, {options.splits} random 80/20 splits"
    found.table(title, ["Model", "MAP", "Half-life utility", "Chosen in the first split"], table)
    found.bars("MAP", {name: r["map"] for name, r in rankers.items()})
    return found


def _curve(
    entered: Entrant, parameters: dict[str, Any], test: Trial, options: Options
) -> list[tuple[float, float]]:
    if "factors" not in inspect.signature(entered.make).parameters:
        return []
    return [(k, test.merit(entered.make(**parameters | {"factors": k}), None)) for k in options.factors]
