"""Rankers by name. Baselines and users' own models register by entry point."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from agentcf.errors import AgentCFError, suggest
from agentcf.plugins import load

GROUP = "agentcf.rankers"
_CORE = {
    "B": "agentcf.ranking.asking:Basic",
    "B+R": "agentcf.ranking.asking:WithRecall",
    "B+H": "agentcf.ranking.asking:WithHistory",
    "fast": "agentcf.ranking.vectors:Fast",
    "blend": "agentcf.ranking.blend:Blend",
    "history": "agentcf.ranking.vectors:History",
}
CONTROLS = ("untrained", "identity", "swapped")
FULL = "full"


@cache
def registered() -> dict[str, EntryPoint]:
    core = {name: EntryPoint(name, target, GROUP) for name, target in _CORE.items()}
    return core | {point.name: point for point in entry_points(group=GROUP) if point.name not in core}


@dataclass(frozen=True)
class Entrant:
    """A ranker as it is entered in a comparison: `bpr`, `bpr:full` or `B:untrained`."""

    base: str
    variant: str
    make: Any
    optional: bool = False

    @property
    def name(self) -> str:
        return f"{self.base}:{self.variant}" if self.variant else self.base

    @property
    def needs(self) -> str | None:
        return getattr(self.make, "needs", None)

    @property
    def has_agents(self) -> bool:
        return self.needs in ("model", "memories")


def entrant(name: str, own: dict[str, Any] | None = None) -> Entrant:
    """`own` holds classes given from Python, by name."""
    base, _, variant = name.removesuffix("?").partition(":")
    known = {**registered(), **(own or {})}
    if base not in known:
        raise AgentCFError(f"rankers: there is no ranker '{base}'. {suggest(base, known)}")
    make = known[base]
    found = Entrant(base, variant, load(make) if isinstance(make, EntryPoint) else make, name.endswith("?"))
    variants = CONTROLS if found.needs == "memories" else (FULL,)
    if variant and variant not in variants:
        raise AgentCFError(f"rankers: {base} has no variant '{variant}'. {suggest(variant, variants)}")
    return found
