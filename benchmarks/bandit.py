"""COFIBA with 5,000 users, 1,000 one-hot items and 10 candidates."""

import random

from agentcf.baselines.bandits.cofiba import COFIBA
from agentcf.baselines.bandits.worlds import play, simulation
from benchmarks.measuring import Bench, python, seconds

USERS, ITEMS, ROUNDS = 5000, 1000, 100_000


def run(bench: Bench) -> None:
    for alpha2 in sorted({tried["alpha2"] for tried in COFIBA.search}):
        done = python(played, alpha2)
        bench.target(f"COFIBA, alpha2 {alpha2}: rounds a second", float(done.output), least=5000)
        bench.target(f"COFIBA, alpha2 {alpha2}: MB", done.megabytes, most=1000)


def played(alpha2: str) -> None:
    rng, items = random.Random(0), list(map(str, range(ITEMS)))
    likes = {str(user): rng.sample(items[user % 10 :: 10], 20) for user in range(USERS)}
    world = simulation(likes, items, ROUNDS, 10, 0)
    print(ROUNDS / seconds(lambda: play(COFIBA(alpha2=float(alpha2)), world, world.events, None, 0)))
