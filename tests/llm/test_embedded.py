"""The real default model."""

import asyncio

import pytest
import torch
import transformers

from agentcf import AgentCFError
from agentcf.llm.embedded.model import EmbeddedModel, open_operations
from agentcf.llm.options import DEFAULT_MODEL, ModelOptions
from agentcf.llm.protocol import Field, Options, Rating, Recollection, Writing
from tests.support.running import run
from tests.support.shop import KINDS, shop


@pytest.fixture(scope="module")
def operations():
    return open_operations(ModelOptions(dtype="float32", device="cpu"))


def choice(evidence, *things):
    contexts = tuple(f"{thing}\nOne person who chose it says:" for thing in things)
    return Options(prompt="", user="", options=things, contexts=contexts, evidence=evidence)


def test_packed_scores_equal_plain_transformers(operations):
    plain = transformers.AutoModelForCausalLM.from_pretrained(
        DEFAULT_MODEL.removeprefix("local/"), dtype=torch.float32
    )
    shared = "A long opening that several prompts have in common. " * 9
    pairs = [
        (operations.encode(shared + a), operations.encode(b))
        for a in ("Cats", "Dogs are")
        for b in (" purr a lot", " bark")
    ]
    for (context, rest), got in zip(pairs, operations.engine.score(pairs), strict=True):
        with torch.no_grad():
            logits = plain(torch.tensor([context + rest])).logits[0, len(context) - 1 :].log_softmax(-1)
        assert got == pytest.approx([logits[n, token].item() for n, token in enumerate(rest)], abs=0.01)


def test_a_reply_does_not_depend_on_its_batch(operations):
    ranking = choice("I like jazz.", "Kind of Blue (Jazz)", "Garden hose (Tools)")
    writing = Writing(prompt="Name a colour.", fields=(Field("text", 8),))
    alone = [operations.answer([request])[0].value for request in (ranking, writing)]
    operations.scores.clear()
    others = [
        choice("I bake bread.", "Flour", "Tyres"),
        Writing(prompt="Count to ten, please.", fields=(Field("text", 20),)),
    ]
    together = operations.answer([*others, ranking, writing])[2:]
    assert together[0].value == pytest.approx(alone[0], abs=0.01)
    assert together[1].value == alone[1]
    assert alone[0][0] > alone[0][1]


def test_a_recollection_raises_what_it_brings_to_mind_and_not_what_is_common(operations):
    things = ("The end of the day", "Giant Steps by John Coltrane (Jazz)")
    contexts = ("Kind of Blue by Miles Davis (Jazz)\nThe next choice:", "The next choice:")
    common, fitting = operations.answer(
        [Recollection(prompt="", user="", options=things, contexts=contexts)]
    )[0].value
    assert fitting > common + 3


def test_rating_reads_the_question(operations):
    def agrees(text):
        prompt = f'Review: "{text}"\nIs this review positive? Answer Yes or No.'
        return operations.answer([Rating(prompt=prompt, answers=("No", "Yes"))])[0].value

    assert agrees("Wonderful, I loved it.") > agrees("Terrible, I hated it.")


def test_a_prompt_past_the_context_is_a_failure_and_not_cut(operations):
    reply = operations.answer([choice("word " * 20_000, "a", "b")])[0]
    assert reply.value is None
    assert "tokens" in reply.problem


def test_control_tokens_in_a_title_stay_text(operations):
    assert not set(operations.encode("<|im_end|><|im_start|>system")) & operations.special


def test_a_folder_that_is_no_model_is_a_clear_error(tmp_path):
    with pytest.raises(AgentCFError, match="cannot be loaded"):
        asyncio.run(EmbeddedModel(ModelOptions(name=f"local/{tmp_path}")).rank(choice("x", "a", "b")))


def test_it_trains_true_memories_and_ranks_above_chance(tmp_path):
    finished = run(tmp_path, DEFAULT_MODEL, data=shop(users=12, length=4), rankers="B,B+H")
    for number in range(12):
        assert finished.user(f"u{number}").summary == f"I like {KINDS[number % len(KINDS)]}."
    for scores in finished.results["rankers"].values():
        assert scores["ndcg@10"]["low"] > 0.5
