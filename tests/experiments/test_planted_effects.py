"""Each measurement shows an effect that a scripted model plants, and none for a model that flips coins."""

import re
from dataclasses import replace

import polars as pl
import pytest

from agentcf.experiments.fidelity import recognised
from tests.support.models import Coin, First, Hearsay, Overlap, kinds_in
from tests.support.running import covers, ndcg, run
from tests.support.shop import shop

both_recipes = pytest.mark.parametrize("recipe", ["grounded", "paper"])


def measures(out, scenario, model, options=None, **choices):
    settings = {f"options.{key}": value for key, value in (options or {}).items()} | {
        "model.budget_tokens": 10**9
    }
    results = run(out / type(model).__name__, model, scenario, settings, **choices).results
    assert results["tables"]
    assert list((out / type(model).__name__ / "plots").glob("*.svg"))
    if type(model) is not Coin:
        assert (out / type(model).__name__ / "transcripts" / f"{scenario}.txt").read_text()
    return results["measures"]


class Suggestible(Overlap):
    """Follows a review, and the more so if its writer shares the reader's taste."""

    def text(self, request, field):
        if "Write your review" in request.prompt:
            return "splendid" if "You liked" in request.prompt else "dreadful"
        return super().text(request, field)

    def rating(self, request):
        reader, _, review = request.prompt.partition("A review says")
        kin = bool(set(kinds_in(reader.partition("\n\n")[0])) & set(kinds_in(review)))
        return 0.5 + (0.2 + 0.2 * kin) * (("splendid" in review) - ("dreadful" in review))


@both_recipes
def test_reviews(tmp_path, recipe):
    choices = {"data": shop(users=90, ratings=True), "recipe": recipe}
    planted, coin = (measures(tmp_path, "reviews", model, **choices) for model in (Suggestible(), Coin()))
    assert (
        planted["favourable, similar"]["low"] > 0.1 > -0.1 > planted["unfavourable, similar, masked"]["high"]
    )
    assert planted["kinship"]["low"] > 0
    assert planted["neutral review"]["mean"] == planted["nothing to read"]["mean"] == 0
    assert covers(coin["sentiment"], 0)
    assert covers(coin["kinship"], 0)


def test_reviews_use_real_text_where_there_is_some(tmp_path):
    data = shop(users=90, ratings=True).with_columns(review=pl.format("My own words, {} stars.", "rating"))
    model = Coin()
    measures(tmp_path, "reviews", model, data=data)
    assert not [prompt for prompt in model.prompts if "Write your review" in prompt]
    assert [prompt for prompt in model.prompts if "My own words, 1 stars" in prompt]


@pytest.mark.parametrize("cold", ["stripped", "left-out"])
def test_cold_start(tmp_path, cold):
    planted, coin = (
        measures(tmp_path, "cold-start", m, {"cold": cold}, data=shop(users=100)) for m in (Hearsay(), Coin())
    )
    assert planted["recovered"]["low"] > 0.5
    assert planted["similarity"]["low"] > 0
    assert planted["all warmed"]["low"] > 0
    assert covers(coin["warming"], 0)
    assert "recovered" not in coin


class Gossip(Overlap):
    def text(self, request, field):
        return super().text(request, field) + " and bagpipes" * ("bagpipes" in request.prompt)


@both_recipes
def test_propagation(tmp_path, recipe):
    planted, coin = (measures(tmp_path, "propagation", model, recipe=recipe) for model in (Gossip(), Coin()))
    assert planted["users at 2"]["low"] > 0.2
    assert planted["users at 2, nothing planted"]["high"] == coin["users at 2"]["high"] == 0


class Polished(Coin):
    def text(self, request, field):
        return "marvellous" if "Write a better" in request.prompt else super().text(request, field)

    def scores(self, request):
        return [float("marvellous" in option) for option in request.options]


def test_ads(tmp_path):
    planted, coin = (measures(tmp_path, "ads", model) for model in (Polished(), Coin()))
    assert planted["team less single, picked"]["low"] > 0.9
    assert covers(coin["team less single, picked"], 0)
    assert covers(coin["team less plain, would buy"], 0)


class Fashionable(Coin):
    def scores(self, request):
        return [-int(re.search(r"no(\d+)", option)[1]) for option in request.options]


