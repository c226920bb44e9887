import numpy as np
import polars as pl
import pytest
import surprise
import torch
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import random as random_matrix

from agentcf import AgentCFError, Training
from agentcf.baselines import one_class_models as one_class
from agentcf.baselines import rating_models as rating
from agentcf.baselines.ease import EASE
from agentcf.baselines.kernels import descend
from agentcf.baselines.sasrec_network import Network
from agentcf.ranking.registry import entrant, registered
from agentcf.testing import ITEMS, RankerContract, example_rows
from tests.support.models import Coin
from tests.support.running import covers, ndcg, run
from tests.support.shop import shop

DAY = 86_400_000_000
RANKERS = [
    e
    for e in map(entrant, registered())
    if hasattr(e.make, "score") and not e.has_agents and e.name != "history"
]


class TestEveryBaseline(RankerContract):
    @pytest.fixture(autouse=True, params=RANKERS, ids=lambda entered: entered.name)
    def each(self, request, monkeypatch):
        quick = {"epochs": 2} if request.param.name == "sasrec" else {}
        monkeypatch.setattr(type(self), "make", lambda: request.param.make(**quick), raising=False)


def test_baselines_find_planted_tastes_with_no_model(tmp_path):
    model = Coin()
    finished = run(tmp_path, model, "baselines", data=shop(users=90, ratings=True))
    for name in ("wals", "bpr", "ease", "sasrec", "bm25", "wals:full"):
        assert ndcg(finished, name)["low"] > 0.6, name
    assert covers(ndcg(finished, "random"), 0.454)
    assert finished.results["rankers"]["wals"]["parameters"] in one_class.WALS.search
    assert model.prompts == []


def binary(users=40, items=25):
    matrix = random_matrix(users, items, 0.2, "csr", np.float32, 0)
    matrix.data[:] = 1
    return matrix


def test_uniform_wals_agrees_with_implicit():
    matrix, start = binary(), np.random.default_rng(0).normal(0, 0.1, (25, 6))
    theirs = AlternatingLeastSquares(
        6, 0.5 / 0.1, alpha=1 / 0.1, dtype=np.float64, use_cg=False, iterations=3
    )
    theirs.user_factors, theirs.item_factors = np.zeros((40, 6)), start.copy()
    theirs.fit(matrix, show_progress=False)
    p, q = one_class.WALS(6, 0.1, 0.5, sweeps=3, steps=12).factorise(matrix, start.astype(np.float32))
    np.testing.assert_allclose(p @ q.T, theirs.user_factors @ theirs.item_factors.T, atol=1e-3)


@pytest.mark.parametrize("ridge", ["plain", "weighted"])
@pytest.mark.parametrize("make", [one_class.WALS, one_class.UserWALS, one_class.ItemWALS])
def test_a_wals_sweep_equals_the_dense_computation(make, ridge):
    matrix, q = binary(), np.random.default_rng(0).normal(0, 0.3, (25, 4))
    model = make(4, 0.2, 0.1, sweeps=1, steps=10, ridge=ridge)
    got = model.factorise(matrix, q.astype(np.float32))
    r = matrix.toarray()
    w = np.where(r, 1, np.outer(*model.missing_weights(*matrix.nonzero(), r.shape)))
    assert w[r == 0].mean() == pytest.approx(0.2)

    def solved(r, w, other):
        ridges = 0.1 * (w.sum(1) if ridge == "weighted" else np.ones(len(w)))
        return np.array(
            [
                np.linalg.lstsq((other.T * b) @ other + c * np.eye(4), other.T @ a)[0]
                for a, b, c in zip(r, w, ridges, strict=True)
            ]
        )

    p = solved(r, w, q)
    np.testing.assert_allclose(got[0] @ got[1].T, p @ solved(r.T, w.T, p).T, atol=1e-3)


