import asyncio

import pytest

import agentcf
from agentcf import AgentCFError
from tests.support.models import Coin, Overlap
from tests.support.running import exported, run


def test_agents_are_found_by_id_or_title_with_suggestions(trained):
    assert trained.memory("the JAZZ guide no0").id == trained.memory("item:i0").id == "i0"
    with pytest.raises(AgentCFError, match="Did you mean: The jazz guide no0"):
        trained.memory("The jaz guide no0")
    with pytest.raises(AgentCFError, match=r"fits \d+ items"):
        trained.memory("jazz")


def test_every_version_leads_to_its_prompt_and_reply(trained):
    entry = trained.user("u1").summaries[-1]
    step, calls = trained.step(entry.step)
    call = next(call for call in calls if call.id == entry.call)
    assert (step.user, step.item) == ("u1", entry.source)
    assert trained.item(step.item).item.title in call.prompt
    assert entry.gist in call.reply


def test_diff_is_word_by_word(tmp_path):
    memory = run(tmp_path, Coin(), users=2).examples()[0]
    first, second = memory.summaries[:2]
    changes = memory.diff(first.step, second.step)
    assert changes[0][0] == "kept"
    assert " ".join(words for change, words in changes if change != "added") == first.text
    assert " ".join(words for change, words in changes if change != "removed") == second.text


@pytest.mark.parametrize(
    "query", ["sci-fi", "Schindler's", "Schindler\u2019s", "SCI-FI jazz", "éMILE", "100%", "[bold]"]
)
def test_search_takes_words_as_they_are_typed(hostile, query):
    assert len(hostile.search(query, 3)) == 3


@pytest.mark.parametrize("query", ["sci_fi", "%jazz", "àmile", "j*z", '" OR 1=1 --'])
def test_search_has_no_wild_cards(hostile, query):
    assert hostile.search(query).is_empty()


def test_search_by_meaning(trained):
    assert all(
        "astronomy" in text for text in trained.search("stars and telescopes", 5, meaning=True)["text"]
    )


def test_trace_follows_a_phrase_to_where_it_began(tmp_path):
    class Rumour(Overlap):
        def text(self, request, field):
            knows = "zither" in request.prompt or (
                "You really chose: The jazz guide no0" in request.prompt and field.name == "taste"
            )
            return super().text(request, field) + " zither" * knows

    finished = run(tmp_path, Rumour())
    chains = [
        finished.trace(f"user:{user}", "Zither")
        for user in finished.search("zither", 99).filter(kind="user")["agent"]
    ]
    chain = max(chains, key=len)
    assert len(chain) >= 3
    assert chain["source"].to_list() == [*chain["agent"][1:], "i0"]
    assert chain["step"].is_sorted(descending=True)


def test_what_if_changes_a_copy_and_its_ranking(tmp_path):
    class Literal(Overlap):
        def scores(self, request):
            return [float(request.user.split()[2].strip(".") in option) for option in request.options]

    original = run(tmp_path / "run", Literal())
    before = exported(original)
    table = original.what_if("u0", tmp_path / "edited", summary="I like sailing.", model=Literal()).frames()[
        0
    ]
    assert "jazz" in table.filter(table["B before"] == 1)["Item"].item()
    assert "sailing" in table.filter(table["B after"] == 1)["Item"].item()
    assert agentcf.Run(tmp_path / "edited").user("u0").summary == "I like sailing."
    assert (
        run(tmp_path / "scored", Literal(), from_run=tmp_path / "edited").user("u0").summary
        == "I like sailing."
    )
    original.what_if("u0", tmp_path / "reverted", revert=original.user("u0").notes[1].step, model=Literal())
    assert len(agentcf.Run(tmp_path / "reverted").user("u0").notes) == 2
    assert exported(original) == before
    with pytest.raises(AgentCFError, match="already holds"):
        original.what_if("u0", tmp_path / "run", summary="x", model=Literal())


def test_asking_one_agent_and_polling_by_segment(tmp_path):
    finished = run(tmp_path, Overlap())
    assert finished.ask("u2", "What do you read?", model=Overlap()) == "crime"
    results = finished.poll(["A night of jazz", "A day of baking"], segments=6, model=Overlap())
    shares = {row[0]: row[2]["mean"] for row in results["tables"][0]["rows"]}
    assert [share for name, share in shares.items() if name.endswith(". jazz")] == [1]
    assert [share for name, share in shares.items() if name.endswith(". baking")] == [0]
    assert "NDCG@10" in results["notes"][-1]
    assert results["transcripts"][0]["turns"]
    with pytest.raises(AgentCFError, match="Pass it again"):
        finished.ask("u2", "And now?")


def test_it_works_inside_a_running_event_loop(tmp_path):
    async def cell():
        return run(tmp_path, Coin(), users=3)

    finished = asyncio.run(cell())
    assert "<table>" in finished._repr_html_()
    assert finished.examples()[0].summary in finished.examples()[0]._repr_html_()
    assert finished.results.frames()[0].columns[3:6] == ["NDCG@10", "NDCG@10 low", "NDCG@10 high"]
