"""The item that a real choice is set against."""

import random
from collections.abc import Collection, Iterable, Mapping

from agentcf.errors import AgentCFError

_TRIES = 50


class NegativeSampler:
    """Draws in proportion to training popularity, and never one of the user's own items."""

    def __init__(self, adoptions: Iterable[str], catalogue: Mapping[str, object]) -> None:
        self.adoptions = sorted(adoptions)
        self.catalogue = catalogue

    def draw(self, user: str, owned: Collection[str], rng: random.Random) -> str:
        for _ in range(_TRIES):
            if (item := rng.choice(self.adoptions)) not in owned:
                return item
        # In a tiny sample, a user can own everything that was trained on.
        for pool in (self.adoptions, self.catalogue):
            if others := [item for item in pool if item not in owned]:
                return rng.choice(others)
        raise AgentCFError(
            f"User {user} has met every item, so there is none to choose against. Use more data."
        )