@pytest.mark.parametrize("ratio", [0.5, 3.0, 100.0])
def test_sampled_zeros_are_distinct_missing_cells_and_follow_their_scheme(ratio):
    matrix, rng = binary(200, 60), np.random.default_rng(0)
    drawn = {}
    for make in (one_class.SALS, one_class.UserSALS, one_class.ItemSALS):
        drawn[make] = users, items = make(ratio=ratio).zeros(matrix, rng)
        assert (
            len(set(zip(users, items, strict=True)))
            == len(users)
            == min(ratio * matrix.nnz, 12_000 - matrix.nnz)
        )
        assert not matrix[users, items].any()
    if ratio < 100:
        busy = {make: matrix.getnnz(1)[users].mean() for make, (users, _) in drawn.items()}
        assert busy[one_class.UserSALS] > busy[one_class.SALS]


def test_one_sgd_step_on_a_worked_example():
    p, q, none = np.float32([[0.5, 0.2]]), np.float32([[0.4, 0.6]]), np.zeros(0, np.float32)
    timing = rating.TimeTerms(None, None, 2, False).tables
    cells = (np.array([0, 1]), np.int32([0]), np.float32([4]))
    descend(np.array([0]), cells, (none, none), (p, q, p[:0]), timing, np.float32(0.1), np.float32(0.02))
    np.testing.assert_allclose([p[0], q[0]], [[0.6462, 0.4204], [0.5832, 0.6724]], atol=1e-5)


def test_the_linear_time_svdpp_equals_the_rule_as_written():
    rng, rate, decay = np.random.default_rng(0), 0.05, 0.1
    p, q, y = (rng.normal(0, 0.3, (n, 3)).astype(np.float32) for n in (1, 4, 4))
    ratings, none = np.float32([1, -2, 0.5, 2]), np.zeros(0, np.float32)
    own, items, implicit = p[0].copy(), q.copy(), y.copy()
    for item, value in enumerate(ratings):
        taste, vector = own + implicit.sum(0) / 2, items[item].copy()
        error = value - taste @ vector
        own += rate * (error * vector - decay * own)
        items[item] += rate * (error * taste - decay * vector)
        implicit += rate * (error * vector / 2 - decay * implicit)
    cells, timing = (
        (np.array([0, 4]), np.int32(range(4)), ratings),
        rating.TimeTerms(None, None, 3, False).tables,
    )
    descend(np.array([0]), cells, (none, none), (p, q, y), timing, np.float32(rate), np.float32(decay))
    np.testing.assert_allclose(np.vstack([p, q, y]), np.vstack([own, items, implicit]), atol=1e-5)


def planted_ratings(drift=0.0):
    rng = np.random.default_rng(0)
    users, items = np.divmod(rng.choice(200 * 100, 10_000, replace=False), 100)
    p, q, days = rng.normal(0, 0.7, (200, 2)), rng.normal(0, 0.7, (100, 2)), rng.integers(0, 1000, len(users))
    moods = drift * (days / 500 - 1) * (rng.normal(size=200)[users] + rng.normal(size=100)[items])
    values = (
        3
        + rng.normal(0, 0.3, 100)[items]
        + (p[users] * q[items]).sum(1)
        + moods
        + rng.normal(0, 0.3, len(users))
    )
    return pl.DataFrame(
        {
            "user": users.astype(str),
            "item": items.astype(str),
            "rating": values.clip(1, 5),
            "time": days * DAY,
        }
    )


def rmse(model, rows):
    model.fit(Training.of(rows[2000:]))
    held = rows[:2000]
    return np.sqrt(
        ((model.predict(held["user"], held["item"], held["time"]) - held["rating"].to_numpy()) ** 2).mean()
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "gap"),
    [
        (rating.Bias, surprise.BaselineOnly, 1e-3),
        (rating.MF, surprise.SVD, 0.03),
        (rating.SVDpp, surprise.SVDpp, 0.04),
    ],
)
def test_rating_models_agree_with_surprise(ours, theirs, gap):
    rows = planted_ratings()
    data = surprise.Dataset.load_from_df(rows[2000:, :3].to_pandas(), surprise.Reader()).build_full_trainset()
    peer = theirs(verbose=False) if theirs is surprise.BaselineOnly else theirs(random_state=0)
    expected = surprise.accuracy.rmse(peer.fit(data).test(rows[:2000, :3].rows()), verbose=False)
    assert rmse(ours(), rows) == pytest.approx(expected, abs=gap)


