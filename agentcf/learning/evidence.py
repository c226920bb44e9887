"""What the record says of an item's company, and of a reflection that contradicts it."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence

from agentcf.agents.options import MemoryOptions
from agentcf.agents.population import Agent, Population
from agentcf.data.item import Item

ADOPTERS_READ = 200
_DISLIKE = re.compile(
    r"\b(?:dislike[sd]?|hate[sd]?|avoid(?:s|ed)?|(?:not|n't|never|no longer) (?:really )?"
    r"(?:like|enjoy|want|into|care for|a fan of|interested in)|but not)\b|n't (?:like|enjoy|want)\b"
)
_CONTRAST = re.compile(
    r"\b(?:not|over|than|instead|unlike|less|despite|though|although|while|compared)\b|n't"
)


def contradiction(own: Sequence[Item], rejected: str, reflection: Mapping[str, str]) -> str | None:
    """Why a reflection cannot be true of someone who chose `own`, the last of them over `rejected`."""
    chosen = own[-1]
    liked = {_bare(name) for name in (chosen.title, *chosen.categories)} - {""}
    passed_over = _bare(rejected)
    if len(passed_over) < 5 or any(passed_over in item.text.lower() for item in own):
        passed_over = ""
    for text in reflection.values():
        for sentence in re.split(r"[.;!?]\s", text):
            lower = sentence.lower()
            for dislike in _DISLIKE.finditer(lower):
                for name in liked:
                    if re.match(
                        rf"\W*{re.escape(name)}s?\s*(?:$|[,.(\"']|and\b|or\b)", lower[dislike.end() :]
                    ):
                        return f"it says that you dislike {name}, which you chose"
            # A title that is also a common word counts only with its capitals.
            place = lower.find(passed_over) if passed_over else -1
            named = place >= 0 and (" " in passed_over or sentence[place].isupper())
            if named and not _DISLIKE.search(lower) and not _CONTRAST.search(lower):
                return f"it says that you like {rejected}, which you passed over"
    return None


def _bare(title: str) -> str:
    return re.sub(r"\s*\(\d{4}\)$", "", title).lower().rstrip("…")


def companions(population: Population, item: Agent, options: MemoryOptions) -> list[str]:
    """The items that its adopters chose around the same time, those most particular to it first."""
    weights: dict[str, float] = {}
    for step, adopter in item.meetings[-ADOPTERS_READ:]:
        meetings = population.users[adopter].meetings
        place = bisect_left(meetings, (step, ""))
        for near in range(max(0, place - options.recent), min(len(meetings), place + options.recent + 1)):
            if near != place:
                other = meetings[near][1]
                weights[other] = weights.get(other, 0.0) + 0.95 ** abs(near - place)
    # Without the discount, every item would list the best-sellers.
    ranked = sorted(weights, key=lambda i: -weights[i] / (len(population.items[i].meetings) + 10) ** 0.3)
    return [other for other in ranked if other != item.id and population.catalogue[other].title][
        : options.companions
    ]
