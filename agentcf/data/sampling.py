"""Which users take part."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from agentcf.seeding import keyed

DENSE_POOL = 20_000


def sparse(users: Sequence[str], count: int, seed: int) -> list[str]:
    return keyed(seed, "users").sample(users, min(count, len(users)))


def dense(histories: Mapping[str, Sequence[str]], count: int) -> list[str]:
    """Starting from the first user, keep adding the one who shares most items with those taken."""
    users = list(histories)
    adopters = defaultdict(list)
    for row, items in enumerate(histories.values()):
        for item in items:
            adopters[item].append(row)
    shared = np.zeros(len(users))
    taken = []
    for _ in range(min(count, len(users))):
        row = int(shared.argmax())
        shared[row] = -np.inf
        taken.append(users[row])
        for item in histories[users[row]]:
            shared[adopters.pop(item, [])] += 1
    return taken
