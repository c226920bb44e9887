"""What learning leaves behind."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["user", "item"]


@dataclass(frozen=True, slots=True)
class Entry:
    """One version of an agent's summary, or one of its notes."""

    kind: Kind
    agent: str
    step: int
    part: Literal["summary", "note"]
    text: str
    source: str | None = None
    """The agent that caused it: an item for a user, a user for an item."""
    gist: str = ""
    """The model's own words within the text."""
    call: int | None = None


@dataclass(frozen=True, slots=True)
class Choice:
    shown: tuple[str, ...]
    chosen: str
    reason: str = ""


@dataclass(slots=True)
class Step:
    """One real interaction or, with no user, a revision of an item's summary."""

    number: int
    item: str
    user: str | None = None
    negative: str | None = None
    choices: list[Choice] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    calls: list[int] = field(default_factory=list)
    failed: bool = False
