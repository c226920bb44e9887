"""Where a policy plays: a randomised log, or users who like known items."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from agentcf.errors import AgentCFError
from agentcf.ranking.protocol import Policy
from agentcf.ranking.training import Indexed

POINTS = 40


class Event(NamedTuple):
    user: int
    candidates: list[int]
    item: int
    payoff: float


@dataclass(frozen=True)
class World:
    users: int
    items: list[str]
    events: list[Event]
    replayed: bool
    """In a replay only the logged item's payoff is known. In a simulation every other item pays nothing."""


class Play(NamedTuple):
    users: list[int]
    payoffs: list[float]
    clusters: list[tuple[int, float, int]]
    """Now and then: the round, and the numbers of user and item clusters."""


def replay(log: Indexed, seed: int) -> World:
    """Every item is a candidate. A few orders of them serve all events, to break ties."""
    rng, count = random.Random(seed), len(log.item_ids)
    orders = [rng.sample(range(count), count) for _ in range(257)]
    rows = zip(log.users.tolist(), log.items.tolist(), log.rows["rating"], strict=True)
    return World(
        len(log.user_ids), log.item_ids, [Event(u, rng.choice(orders), i, paid) for u, i, paid in rows], True
    )


def simulation(
    likes: Mapping[str, Sequence[str]], items: list[str], rounds: int, size: int, seed: int
) -> World:
    """Each round offers one item that the user likes among others that it does not."""
    rng, places = random.Random(seed), {item: place for place, item in enumerate(items)}
    liked = [sorted({places[item] for item in own if item in places}) for _, own in sorted(likes.items())]
    if not (liked := [own for own in liked if 0 < len(own) <= len(items) - size + 1]):
        raise AgentCFError(f"No user likes some of these {len(items)} items and leaves {size - 1} others.")
    sets = list(map(set, liked))

    def events() -> Iterator[Event]:
        for _ in range(rounds):
            user = rng.randrange(len(liked))
            item = rng.choice(liked[user])
            offered = {item: None}
            while len(offered) < size:
                if (other := rng.randrange(len(items))) not in sets[user]:
                    offered[other] = None
            yield Event(user, rng.sample(list(offered), size), item, 1.0)

    return World(len(liked), items, list(events()), False)


def play(policy: Policy, world: World, events: Sequence[Event], features: Any, seed: int) -> Play:
    policy.start(world.users, len(world.items), features, seed)
    played = Play([], [], [])
    for number, event in enumerate(events):
        chosen = policy.choose(event.user, event.candidates)
        if chosen == event.item or not world.replayed:
            payoff = event.payoff if chosen == event.item else 0.0
            policy.learn(event.user, chosen, payoff)
            played.users.append(event.user)
            played.payoffs.append(payoff)
        if (len(events) - 1 - number) % (len(events) // POINTS + 1) == 0:
            played.clusters.append((len(played.payoffs), *policy.clusters()))
    return played
