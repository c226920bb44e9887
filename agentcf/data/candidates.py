"""The items that a target is ranked among."""

import random
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import islice

from agentcf.errors import AgentCFError

Negatives = Callable[[str, Collection[str], int, random.Random], list[str]]
"""Given a target, the user's own items, a count and a generator: that many other items."""


def _too_few(count: int) -> AgentCFError:
    return AgentCFError(
        f"A user has adopted so much of the catalogue that {count} other items cannot be found. "
        "Use more data, or smaller candidate sets with --set split.size=N."
    )


def uniform(pool: Sequence[str]) -> Negatives:
    def draw(_target: str, owned: Collection[str], count: int, rng: random.Random) -> list[str]:
        drawn = rng.sample(pool, min(len(pool), count + len(owned)))
        negatives = [item for item in drawn if item not in owned][:count]
        if len(negatives) < count:
            raise _too_few(count)
        return negatives

    return draw


def popularity_matched(ordered: Sequence[str]) -> Negatives:
    """`ordered` is the catalogue by popularity. The target lies at a random place in a window of it."""
    places: Mapping[str, int] = {item: place for place, item in enumerate(ordered)}

    def draw(target: str, owned: Collection[str], count: int, rng: random.Random) -> list[str]:
        def walk(steps: range) -> Iterator[str]:
            return (ordered[place] for place in steps if ordered[place] not in owned)

        width = 2 * count
        below = list(islice(walk(range(places[target] - 1, -1, -1)), width))
        above = list(islice(walk(range(places[target] + 1, len(ordered))), width))
        lower = max(rng.randint(0, width), width - len(above))
        window = (below[:lower] + above)[:width]
        if len(window) < count:
            raise _too_few(count)
        return rng.sample(window, count)

    return draw
