"""Experiments by name. One is a module with a `Settings` class `Options`, and `async run(lab, options)`."""

from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

from agentcf.errors import AgentCFError, suggest
from agentcf.plugins import load

GROUP = "agentcf.experiments"
BUILT_IN = ("compare", "reviews", "cold-start", "propagation", "ads", "bias", "ablation", "fidelity")


def names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *sorted(entry_points(group=GROUP).names)]))


def experiment(name: str) -> Any:
    if name in BUILT_IN:
        return import_module(f"agentcf.experiments.{name.replace('-', '_')}")
    if name not in names():
        raise AgentCFError(f"experiment: there is no '{name}'. {suggest(name, names())}")
    return load(entry_points(group=GROUP)[name])