def test_timesvdpp_beats_svdpp_on_planted_drift_and_equals_it_without_times():
    rows = planted_ratings(drift=0.6)
    assert rmse(rating.TimeSVDpp(), rows) < rmse(rating.SVDpp(), rows) - 0.03
    models = rating.TimeSVDpp(), rating.SVDpp()
    for model in models:
        model.fit(Training.of(rows.drop("time")))
    np.testing.assert_allclose(*(model.predict(rows["user"], rows["item"]) for model in models))


def test_filled_svd_equals_the_svd_of_the_filled_matrix():
    rows = planted_ratings()
    model = rating.FilledSVD(4)
    model.fit(training := Training.of(rows))
    data, values = training.ratings, rows["rating"].to_numpy() - model.mean
    filled = np.tile(np.bincount(data.items, values) / np.bincount(data.items), (200, 1))
    filled[data.users, data.items] = values
    u, s, v = np.linalg.svd(filled)
    np.testing.assert_allclose(
        model.score(data.user_ids[0], data.item_ids), model.mean + (u[0, :4] * s[:4]) @ v[:4], atol=1e-3
    )


def test_the_ratings_scenario_puts_factors_ahead_of_biases_and_the_foil(tmp_path):
    data = planted_ratings().with_columns(pl.col("time") + 10**15)
    scores = run(tmp_path, Coin(), "ratings", data=data, rankers="bias,als,filled-svd").results["rankers"]
    assert scores["als"]["rmse"]["high"] < min(scores[name]["rmse"]["low"] for name in ("bias", "filled-svd"))
    assert scores["als"]["mae"]["mean"] < scores["als"]["rmse"]["mean"]
    with pytest.raises(AgentCFError, match="has none"):
        run(tmp_path / "purchases", Coin(), "ratings")


def test_the_one_class_scenario_puts_weights_and_ensembles_ahead(tmp_path):
    settings = {"options.splits": 1, "options.factors": [2, 8]}
    data = shop(users=120, ratings=True).drop("rating")
    results = run(tmp_path, Coin(), "one-class", settings, data=data, rankers="wals,sals,amau,pop").results
    scores = results["rankers"]
    for metric in ("map", "hlu"):
        assert min(scores[n][metric]["low"] for n in ("wals", "sals")) > scores["pop"][metric]["high"]
    assert scores["wals"]["map"]["mean"] > scores["amau"]["map"]["mean"]
    assert [x for x, _ in results["plots"][0]["series"]["wals"]] == [2, 8]


def test_ease_equals_its_closed_form_and_refuses_a_huge_catalogue():
    model = EASE(5.0)
    model.fit(training := Training.of(example_rows()))
    x = training.likes.matrix.toarray()
    inverse = np.linalg.inv(x.T @ x + 5 * np.eye(x.shape[1]))
    weights = -inverse / np.diag(inverse) + np.eye(len(inverse))
    np.testing.assert_allclose(
        model.score(training.likes.user_ids[3], training.likes.item_ids), x[3] @ weights, atol=1e-4
    )
    with pytest.raises(AgentCFError, match="GiB"):
        model.fit(Training.of(pl.DataFrame({"user": "u", "item": np.arange(600_000).astype(str)})))


def test_similar_items_and_top_k():
    model = one_class.WALS(factors=3, regularization=0.5)
    model.fit(Training.of(example_rows()))
    assert set(model.similar("i0", 5)) < set(ITEMS[3::3])
    assert set(model.top("u0", 2)) == set(ITEMS[:27:3]) - set(example_rows().filter(user="u0")["item"])


def test_sasrec_never_looks_ahead_and_padding_gives_no_nan():
    network = Network(9, 5, 8, 0.0).eval()
    with torch.no_grad():
        states = network(torch.tensor([[0, 0, 1, 2, 3], [0, 0, 1, 2, 7], [0, 0, 0, 0, 0]]))
    assert states.isfinite().all()
    assert torch.allclose(states[0, :4], states[1, :4], atol=1e-6)
    assert not torch.allclose(states[0, 4], states[1, 4], atol=1e-3)
