"""Ranks held-out items with agents, controls and baselines, all on the same candidates."""

import inspect
import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl
from pydantic import Field

from agentcf.data.split import Case, Stage
from agentcf.errors import AgentCFError, suggest
from agentcf.evaluation.intervals import intervals
from agentcf.evaluation.scoring import Scored, chance, score
from agentcf.evaluation.verdict import compare
from agentcf.experiments.lab import Lab
from agentcf.ranking.protocol import Ranker, Tunable
from agentcf.ranking.registry import Entrant, entrant
from agentcf.settings import Settings

METRIC = "ndcg@10"
TUNING_USERS = 2000


class Options(Settings):
    stage: Stage = "test"
    """`validation` scores the validation targets and leaves the test untouched, for trying things out."""
    margin: float = Field(0.02, gt=0)
    """Rankers whose NDCG@10 differs by less than this are called equivalent."""


async def run(lab: Lab, options: Options) -> dict[str, Any]:
    entrants = _entrants(lab)
    memories = any(e.needs == "memories" and e.variant != "untrained" for e in entrants)
    if not lab.split.cases(options.stage):
        raise AgentCFError(f"No user has a {options.stage} target. Use more users, or --set split.by=last.")
    if memories:
        await lab.train("validation")
    parameters = {e.name: await _tuned(lab, e) for e in entrants}
    lab.journal.set_meta(parameters=(lab.journal.meta("parameters") or {}) | parameters)
    if memories:
        await lab.train(options.stage)
    scores = {e.name: await _scored(lab, e, parameters[e.name], options.stage) for e in entrants}
    _keep(lab, scores)
    first, *others = scores
    pairs = [(first, other) for other in others]
    pairs += [(e.base, e.name) for e in entrants if e.variant and e.base in others]
    by_chance = chance(lab.split.cases(options.stage))
    return {
        "stage": options.stage,
        "users": len(by_chance.users),
        "rankers": {
            name: {**intervals(scored.values), "failed": scored.failed, "parameters": parameters[name]}
            for name, scored in scores.items()
        },
        "chance": {metric: round(float(values.mean()), 6) for metric, values in by_chance.values.items()},
        "margin": options.margin,
        "comparisons": compare({name: s.values[METRIC] for name, s in scores.items()}, pairs, options.margin),
    }


def _entrants(lab: Lab) -> list[Entrant]:
    """Every fault in the list shows here, before anything is paid for."""
    entrants = [entrant(name, lab.own_rankers) for name in lab.scenario.rankers]
    for name, given in lab.scenario.parameters.items():
        make = entrant(name, lab.own_rankers).make
        try:
            make(**given)
        except (TypeError, ValueError) as error:
            known = inspect.signature(make).parameters
            unknown = [key for key in given if key not in known]
            hint = suggest(unknown[0], known) if unknown and known else ""
            raise AgentCFError(f"parameters.{name}: {error}. {hint}") from error
    for e in entrants:
        if getattr(e.make, "asks", False) and lab.split.options.candidates == "catalogue":
            raise AgentCFError(
                f"{e.name} asks the model about every candidate. For the whole catalogue, use fast."
            )
        if hasattr(e.make, "predict") and not lab.dataset.has_ratings:
            raise AgentCFError(
                f"{e.name} predicts ratings, and {lab.dataset.name} has none. Try wals or bpr."
            )
    return entrants


def _cases(lab: Lab, entered: Entrant, stage: Stage) -> Sequence[Case]:
    cases = lab.split.cases(stage)
    if entered.variant != "swapped":
        return cases
    users = list(lab.split.timelines)
    other = dict(zip(users, users[len(users) // 2 :] + users[: len(users) // 2], strict=True))
    return [replace(case, user=other[case.user]) for case in cases]


async def _tuned(lab: Lab, entered: Entrant) -> dict[str, Any]:
    given = lab.scenario.parameters
    fixed = given.get(entered.base, {}) | given.get(entered.name, {})
    search = [parameters | fixed for parameters in getattr(entered.make, "search", ())]
    search = [parameters for n, parameters in enumerate(search) if parameters not in search[:n]]
    if not lab.scenario.tune or not (len(search) > 1 or hasattr(entered.make, "tune")):
        return fixed
    cases = _cases(lab, entered, "validation")
    if not (cases := cases[:: len(cases) // TUNING_USERS + 1]):
        return fixed
    training = lab.training(entered, "validation")

    def fitted(parameters: dict[str, Any]) -> Ranker:
        ranker: Ranker = entered.make(**parameters)
        ranker.fit(training)
        return ranker

    if not search:
        tunable = fitted(fixed)
        assert isinstance(tunable, Tunable)
        return await tunable.tune(cases) | fixed
    results = []
    with lab.progress.task(f"Tuning {entered.name}", len(search)) as advance:
        for parameters in search:
            results.append(
                (await score(fitted(parameters), cases, lab.caller.options.in_flight)).values[METRIC].mean()
            )
            advance(1)
    best: dict[str, Any] = search[results.index(max(results))]
    return best


async def _scored(lab: Lab, entered: Entrant, parameters: dict[str, Any], stage: Stage) -> Scored:
    cases = _cases(lab, entered, stage)
    with lab.progress.task(f"Ranking with {entered.name}", len(cases)) as advance:
        ranker = entered.make(**parameters)
        ranker.fit(lab.training(entered, stage))
        scored = await score(ranker, cases, lab.caller.options.in_flight, advance)
    lab.caller.end_phase()
    if entered.variant == "swapped":
        # Each score belongs to the user whose target it was, not to the one who lent its memory.
        owner = {case.user: real.user for case, real in zip(cases, lab.split.cases(stage), strict=True)}
        order = sorted(range(len(scored.users)), key=lambda n: owner[scored.users[n]])
        scored = Scored(
            sorted(owner.values()), {k: v[order] for k, v in scored.values.items()}, scored.failed
        )
    return scored


def _keep(lab: Lab, scores: dict[str, Scored]) -> None:
    frames = [pl.DataFrame({"ranker": name, "user": s.users, **s.values}) for name, s in scores.items()]
    pl.concat(frames).write_parquet(stored := io.BytesIO())
    lab.journal.set_table("scores", stored.getvalue())
