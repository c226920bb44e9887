"""Starts runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from agentcf import estimating, planning
from agentcf.blocking import finish
from agentcf.errors import AgentCFError, suggest
from agentcf.llm.protocol import Model
from agentcf.pipeline import execute
from agentcf.progress import Progress
from agentcf.runs import Run
from agentcf.scenario import Scenario
from agentcf.terminal import TerminalProgress

_FROM_PYTHON = "(given from Python)"


class Choices(TypedDict, total=False):
    """The options of `agentcf run`."""

    data: Any
    """A path, a data set's name, or a pandas or Polars frame."""
    items: Any
    users: int | None
    model: str | Model | None
    """A name, or an object with the `Model` protocol."""
    base_url: str | None
    recipe: str | None
    rankers: str | Sequence[str | type] | None
    """Names, or classes with the `Ranker` protocol."""
    repeats: int | None
    concurrency: int | None
    seed: int | None
    budget_usd: float | None
    from_run: str | Path | Run | None
    out: str | Path | None
    settings: Mapping[str, Any] | None
    """Any other setting by its dotted key, such as `{"split.refit": True}`."""
    progress: Progress | None
    """Standard error by default. `agentcf.Progress()` says nothing."""


def run(scenario: str | Path | Scenario = "quickstart", **choices: Unpack[Choices]) -> Run:
    """Run a scenario, or continue it where it stopped."""
    progress, out = choices.get("progress") or TerminalProgress(), choices.get("out")
    return Run(finish(execute(_plan(scenario, choices, progress), Path(out) if out else None, progress)))


def estimate(
    scenario: str | Path | Scenario = "quickstart", **choices: Unpack[Choices]
) -> estimating.Estimate:
    """What `run` would take from the start, found with no paid call."""
    return finish(
        estimating.estimate(_plan(scenario, choices, choices.get("progress") or TerminalProgress()))
    )


def _plan(scenario: str | Path | Scenario, choices: Choices, progress: Progress) -> planning.Plan:
    for name in choices.keys() - Choices.__annotations__:
        raise AgentCFError(f"There is no argument '{name}'. {suggest(name, Choices.__annotations__)}")
    data, items, model = choices.get("data"), choices.get("items"), choices.get("model")
    rankers, parent = choices.get("rankers"), choices.get("from_run")
    given = planning.Given(
        data=None if isinstance(data, str | Path) else data,
        items=None if isinstance(items, str | Path) else items,
        model=None if isinstance(model, str) else model,
        rankers={ranker.__name__: ranker for ranker in rankers or () if isinstance(ranker, type)},
    )
    named = {
        "data.source": data if given.data is None else _FROM_PYTHON,
        "data.items": items if given.items is None else _FROM_PYTHON,
        "data.users": choices.get("users"),
        "model.name": model if given.model is None else f"python/{type(model).__name__}",
        "model.base_url": choices.get("base_url"),
        "model.concurrency": choices.get("concurrency"),
        "model.budget_usd": choices.get("budget_usd"),
        "recipe": choices.get("recipe"),
        "rankers": [getattr(r, "__name__", r) for r in rankers] if rankers and given.rankers else rankers,
        "split.repeats": choices.get("repeats"),
        "seed": choices.get("seed"),
        "from_run": parent.folder if isinstance(parent, Run) else parent,
    }
    overrides = {key: value for key, value in named.items() if value is not None} | dict(
        choices.get("settings") or {}
    )
    return planning.plan(planning.resolve(scenario, overrides, given), given, progress)
