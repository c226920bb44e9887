"""The top 10 of `fast` from 100,000 items, once loaded."""

import numpy as np

import agentcf
from agentcf.recommending import Recommender
from benchmarks.logs import log
from benchmarks.measuring import Bench, mock, seconds

ITEMS = 100_000


def run(bench: Bench) -> None:
    rows = log(120_000, 8, ITEMS)
    with mock() as url:
        choices = {"model": "openai/mock", "base_url": url, "users": 200, "recipe": "grounded"}
        finished = agentcf.run(
            "paper", data=rows, rankers="fast", out=bench.folder, progress=agentcf.Progress(), **choices
        )
    with finished.read() as journal:
        recommender = Recommender(journal)
    users, ranker = list(recommender.population.users), recommender.ranker
    items = list(recommender.population.catalogue)
    bench.target("items", len(items), least=ITEMS * 99 // 100)
    bench.target("embedding and indexing them, s", seconds(lambda: recommender.recommend(users[0], 10)))
    took = seconds(lambda: [recommender.recommend(user, 10) for user in users])
    bench.target("top 10 with evidence, ms a user", 1000 * took / len(users), most=10)
    found = []
    for user in users[:10]:
        exact = {items[n] for n in np.argsort(-ranker.score(user, items))[:10]}
        found += [item in exact for item, _ in ranker.top(user, 10)]
    bench.target("share of the exact top 10 found", float(np.mean(found)), least=0.95)
