"""One scenario over several seeds, models and recipes. Each run has its own folder and its own writer."""

import contextlib
import re
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Unpack

from agentcf.api import Choices, run
from agentcf.errors import AgentCFError
from agentcf.llm.cluster import connect
from agentcf.runs import Run


def sweep(
    scenario: str | Path,
    *,
    seeds: Sequence[int] = (),
    models: Sequence[str] = (),
    recipes: Sequence[str] = (),
    workers: int | None = None,
    **choices: Unpack[Choices],
) -> list[Run]:
    """With `workers`, that many runs go at once on Ray. The budget holds for each run by itself."""
    root = Path(choices.get("out") or Path("runs", f"{Path(scenario).stem}-sweep"))
    axes = {
        key: dict.fromkeys(v) for key, v in (("seed", seeds), ("model", models), ("recipe", recipes)) if v
    }
    if not axes:
        raise AgentCFError("There is nothing to sweep over. Give seeds, models or recipes.")
    points: list[Choices] = []
    for values in product(*axes.values()):
        name = re.sub(r"[^\w.-]+", "-", "_".join(f"{key}-{v}" for key, v in zip(axes, values, strict=True)))
        points.append({**choices, **dict(zip(axes, values, strict=True)), "out": root / name})  # type: ignore[typeddict-item]
    if workers is None:
        return [run(scenario, **point) for point in points]
    ray = connect()
    cores = max(node["Resources"].get("CPU", 1) for node in ray.nodes())
    share = max(1, min(cores, ray.cluster_resources()["CPU"] // workers))
    # Ray starts a lost task again, and the run continues from its journal.
    task = ray.remote(num_cpus=share, max_retries=3)(_attempt)
    started: list[object] = []
    for point in points:
        if len(started) >= workers:
            ray.wait(started, num_returns=len(started) - workers + 1)
        started.append(task.remote(Path.cwd(), scenario, point))
    if problems := [problem for problem in ray.get(started) if problem]:
        raise AgentCFError(f"{len(problems)} of {len(points)} runs stopped. The first: {problems[0]}")
    return [Run(str(point["out"])) for point in points]


def _attempt(directory: Path, scenario: str | Path, choices: Choices) -> str | None:
    try:
        with contextlib.chdir(directory):
            run(scenario, **choices)
    except AgentCFError as error:
        return f"{choices['out']}: {error}"
    return None
