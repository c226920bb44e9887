"""LLM user and item agents with readable memories, trained on an interaction log."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agentcf.api import run
    from agentcf.data.load import load
    from agentcf.errors import AgentCFError
    from agentcf.memory import Memory
    from agentcf.ranking.training import Training
    from agentcf.runs import Run
    from agentcf.scenario import Scenario

__all__ = ["AgentCFError", "Memory", "Run", "Scenario", "Training", "load", "run"]

_HOMES = {
    "AgentCFError": "errors",
    "Memory": "memory",
    "Run": "runs",
    "Scenario": "scenario",
    "Training": "ranking.training",
    "load": "data.load",
    "run": "api",
}


def __getattr__(name: str) -> Any:
    """Names load on first use, so that the command line starts at once."""
    if name not in _HOMES:
        raise AttributeError(f"module 'agentcf' has no attribute '{name}'")
    return getattr(import_module(f"agentcf.{_HOMES[name]}"), name)
