"""Agents, controls and baselines on identical candidates, with a verdict from paired intervals."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field

from agentcf.data.split import Stage
from agentcf.evaluation.intervals import intervals
from agentcf.evaluation.scoring import Scored, chance
from agentcf.evaluation.shortcuts import shortcuts
from agentcf.evaluation.verdict import compare, in_words
from agentcf.experiments.contest import METRIC, Outcome, contest, entrants
from agentcf.experiments.findings import Findings
from agentcf.experiments.lab import Lab
from agentcf.settings import Settings

RANKINGS_SHOWN = 4


class Options(Settings):
    stage: Stage = "test"
    """`validation` scores the validation targets and leaves the test untouched, for trying things out."""
    margin: float = Field(default=0.02, gt=0)
    """Rankers whose NDCG@10 differs by less than this are called equivalent."""
    seeds: int = Field(default=1, ge=1, le=100)
    """How many times to train. Each user's scores are averaged over them; the candidates stay the same."""
    beside: tuple[str, ...] = ()
    """Rankers that are shown whatever `rankers` says."""


async def run(lab: Lab, options: Options) -> Findings:
    entered = entrants(lab, [*lab.scenario.rankers, *options.beside])
    labs = [lab, *(lab.fork(seed=lab.seed + n) for n in range(1, options.seeds))]
    runs = [await contest(each, entered, options.stage) for each in labs]
    if lab.rehearsal:
        return Findings()
    parameters = {name: outcome.parameters for name, outcome in runs[0].items()}
    lab.journal.set_meta(parameters=(lab.journal.meta("parameters") or {}) | parameters)
    scores = {name: _pooled([outcomes[name] for outcomes in runs]) for name in runs[0]}
    _keep(lab, scores)
    first, *others = scores
    pairs = [(first, other) for other in others]
    pairs += [(e.base, e.name) for e in entered if e.variant and e.base in others and e.name in others]
    comparisons = compare({name: s.values[METRIC] for name, s in scores.items()}, pairs, options.margin)
    rankers: dict[str, Any] = {
        name: {
            **intervals(scored.values),
            "failed": scored.failed,
            "parameters": parameters[name],
            "usage": lab.journal.usage_of(set().union(*(outcomes[name].calls for outcomes in runs))),
        }
        for name, scored in scores.items()
    }
    by_chance = chance(lab.split.cases(options.stage))
    found = Findings(
        extra={
            "stage": options.stage,
            "users": len(by_chance.users),
            "seeds": options.seeds,
            "rankers": rankers,
            "chance": {name: round(float(values.mean()), 6) for name, values in by_chance.values.items()},
            "margin": options.margin,
            "comparisons": comparisons,
            "verdict": in_words(comparisons, options.margin),
            "shortcuts": shortcuts(lab.split, options.stage),
        }
    )
    found.bars("NDCG@10", {name: row[METRIC] for name, row in rankers.items()}, found.extra["chance"][METRIC])
    best = max(row[METRIC]["mean"] for row in rankers.values())
    for rule, scored in found.extra["shortcuts"].items():
        wins = ", and wins this split" if scored["mean"] >= best else ""
        found.notes.append(f'The rule "{rule}" scores {scored["mean"]:.3f} with no model{wins}.')
    _show_rankings(lab, scores, options.stage, found)
    return found


def _pooled(outcomes: Sequence[Outcome]) -> Scored:
    scores = [outcome.scored for outcome in outcomes]
    values = {name: np.mean([s.values[name] for s in scores], axis=0) for name in scores[0].values}
    return Scored(scores[0].users, values, sum(s.failed for s in scores))


def _keep(lab: Lab, scores: dict[str, Scored]) -> None:
    frames = [pl.DataFrame({"ranker": name, "user": s.users, **s.values}) for name, s in scores.items()]
    pl.concat(frames).write_parquet(stored := io.BytesIO())
    lab.journal.set_table("scores", stored.getvalue())


def _show_rankings(lab: Lab, scores: dict[str, Scored], stage: Stage, found: Findings) -> None:
    targets, learned = lab.split.targets(stage), lab.split.learned(stage)

    def title(item: str) -> str:
        return lab.dataset.catalogue[item].title or item

    for row, user in enumerate(sorted(targets)[:RANKINGS_SHOWN]):
        results = ", ".join(f"{name} {scored.values[METRIC][row]:.2f}" for name, scored in scores.items())
        history = "; ".join(map(title, learned[user][-10:]))
        turns = [("had chosen", history), ("chose next", title(targets[user])), ("NDCG@10", results)]
        found.transcript(f"User {user}", turns)
