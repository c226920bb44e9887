"""Loads what other packages register."""

from importlib.metadata import EntryPoint
from typing import Any

from agentcf.errors import AgentCFError


def load(point: EntryPoint) -> Any:
    try:
        return point.load()
    except (ImportError, AttributeError) as error:
        raise AgentCFError(
            f"'{point.name}' is registered as {point.value}, which cannot be imported: {error}. "
            "Fix that package or its entry point, and install it again."
        ) from error
