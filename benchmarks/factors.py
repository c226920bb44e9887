"""Factor models against Surprise and implicit, at equal quality and with kernels compiled."""

import numpy as np
import polars as pl
import surprise
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

import agentcf
from agentcf.baselines.one_class_models import WALS
from agentcf.baselines.rating_models import MF, SVDpp
from benchmarks.measuring import Bench, seconds

FACTORS, DELTA, RIDGE = 64, 0.1, 3.0


def run(bench: Bench) -> None:
    rows = agentcf.load(bench.data("ml-100k")).interactions.select("user", "item", "rating")
    rows = rows.sample(fraction=1, shuffle=True, seed=0)
    held, known = rows[:20_000], rows[20_000:]
    training = agentcf.Training.of(known)
    trainset = surprise.Dataset.load_from_df(known.to_pandas(), surprise.Reader()).build_full_trainset()
    for name, ours, theirs, ratio, tries in (
        ("mf", MF(), surprise.SVD(random_state=0), 5, 3),
        ("svdpp", SVDpp(), surprise.SVDpp(random_state=0), 30, 1),
    ):
        peer = seconds(lambda theirs=theirs: theirs.fit(trainset), tries)
        bench.target(f"{name} over Surprise", peer / seconds(lambda m=ours: m.fit(training), 4), least=ratio)
        errors = ours.predict(held["user"], held["item"]) - held["rating"].to_numpy()
        gap = np.sqrt((errors**2).mean()) - surprise.accuracy.rmse(theirs.test(held.rows()), verbose=False)
        bench.target(f"{name}: RMSE less Surprise's", gap, most=0.005)

    training = agentcf.Training.of(
        agentcf.load("complete-journey").interactions.select(pl.col("user", "item"))
    )
    matrix, ours = training.likes.matrix, WALS(FACTORS, DELTA, RIDGE)
    took = seconds(lambda: ours.fit(training), 3)
    with threadpool_limits(1, "blas"):
        fitted = []

        def fit() -> None:
            fitted.append(
                AlternatingLeastSquares(FACTORS, RIDGE / DELTA, 1 / DELTA, iterations=10, random_state=0)
            )
            fitted[-1].fit(matrix, show_progress=False)

        bench.target("wals over implicit", seconds(fit, 2) / took, least=2)
    own, peer = ours.user_vectors[:-1], fitted[-1]
    gap = loss(matrix, own, ours.item_vectors[:-1]) / loss(matrix, peer.user_factors, peer.item_factors)
    bench.target("wals: loss over implicit's", gap, most=1.002)


def loss(matrix: object, p: np.ndarray, q: np.ndarray) -> float:
    users, items = matrix.nonzero()
    scores = np.einsum("nk,nk->n", p[users], q[items]).astype(float)
    everywhere = DELTA * float(((p.T @ p) * (q.T @ q)).sum())
    return everywhere + ((1 - scores) ** 2 - DELTA * scores**2).sum() + RIDGE * ((p**2).sum() + (q**2).sum())
