import random

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from agentcf import AgentCFError
from agentcf.baselines.bandits.cofiba import COFIBA
from agentcf.baselines.bandits.graphs import Clusters, sparse_graph
from agentcf.baselines.bandits.policies import CLUB, DynUCB, LinUCBInd, LinUCBOne
from tests.support.models import Coin, Overlap
from tests.support.running import covers, run

USERS, ITEMS = 48, 24


def likes(user, item):
    """Two clusters of items. The first parts even users from odd ones, the second low from high."""
    group = user % 2 if item < ITEMS // 2 else user < USERS // 2
    return group == item % 2


def played(policy, rounds, features=None, size=4, truth=likes):
    rng, choices, payoffs = random.Random(0), [], []
    policy.start(USERS, ITEMS, features, 0)
    for _ in range(rounds):
        user = rng.randrange(USERS)
        choices.append(item := policy.choose(user, rng.sample(range(ITEMS), size)))
        payoffs.append(float(rng.random() < (0.95 if truth(user, item) else 0.05)))
        policy.learn(user, item, payoffs[-1])
    return choices, np.mean(payoffs)


@pytest.mark.parametrize("policy", [COFIBA(alpha2=1e6), CLUB(alpha2=1e6), DynUCB(groups=1)], ids=type)
def test_with_one_cluster_every_policy_is_linucb_one(policy):
    assert played(policy, 500) == played(LinUCBOne(), 500)


@pytest.mark.parametrize(
    "make", [LinUCBInd, LinUCBOne, lambda: CLUB(alpha2=0.5), DynUCB, lambda: COFIBA(alpha2=0.15)]
)
def test_one_hot_items_equal_identity_vectors(make):
    assert played(make(), 400) == played(make(), 400, np.eye(ITEMS))


def test_bounds_and_edge_deletion_on_a_worked_example():
    for alpha2, clusters in ((0.3517, 2), (0.3519, 1)):
        policy = COFIBA(1.0, alpha2)
        policy.start(2, 2, None, 0)
        policy.learn(0, 0, 1.0)
        assert len({policy.user_cluster(user, 0) for user in (0, 1)}) == clusters
        assert policy.bounds(0, [0, 1]) == pytest.approx([1.241152, 1.048147])


@pytest.mark.parametrize(
    "features", [None, np.random.default_rng(0).normal(0, 0.5, (ITEMS, 4))], ids=["one-hot", "dense"]
)
def test_cached_sums_equal_sums_made_afresh(features):
    played(policy := COFIBA(alpha2=0.12), 1500, features)
    assert policy.clusters()[1] > 1
    for user, item in zip(range(USERS), list(range(ITEMS)) * 2, strict=True):
        fellows = [v for v in range(USERS) if policy.user_cluster(v, item) == policy.user_cluster(user, item)]
        assert policy.pool(user, item).guess(item) == pytest.approx(policy.ridge.pool(fellows).guess(item))


@given(st.integers(1, 25), st.integers(0, 1000))
def test_clusters_are_the_components_of_what_is_left(count, seed):
    rng, graph = random.Random(seed), Clusters(sparse_graph(count, np.random.default_rng(seed)))
    for _ in range(2 * count):
        node = rng.randrange(count)
        list(graph.cut(node, [other for other in graph.neighbours(node) if rng.random() < 0.7]))
        total, labels = connected_components(
            np.array([[b in graph.neighbours(a) for b in range(count)] for a in range(count)])
        )
        assert graph.count == total == len({(label, graph.label(n)) for n, label in enumerate(labels)})
        assert set(graph.members(graph.label(node))) == set(np.flatnonzero(labels == labels[node]))


def impressions(propensity=0.25):
    rng = np.random.default_rng(0)
    items, groups = rng.integers(4, size=6000), rng.integers(2, size=6000)
    clicks = rng.random(6000) < np.where(items == groups, 0.8, 0.1)
    return pl.DataFrame(
        {"item_id": items, "user_feature_0": groups, "click": clicks * 1, "propensity_score": propensity}
    )


def test_replay_keeps_a_quarter_of_the_log_and_finds_the_true_click_rate(tmp_path):
    impressions().write_csv(log := tmp_path / "log.csv")
    results = run(tmp_path / "run", Coin(), "bandits", data=log, rankers="linucb-ind,linucb-one").results
    assert covers(results["rankers"]["linucb-ind"]["click_rate"], 0.8, slack=0.04)
    assert results["rankers"]["linucb-one"]["click_rate"]["mean"] == pytest.approx(0.45, abs=0.05)
    assert results["tables"][0]["rows"][0][3] == pytest.approx(4800 / 4, rel=0.1)


def test_replay_refuses_a_log_that_may_not_be_uniform(tmp_path):
    with pytest.raises(AgentCFError, match="propensities in this log vary"):
        run(tmp_path, Coin(), "bandits", data=impressions(np.linspace(0.1, 0.4, 6000)))
    with pytest.raises(AgentCFError, match=r"options\.uniform"):
        run(tmp_path, Coin(), "bandits", data=impressions().drop("propensity_score"))


@pytest.mark.parametrize("features", ["one-hot", "embedded"])
def test_a_simulation_from_a_log(tmp_path, features):
    settings = {"options.rounds": 3000, "options.features": features, "tune": False}
    results = run(tmp_path, Coin(), "bandits", settings).results
    assert results["rankers"]["linucb-ind"]["click_rate"]["low"] > 0.15
    assert {"Click rate so far", "User clusters"} <= {plot["title"] for plot in results["plots"]}


def test_a_population_plays_the_users(tmp_path, trained):
    model = Overlap()
    results = run(
        tmp_path, model, "bandits", {"options.rounds": 6000}, from_run=trained, rankers="linucb-ind"
    ).results
    assert results["usage"]["requests"] == len(model.prompts) > 60
    assert results["rankers"]["linucb-ind"]["click_rate"]["low"] > 0.2


def test_cofiba_beats_both_extremes_on_planted_clusters_and_recovers_them():
    """Three clusters of items. Two split the users in different ways; on the third, all users agree."""
    users, kinds = range(24), [range(2), range(2, 4), range(4, 124)]

    def liked(user, item):
        return item % 6 == 0 if item in kinds[2] else (user % 2, user // 12)[item // 2] == item % 2

    def clicks(policy):
        rng, total = random.Random(0), 0
        policy.start(len(users), 124, None, 0)
        for _ in range(12_000):
            user, items = rng.choice(users), rng.choice(kinds)
            item = policy.choose(user, rng.sample(items, min(len(items), 5)))
            policy.learn(user, item, float(liked(user, item)))
            total += liked(user, item)
        return total

    extremes = [clicks(make(alpha)) for make in (LinUCBOne, LinUCBInd) for alpha in (0.03, 0.1, 0.3)]
    cofiba = COFIBA(0.1, 0.25)
    assert clicks(cofiba) > 1.03 * max(extremes)
    labels = [{cofiba.items.label(item) for item in kind} for kind in kinds]
    assert len(labels[2]) == 1
    assert sum(map(len, labels)) == len(set.union(*labels))
    for item in (0, 2, 4):
        found = {(cofiba.user_cluster(user, item), liked(user, item)) for user in users}
        assert len(found) == len(dict(found)) == (1 if item in kinds[2] else 2)
