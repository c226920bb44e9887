"""Baselines against their published figures on MovieLens 100K."""

import numpy as np
import polars as pl

import agentcf
from agentcf.baselines.bpr import BPR
from benchmarks.measuring import Bench

SURPRISE = {"bias": 0.944, "mf": 0.934, "svdpp": 0.919}


def run(bench: Bench) -> None:
    data = bench.data("ml-100k")
    choices = {"rankers": list(SURPRISE), "settings": {"tune": False}, "progress": agentcf.Progress()}
    scores = agentcf.run("ratings", data=data, out=bench.folder, **choices).results["rankers"]
    for name, rmse in SURPRISE.items():
        bounds = round(rmse - 0.01, 3), round(rmse + 0.01, 3)
        bench.target(f"{name}: five-fold RMSE", scores[name]["rmse"]["mean"], *bounds)

    # RecBole's protocol: every rating is positive, each user's are split 80/10/10, and all items are ranked.
    rows = agentcf.load(data).interactions.select("user", "item").sample(fraction=1, shuffle=True, seed=0)
    place, tenth = pl.int_range(pl.len()).over("user"), pl.len().over("user") // 10
    test, validation = rows.filter(place < tenth), rows.filter(place.is_between(tenth, 2 * tenth, "left"))
    training = agentcf.Training.of(rows.filter(place >= 2 * tenth))
    models = [BPR(**parameters) for parameters in BPR.search]
    for model in models:
        model.fit(training)
    best = max(models, key=lambda model: ndcg(model, validation, rows.clear()))
    bench.target("bpr: NDCG@10 over all items", ndcg(best, test, validation), 0.26, 0.31)


def ndcg(model: BPR, held: pl.DataFrame, masked: pl.DataFrame) -> float:
    gains, hidden = 1 / np.log2(np.arange(2, 12)), dict(masked.group_by("user").agg("item").rows())
    values = []
    for user, items in held.group_by("user").agg("item").rows():
        skipped = hidden.get(user, ())
        top = [item for item in model.top(user, 10 + len(skipped)) if item not in skipped][:10]
        values.append(gains[[item in items for item in top]].sum() / gains[: len(items)].sum())
    return float(np.mean(values))