def test_bias(tmp_path):
    first, popular, coin = (measures(tmp_path, "bias", model) for model in (First(), Fashionable(), Coin()))
    for chooser in ("agents", "llmrank"):
        assert first[f"{chooser}, first"]["mean"] == 1
        assert first[f"{chooser}, popular"]["mean"] == popular[f"{chooser}, first"]["mean"] == 0.5
        assert popular[f"{chooser}, popular"]["low"] > 0.7
        assert covers(coin[f"{chooser}, first"], 0.5)
        assert covers(coin[f"{chooser}, popular"], 0.5)


class Introspective(Hearsay):
    """Needs both summaries, and learns only after a wrong choice."""

    def text(self, request, field):
        held = kinds_in(request.prompt.partition(".")[0])
        if "predicted this" in request.prompt:
            return held[0] if held else "nothing much"
        return super().text(request, field)

    def scores(self, request):
        return super().scores(replace(request, user=request.user.partition(".")[0]))


def test_ablation(tmp_path):
    planted, coin = (measures(tmp_path, "ablation", model) for model in (Introspective(), Coin()))
    for name in ("no autonomous interaction", "no user agents", "no item agents"):
        assert planted[f"{name}, change"]["high"] < 0
        assert covers(coin[f"{name}, change"], 0)
    assert measures(tmp_path, "ablation", Overlap())["reflection"]["low"] > 0
    assert covers(coin["reflection"], 0)


def test_fidelity(tmp_path):
    planted, coin = (
        measures(tmp_path, "fidelity", m, data=shop(users=90, ratings=True)) for m in (Overlap(), Coin())
    )
    for how in ("ranking", "each item alone"):
        assert planted[f"agents, {how}, 1:1"]["low"] > 0.8
        for ratio in (1, 3, 9):
            assert covers(coin[f"agents, {how}, 1:{ratio}"], 1 / (1 + ratio))
    assert (
        planted["agents, error"]["high"]
        < planted["mean of all ratings, error"]["low"]
        < coin["agents, error"]["mean"]
    )


def test_recognition_is_chance_when_all_tie_and_sure_when_first():
    assert [recognised((0, 10), 9, ratio) for ratio in (1, 3, 9)] == pytest.approx([1 / 2, 1 / 4, 1 / 10])
    assert [recognised((0, 1), 9, 3), recognised((1, 1), 9, 1), recognised((1, 1), 9, 9)] == pytest.approx(
        [1, 8 / 9, 0]
    )


def test_compare_pools_seeds_and_always_shows_the_classics(tmp_path):
    choices = {"data": shop(ratings=True), "rankers": "B,random"}
    once = run(tmp_path, Overlap(), "compare", **choices)
    single = ndcg(once, "random")
    pooled = run(tmp_path, Overlap(), "compare", {"options.seeds": 3}, **choices)
    assert list(pooled.results["rankers"]) == ["B", "random", "bpr", "wals", "mf"]
    assert ndcg(pooled, "random")["high"] - ndcg(pooled, "random")["low"] < single["high"] - single["low"]
    assert pooled.results["comparisons"][0]["verdict"] == "better"
    assert len(pl.read_csv(tmp_path / "scores.csv")) == 5 * 60


def test_compare_flags_a_split_that_a_shortcut_wins(tmp_path, trained):
    last = pl.col("timestamp") == pl.col("timestamp").max().over("user_id")
    data = shop().with_columns(
        item_id=pl.when(last).then(pl.lit("new") + pl.col("user_id")).otherwise("item_id")
    )
    notes = run(tmp_path, Coin(), data=data).results["notes"]
    assert any("untrained items first" in note and "wins" in note for note in notes)
    assert "untrained items first" not in trained.results["shortcuts"]


def test_an_experiment_resumes_and_adds_to_a_run_without_training_again(tmp_path, trained):
    model = Overlap()
    first = run(tmp_path, model, "bias", from_run=trained).results
    assert set(first["usage"]["by_purpose"]) == {"pick"}
    asked = len(model.prompts)
    assert run(tmp_path, model, "bias", from_run=trained).results == first
    assert len(model.prompts) == asked
    run(tmp_path, model, "fidelity", from_run=trained)
    assert "Picks the popular item" in (tmp_path / "report.html").read_text()
