"""What learning leaves behind."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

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


@dataclass(frozen=True, slots=True)
class Call:
    """One request to the model, with the raw reply and the value that was read from it."""

    id: int
    purpose: str
    problem: str | None
    sent: Any
    reply: str
    value: Any

    @property
    def parsed(self) -> str:
        return json.dumps(self.value, ensure_ascii=False)

    @property
    def prompt(self) -> str:
        """What was sent, laid out for reading."""
        if isinstance(self.sent, list):
            return "\n\n".join(dict.fromkeys(f"{part['prompt']}\n> {part['lead']}…" for part in self.sent))
        if isinstance(self.sent, dict) and "messages" in self.sent:
            return "\n\n".join(message["content"] for message in self.sent["messages"])
        if isinstance(self.sent, dict) and "contexts" in self.sent:
            scored = self.sent["scored"]
            after = scored if isinstance(scored, str) else " / ".join(scored)
            return "\n\n".join([*self.sent["contexts"], f"Scored after each: {after}"])
        return str(self.sent or "")
