"""LLM user and item agents with readable memories, trained on an interaction log."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agentcf.api import estimate, run
    from agentcf.checking import check_data
    from agentcf.data.item import Item
    from agentcf.data.load import load
    from agentcf.errors import AgentCFError
    from agentcf.memory import Memory
    from agentcf.progress import Progress
    from agentcf.ranking.training import Training
    from agentcf.runs import Run
    from agentcf.scenario import Scenario
    from agentcf.sweeping import sweep

__all__ = [
    "AgentCFError",
    "Item",
    "Memory",
    "Progress",
    "Run",
    "Scenario",
    "Training",
    "check_data",
    "estimate",
    "load",
    "run",
    "sweep",
]

_HOMES = {
    "AgentCFError": "errors",
    "Item": "data.item",
    "Memory": "memory",
    "Progress": "progress",
    "Run": "runs",
    "Scenario": "scenario",
    "Training": "ranking.training",
    "check_data": "checking",
    "estimate": "api",
    "load": "data.load",
    "run": "api",
    "sweep": "sweeping",
}


def __getattr__(name: str) -> Any:
    """Names load on first use, so that the command line starts at once."""
    if name not in _HOMES:
        raise AttributeError(f"module 'agentcf' has no attribute '{name}'")
    return getattr(import_module(f"agentcf.{_HOMES[name]}"), name)
