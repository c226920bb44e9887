"""Follows a phrase back through the agents that it came from."""

import re
from collections.abc import Callable, Sequence

from agentcf.store.records import Entry, Kind

Entries = Callable[[Kind, str], Sequence[Entry]]
"""Gives an agent's summaries and notes, oldest first."""


def holds(text: str, phrase: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(phrase.strip())}(?!\w)", text, re.IGNORECASE) is not None


def trace(entries: Entries, kind: Kind, agent: str, phrase: str) -> list[Entry]:
    """From the agent's first entry with the phrase, back to where it was first written."""
    chain: list[Entry] = []
    before = float("inf")
    while found := next((e for e in entries(kind, agent) if e.step < before and holds(e.text, phrase)), None):
        chain.append(found)
        if found.source is None:
            break
        # An item hears what its adopter wrote in the same step; a user reads what the item held before it.
        before = found.step + (kind == "item")
        kind, agent = "user" if kind == "item" else "item", found.source
    return chain
