"""The error that users are meant to read."""

import difflib
from collections.abc import Iterable


class AgentCFError(Exception):
    """A failure whose message gives the place, the cause and the remedy."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that names the likeliest intended spelling, or else the choices."""
    by_lower = {name.lower(): name for name in known}
    if close := difflib.get_close_matches(word.lower(), by_lower, n=1):
        return f"Did you mean '{by_lower[close[0]]}'?"
    return f"Choose from: {', '.join(by_lower.values())}."
