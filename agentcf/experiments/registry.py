"""Experiments by name. One is a module with a `Settings` class `Options`, and `async run(lab, options)`."""

from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

from agentcf.errors import AgentCFError, suggest

GROUP = "agentcf.experiments"
BUILT_IN = ("ranking",)


def experiment(name: str) -> Any:
    if name in BUILT_IN:
        return import_module(f"agentcf.experiments.{name.replace('-', '_')}")
    points = entry_points(group=GROUP)
    if name not in points.names:
        raise AgentCFError(f"experiment: there is no '{name}'. {suggest(name, [*BUILT_IN, *points.names])}")
    return points[name].load()
