"""One agent's memory, as it is shown and exported."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from agentcf.data.item import Item
from agentcf.store.records import Entry, Kind

if TYPE_CHECKING:
    import polars as pl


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

    def history(self) -> "pl.DataFrame":
        return frame_of(self.entries)

    def diff(self, first: int | None = None, last: int | None = None) -> list[tuple[str, str]]:
        """How the summary changed between two steps. By default, its latest change."""
        texts = ["", *(entry.text for entry in self.summaries if last is None or entry.step <= last)]
        if first is None:
            return word_changes(next((text for text in reversed(texts) if text != texts[-1]), ""), texts[-1])
        return word_changes(
            ["", *(entry.text for entry in self.summaries if entry.step <= first)][-1], texts[-1]
        )

    def _repr_html_(self) -> str:
        from agentcf.report.pages import render

        return render("cell.html", agent=self)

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


def word_changes(old: str, new: str) -> list[tuple[str, str]]:
    """Runs of words, each `kept`, `removed` or `added`."""
    before, after = old.split(), new.split()
    runs = []
    for change, a, b, c, d in difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        runs += (
            [("kept", before[a:b])]
            if change == "equal"
            else [("removed", before[a:b]), ("added", after[c:d])]
        )
    return [(change, " ".join(words)) for change, words in runs if words]


def frame_of(entries: Iterable[Entry]) -> "pl.DataFrame":
    import polars as pl

    schema = {f.name: pl.Int64 if f.name in ("step", "call") else pl.String for f in fields(Entry)}
    return pl.DataFrame(list(map(attrgetter(*schema), entries)), schema, orient="row")
