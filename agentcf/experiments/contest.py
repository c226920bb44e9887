"""Tunes rankers on validation targets, then scores them all on the same candidates."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from agentcf.data.split import Case, Stage
from agentcf.errors import AgentCFError, suggest
from agentcf.evaluation.scoring import Scored, score
from agentcf.experiments.lab import Lab
from agentcf.ranking.protocol import Ranker, Tunable
from agentcf.ranking.registry import Entrant, entrant

METRIC = "ndcg@10"
TUNING_USERS = 2000


@dataclass(frozen=True)
class Outcome:
    scored: Scored
    parameters: dict[str, Any]
    calls: set[int]
    """The model calls behind its tuning and its rankings."""


def entrants(lab: Lab, names: Iterable[str], method: str = "score") -> list[Entrant]:
    """Every fault in the list shows here, before anything is paid for."""
    for name, given in lab.scenario.parameters.items():
        _check_parameters(name, entrant(name, lab.own_rankers).make, given)
    found: dict[str, Entrant] = {}
    for entered in (entrant(name, lab.own_rankers) for name in names):
        if not (problem := _unsuited(lab, entered, method)):
            found.setdefault(entered.name, entered)
        elif not entered.optional:
            raise AgentCFError(f"{entered.name} {problem}")
        else:
            lab.progress.note(f"Left out: {entered.name} {problem.partition('. ')[0].rstrip('.')}.")
    if not found:
        raise AgentCFError(f"None of the rankers suits {lab.dataset.name}. Try --rankers wals,bpr,pop.")
    return list(found.values())


def _check_parameters(name: str, make: Any, given: Mapping[str, Any]) -> None:
    known = inspect.signature(make).parameters
    try:
        make(**given)
    except (TypeError, ValueError) as error:
        unknown = [key for key in given if key not in known]
        hint = suggest(unknown[0], known) if unknown and known else ""
        raise AgentCFError(f"parameters.{name}: {error}. {hint}") from error


def _unsuited(lab: Lab, entered: Entrant, method: str) -> str | None:
    if not hasattr(entered.make, method):
        return f"has no `{method}` method, which the experiment {lab.scenario.experiment} needs."
    if getattr(entered.make, "asks", False) and lab.scenario.split.candidates == "catalogue":
        return "asks the model about every candidate. For the whole catalogue, use fast."
    if entered.needs == "ratings" and not lab.dataset.has_ratings:
        return f"predicts ratings, and {lab.dataset.name} has none. Try wals or bpr."
    if (
        entered.needs in ("text", "model")
        and lab.journal.meta("data_audit")["share_of_items_without_text"] > 0.9
    ):
        return f"reads item text, and {lab.dataset.name} has none. Give a table with --items FILE."
    return None


def _fixed(lab: Lab, name: str) -> dict[str, Any]:
    given = lab.scenario.parameters
    return given.get(name.partition(":")[0], {}) | given.get(name, {})


def search_of(lab: Lab, name: str, make: Any) -> list[dict[str, Any]]:
    """The parameter sets to try, with the scenario's own held fixed. There is always at least one."""
    fixed = _fixed(lab, name)
    search = [tried | fixed for tried in getattr(make, "search", ()) if lab.scenario.tune]
    return [tried for n, tried in enumerate(search) if tried not in search[:n]] or [fixed]


async def contest(lab: Lab, entered: Sequence[Entrant], stage: Stage = "test") -> dict[str, Outcome]:
    if not lab.split.cases(stage):
        raise AgentCFError(f"No user has a {stage} target. Use more users, or --set split.by=last.")
    outcomes = {}
    # Those that call no model go first, so that one's failure wastes nothing.
    for free in (e for e in entered if not e.has_agents and not lab.rehearsal):
        try:
            outcomes[free.name] = await _outcome(lab, free, stage, *await _tuned(lab, free))
        except AgentCFError as error:
            if not free.optional:
                raise
            lab.progress.note(f"Left out: {error}")
    agents = [e for e in entered if e.has_agents]
    memories = any(e.needs == "memories" and e.variant != "untrained" for e in agents)
    if memories:
        await lab.train("validation")
    tuned = [await _tuned(lab, e) for e in agents]
    if memories:
        await lab.train(stage)
    for agent, (parameters, calls) in zip(agents, tuned, strict=True):
        outcomes[agent.name] = await _outcome(lab, agent, stage, parameters, calls)
    return {e.name: outcomes[e.name] for e in entered if e.name in outcomes}


def _cases(lab: Lab, entered: Entrant, stage: Stage) -> Sequence[Case]:
    cases = lab.split.cases(stage)
    if entered.variant != "swapped":
        return cases
    users = list(lab.split.timelines)
    other = dict(zip(users, users[len(users) // 2 :] + users[: len(users) // 2], strict=True))
    return [replace(case, user=other[case.user]) for case in cases]


async def _tuned(lab: Lab, entered: Entrant) -> tuple[dict[str, Any], set[int]]:
    search = search_of(lab, entered.name, entered.make)
    if len(search) == 1 and not (lab.scenario.tune and hasattr(entered.make, "tune")):
        return search[0], set()
    cases = _cases(lab, entered, "validation")
    if not (cases := cases[:: len(cases) // TUNING_USERS + 1]):
        return _fixed(lab, entered.name), set()
    training = lab.training(entered, "validation")

    def fitted(parameters: dict[str, Any]) -> Ranker:
        ranker: Ranker = entered.make(**parameters)
        ranker.fit(training)
        return ranker

    with lab.caller.meter() as calls:
        if len(search) == 1:
            tunable = fitted(search[0])
            assert isinstance(tunable, Tunable)
            return await tunable.tune(cases) | search[0], calls
        results = []
        with lab.progress.task(f"Tuning {entered.name}", len(search)) as advance:
            for parameters in search:
                scored = await score(fitted(parameters), cases, lab.caller.options.in_flight)
                results.append(scored.values[METRIC].mean())
                advance(1)
    return search[results.index(max(results))], calls


async def _outcome(
    lab: Lab, entered: Entrant, stage: Stage, parameters: dict[str, Any], tuning: set[int]
) -> Outcome:
    cases = _cases(lab, entered, stage)
    with (
        lab.progress.task(f"Ranking with {entered.name}", len(cases)) as advance,
        lab.caller.meter() as calls,
    ):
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
    return Outcome(scored, parameters, calls | tuning)
