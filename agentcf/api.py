"""Starts runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agentcf.blocking import finish
from agentcf.llm.protocol import Model
from agentcf.pipeline import Given, execute
from agentcf.progress import Progress
from agentcf.runs import Run
from agentcf.scenario import Scenario
from agentcf.scenario_file import load_scenario


def run(
    scenario: str | Path | Scenario = "quickstart",
    *,
    data: Any = None,
    items: Any = None,
    users: int | None = None,
    model: str | Model | None = None,
    base_url: str | None = None,
    recipe: str | None = None,
    rankers: str | Sequence[str | type] | None = None,
    repeats: int | None = None,
    concurrency: int | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
) -> Run:
    """Run a scenario, or continue it where it stopped. The arguments are those of `agentcf run`.

    `data` and `items` may also be data frames, `model` an object with the `Model` protocol, and a
    ranker a class. `settings` maps dotted keys, such as `split.refit`, to values.
    """
    classes = {ranker.__name__: ranker for ranker in rankers or () if isinstance(ranker, type)}
    given = Given(
        data=None if isinstance(data, str | Path) else data,
        items=None if isinstance(items, str | Path) else items,
        model=None if isinstance(model, str) else model,
        rankers=classes,
    )
    named = {
        "data.source": data if given.data is None else "(given from Python)",
        "data.items": items if given.items is None else "(given from Python)",
        "data.users": users,
        "model.name": model if given.model is None else f"python/{type(model).__name__}",
        "model.base_url": base_url,
        "model.concurrency": concurrency,
        "recipe": recipe,
        "rankers": [getattr(r, "__name__", r) for r in rankers] if rankers and classes else rankers,
        "split.repeats": repeats,
        "seed": seed,
    }
    overrides = {key: value for key, value in named.items() if value is not None} | dict(settings or {})
    resolved = load_scenario(scenario, overrides)
    return Run(finish(execute(resolved, Path(out) if out else None, given, progress or Progress())))
