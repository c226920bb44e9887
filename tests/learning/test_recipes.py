import polars as pl
import pytest

from agentcf import AgentCFError
from agentcf.data.item import Item
from agentcf.learning.evidence import contradiction
from tests.support.models import Coin, First, Overlap
from tests.support.running import covers, exported, ndcg, run
from tests.support.shop import KINDS, shop

both_recipes = pytest.mark.parametrize("recipe", ["grounded", "paper"])


@both_recipes
def test_memories_are_the_same_at_any_concurrency(tmp_path, recipe):
    hurried = Coin()
    hurried.jitter = 0.003
    serial = run(tmp_path / "1", Coin(), recipe=recipe, concurrency=1)
    assert exported(serial) == exported(run(tmp_path / "128", hurried, recipe=recipe, concurrency=128))
    assert serial.results["steps"] == 60 * 7


@both_recipes
def test_held_out_items_change_no_training_prompt(tmp_path, recipe):
    """The targets are items that nobody trains on, so the negatives stay as they are."""
    prompts = []
    for name in ("alpha", "omega"):
        last = pl.col("timestamp") == pl.col("timestamp").max().over("user_id")
        swapped = {
            column: pl.when(last).then(pl.lit(name) + pl.col("user_id")).otherwise(column)
            for column in ("item_id", "title")
        }
        model = Coin()
        run(tmp_path / name, model, data=shop().with_columns(**swapped), recipe=recipe)
        prompts.append(sorted(prompt for prompt in model.prompts if "ranking" not in prompt))
        assert any(name in prompt for prompt in model.prompts)
    assert prompts[0] == prompts[1]


@both_recipes
def test_the_first_candidate_scores_at_chance_and_word_overlap_above(tmp_path, recipe):
    rankers = ["B", "B+R", "B+H"]
    first = run(tmp_path / "first", First(), recipe=recipe, repeats=3, rankers=rankers)
    overlap = run(tmp_path / "overlap", Overlap(), recipe=recipe, rankers=rankers)
    for ranker in rankers:
        assert covers(ndcg(first, ranker), 0.454)
        assert ndcg(overlap, ranker)["low"] > 0.5


def test_the_paper_recipe_shows_the_negative_first_and_tries_twice(tmp_path):
    finished = run(tmp_path, First(), recipe="paper", users=5)
    step, _ = finished.step(0)
    assert [choice.shown for choice in step.choices] == [(step.negative, step.item)] * 2
    assert {(entry.kind, entry.agent) for entry in step.entries} == {("user", step.user), ("item", step.item)}


def test_grounded_notes_cite_every_interaction_at_two_calls_a_step(trained):
    entries = trained.entries().filter(part="note")
    users, items = (entries.filter(kind=kind) for kind in ("user", "item"))
    assert len(users) == 60 * 7
    assert set(users.select("agent", "source", "step").rows()) == set(
        items.select("source", "agent", "step").rows()
    )
    usage = trained.results["usage"]["by_purpose"]
    assert usage["choose"]["requests"] + usage["reflect"]["requests"] <= 2 * len(users)
    assert trained.user("u0").summary == f"I like {KINDS[0]}."


def test_prompts_stay_bounded_however_long_the_history(tmp_path):
    longest = []
    for length in (16, 60):
        model = Coin()
        run(tmp_path / str(length), model, data=shop(18, 420, length), settings={"data.history": None})
        longest.append(max(map(len, model.prompts)))
    assert longest[1] < 1.3 * longest[0]


@pytest.mark.parametrize(
    ("text", "rejected"),
    [
        ("I dislike jazz.", True),
        ("noisy things like Death Metal Hits", True),
        ("jazz more than Death Metal Hits", False),
        ("jazz, but not opera", False),
    ],
)
def test_a_reflection_that_contradicts_the_record_is_caught(text, rejected):
    problem = contradiction([Item("1", "Kind of Blue", ("Jazz",))], "Death Metal Hits", {"taste": text})
    assert (problem is not None) == rejected


def test_a_rejected_reflection_is_asked_again_and_never_stored(tmp_path):
    class Contrary(Overlap):
        def text(self, request, field):
            kind = super().text(request, field)
            return kind if request.attempt or field.name == "taste" else f"I dislike {kind}."

    finished = run(tmp_path, Contrary(), users=6)
    assert finished.results["usage"]["unusable"] > 0
    assert not [memory for memory in finished.memories() if "dislike" in memory.summary]


def test_agents_refuse_a_log_with_no_item_text(tmp_path):
    data = shop().drop("title", "category")
    with pytest.raises(AgentCFError, match="--items"):
        run(tmp_path / "agents", Coin(), data=data)
    assert ndcg(run(tmp_path / "classic", Coin(), data=data, rankers="wals,bm25?"), "wals")["mean"] > 0.6


def test_a_prompt_can_be_replaced(tmp_path):
    (template := tmp_path / "mine.j2").write_text("Mine. {{ user }} {{ items | join }}")
    model = Coin()
    run(tmp_path / "run", model, users=3, settings={"prompts.choose": str(template)})
    assert sum(prompt.startswith("Mine.") for prompt in model.prompts) == 21
    template.write_text("{{ usr }}")
    with pytest.raises(AgentCFError, match=r"prompts\.choose"):
        run(tmp_path / "other", model, settings={"prompts.choose": str(template)})


def test_what_every_item_shares_is_no_reason_to_choose_one(tmp_path):
    class Selecting(Coin):
        def text(self, request, field):
            return field.phrases[0][0]

    data = shop(users=12).with_columns(
        title=pl.format("Gift card: {} world", "category"), category=pl.lit("Gift Cards")
    )
    assert run(tmp_path, Selecting(), data=data).user("u0").summary == f"I like {KINDS[0]}."
