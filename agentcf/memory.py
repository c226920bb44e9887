"""One agent's memory, as it is shown and exported."""

from dataclasses import dataclass
from typing import Any

from agentcf.data.item import Item
from agentcf.store.records import Entry, Kind


@dataclass(frozen=True)
class Memory:
    kind: Kind
    id: str
    item: Item | None
    """An item agent's identity."""
    entries: tuple[Entry, ...]
    """Every summary and note, oldest first."""

    @property
    def summaries(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.part == "summary"]

    @property
    def notes(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.part == "note"]

    @property
    def summary(self) -> str:
        """A user's short-term memory or an item's integrated memory. Empty until it has learned something."""
        return self.summaries[-1].text if self.summaries else ""

    @property
    def name(self) -> str:
        return f"{self.kind} {self.id}" + (f": {self.item.title}" if self.item and self.item.title else "")

    def as_json(self) -> dict[str, Any]:
        def cited(entries: list[Entry]) -> list[dict[str, Any]]:
            return [{"step": entry.step, "source": entry.source, "text": entry.text} for entry in entries]

        return {
            "kind": self.kind,
            "id": self.id,
            **({"identity": self.item.text} if self.item else {}),
            "summary": self.summary,
            "earlier_summaries": cited(self.summaries[:-1]),
            "notes": cited(self.notes),
        }
