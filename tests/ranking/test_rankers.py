import os
import re
import subprocess

import numpy as np
import polars as pl
import pytest

import agentcf
from agentcf import AgentCFError
from agentcf.ranking import index, vectors
from agentcf.ranking.training import Training, likes_of
from agentcf.recommending import Recommender
from agentcf.testing import RankerContract
from tests.support.models import Coin, Hearsay, Overlap
from tests.support.running import COMMAND, covers, exported, ndcg, run
from tests.support.shop import shop


class TestHistory(RankerContract):
    make = vectors.History


def test_controls_take_away_what_they_say(tmp_path):
    finished = run(
        tmp_path, Hearsay(), rankers="B,B:untrained,B:identity,B:swapped,llmrank", data=shop(users=66)
    )
    assert ndcg(finished, "B")["low"] > 0.6
    for control in ("B:untrained", "B:identity", "llmrank"):
        assert covers(ndcg(finished, control), 0.454, slack=0.04)
    assert ndcg(finished, "B:swapped")["mean"] < ndcg(finished, "B")["low"]
    assert finished.results["verdict"][0].startswith("B is better than B:untrained")


def test_blend_learns_to_ignore_a_model_that_guesses(tmp_path):
    finished = run(tmp_path, Coin(), rankers="blend,fast,B")
    assert (
        ndcg(finished, "blend")["mean"] > ndcg(finished, "fast")["mean"] - 0.08 > ndcg(finished, "B")["high"]
    )
    assert finished.results["rankers"]["fast"]["usage"]["requests"] == 0


def test_tuning_never_sees_the_test_targets(tmp_path):
    last = pl.col("timestamp") == pl.col("timestamp").max().over("user_id")
    chosen = []
    for name in ("a", "b"):
        data = shop().with_columns(
            item_id=pl.when(last).then(pl.lit(name) + pl.col("user_id")).otherwise("item_id")
        )
        results = run(tmp_path / name, Overlap(), data=data, rankers="blend,history,wals").results
        chosen.append([scores["parameters"] for scores in results["rankers"].values()])
    assert chosen[0] == chosen[1]


def test_a_class_of_ones_own_is_a_ranker(tmp_path):
    class Broken:
        def fit(self, training):
            pass

        def score(self, user, items):
            return [np.nan] * len(items)

    class Flat(Broken):
        def score(self, user, items):
            return [0] * len(items)

    assert ndcg(run(tmp_path, Coin(), rankers=[Flat]), "Flat")["mean"] == pytest.approx(0.4544, abs=1e-4)
    with pytest.raises(AgentCFError, match="finite"):
        run(tmp_path, Coin(), rankers=[Broken])


def test_recommendations_are_new_fitting_and_backed_by_notes(trained):
    picks = trained.recommend("u0", 3)
    assert not {pick.item.id for pick in picks} & set(shop().filter(user_id="u0")["item_id"])
    assert all("jazz" in pick.item.title for pick in picks)
    assert {note.agent for note in picks[0].user_notes} == {"u0"}
    assert {note.agent for note in picks[0].item_notes} == {picks[0].item.id}


def test_the_approximate_index_finds_what_the_exact_one_does(trained, monkeypatch):
    exact = [pick.item.id for pick in trained.recommend("u1", 4)]
    monkeypatch.setattr(index, "EXACT_ITEMS", 10)
    assert [pick.item.id for pick in agentcf.Run(trained.folder).recommend("u1", 4)] == exact


def test_a_population_takes_new_users_and_items_without_training_again(tmp_path):
    finished, model = run(tmp_path / "run", Overlap()), Overlap()
    before = exported(finished)
    more = pl.DataFrame({"user": ["new", "new", "u0"], "item": ["i1", "fresh", "fresh"]})
    items = pl.DataFrame({"item": ["fresh", "cold"], "title": ["Gardening at night", "Sailing for two"]})
    assert finished.learn(more, items, warm=True, model=model) == 4
    assert len(model.prompts) < 12
    assert [note.source for note in finished.item("fresh").notes] != []
    assert "sailing" in finished.item("cold").summary
    assert "gardening" in finished.recommend("new", 1)[0].item.title
    assert finished.learn(more, items, warm=True, model=model) == 0
    # What was added might be a test row, so a run that starts from this one leaves it out.
    assert exported(run(tmp_path / "child", model, from_run=finished)).startswith(before[:2000])
    assert finished.replay()["steps"] == 60 * 7


def _history(histories, titles):
    catalogue = {item: agentcf.Item(item, title) for item, title in titles.items()}
    ranker = vectors.History()
    ranker.fit(Training(catalogue, lambda: likes_of(histories)))
    return ranker


def test_items_with_one_text_are_told_apart_by_who_adopted_them():
    titles = {"jazz": "Jazz album", "sail": "Sailing boots", "tea": "Green tea", "a": "Box", "b": "Box"}
    histories = {
        "me": ["jazz"],
        "u1": ["jazz", "tea"],
        "u2": ["tea", "a"],
        "u3": ["sail", "b"],
        "u4": ["sail"],
    }
    # Nobody adopted both jazz and a, so the taste has to travel through tea.
    through_tea, unrelated = _history(histories, titles).score("me", ["a", "b"])
    assert through_tea > unrelated + 0.1


def test_a_user_who_shares_no_item_is_ranked_by_identity_alone():
    titles = {"jazz": "Jazz album", "sail": "Sailing boots", "a": "Box", "b": "Box"}
    ranker = _history({"me": ["jazz"], "u1": ["sail", "a"], "u2": ["sail", "a"]}, titles)
    adopted, new = ranker.score("me", ["a", "b"])
    assert adopted == pytest.approx(new, abs=1e-6)


def test_the_top_of_the_catalogue_is_the_top_by_score(trained):
    with trained.read() as journal:
        recommender = Recommender(journal)
    for user in ("u0", "u7"):
        items = sorted(set(recommender.population.catalogue) - set(recommender.touched[user]))
        best = sorted(recommender.ranker.score(user, items), reverse=True)[:12]
        assert [pick.score for pick in trained.recommend(user, 12)] == pytest.approx(best, abs=1e-4)


def test_another_package_registers_a_ranker(tmp_path, shop_file):
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[agentcf.rankers]\nflat = mine:Flat\ntypo = mine:Flta\n")
    (tmp_path / "mine.py").write_text(
        "class Flat:\n    def fit(self, training): pass\n"
        "    def score(self, user, items): return [0] * len(items)\n"
    )

    def command(ranker):
        words = [*COMMAND, "run", "baselines", "--data", shop_file, "--rankers", ranker]
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)

    assert re.search(r"flat .* 0\.454", command("flat").stdout)
    assert command("typo").stderr.splitlines()[-1].startswith("Error: 'typo' is registered as mine:Flta")
