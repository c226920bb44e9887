import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcf.evaluation.intervals import interval, ratio_interval
from agentcf.evaluation.metrics import average_precision, half_life, metrics, place
from agentcf.evaluation.verdict import compare


@given(st.lists(st.integers(0, 2), min_size=2, max_size=6))
def test_ties_score_as_the_mean_over_every_way_of_breaking_them(scores):
    orders = itertools.permutations(range(len(scores)))
    ranks = np.array([sorted(order, key=lambda n: -scores[n]).index(0) + 1 for order in orders])
    got = metrics([place(scores, 0, len(scores))])
    assert got["mrr"][0] == pytest.approx((1 / ranks).mean())
    assert got["hit@1"][0] == pytest.approx((ranks == 1).mean())
    assert got["ndcg@5"][0] == pytest.approx(np.mean([1 / math.log2(r + 1) * (r <= 5) for r in ranks]))


def test_no_scores_is_exactly_chance():
    got = metrics([place(None, 3, 10)])
    assert [round(got[f"ndcg@{k}"][0], 3) for k in (1, 5, 10)] == [0.1, 0.295, 0.454]


def test_map_and_half_life_utility_on_a_worked_example():
    assert average_precision([1, 3]) == pytest.approx(0.833333)
    got, best = np.array([half_life([1, 3]), half_life([5])]).T
    assert 100 * got[0] / best[0] == pytest.approx(92.732365)
    assert ratio_interval(100 * got, best)["mean"] == pytest.approx(77.690505)


def test_intervals_cover_the_truth_about_as_often_as_they_say():
    rng = np.random.default_rng(0)
    found = [interval(rng.random(80)) for _ in range(200)]
    assert 0.9 <= np.mean([each["low"] < 0.5 < each["high"] for each in found]) <= 0.99


@pytest.mark.parametrize(
    ("users", "gap", "verdict"),
    [(500, 0.1, "better"), (500, -0.1, "worse"), (20_000, 0.0, "equivalent"), (50, 0.0, "too few users")],
)
def test_verdicts(users, gap, verdict):
    noise = np.random.default_rng(0).normal(0, 0.3, users)
    row = compare({"a": noise - noise.mean() + gap, "b": np.zeros(users)}, [("a", "b")], 0.02)[0]
    assert row["verdict"] == verdict
    assert row.get("users_needed", 2000) > 1000


def test_many_comparisons_of_equals_seldom_find_a_winner():
    rng, pairs = np.random.default_rng(0), [("0", str(n)) for n in range(1, 11)]
    trials = (compare({str(n): rng.random(60) for n in range(11)}, pairs, 0.02) for _ in range(60))
    assert np.mean([any(row["verdict"] in ("better", "worse") for row in rows) for rows in trials]) <= 0.1
