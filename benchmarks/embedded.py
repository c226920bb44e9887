"""Training and ranking with the embedded engine, against the same prompts through plain transformers."""

import time

import torch
import transformers

import agentcf
from agentcf.llm.embedded.engine import Engine
from agentcf.llm.embedded.model import open_operations
from agentcf.llm.embedded.operations import Operations, Work
from agentcf.llm.options import ModelOptions
from agentcf.llm.protocol import Reply, Request
from benchmarks.measuring import Bench, seconds

USERS = 10
SAMPLED = 8
"""The peer is timed on one prompt in this many."""


def run(bench: Bench) -> None:
    options, works, spent = ModelOptions(), list[Work](), [0.0]
    real = Operations.answer

    def timed(self: Operations, requests: list[Request]) -> list[Reply]:
        works.extend(map(self.work, requests))
        start = time.perf_counter()
        replies = real(self, requests)
        spent[0] += time.perf_counter() - start
        return replies

    Operations.answer = timed
    choices = {"users": USERS, "recipe": "grounded", "rankers": "B", "repeats": 1, "out": bench.folder}
    agentcf.run("paper", data=bench.data("cds-dense"), progress=agentcf.Progress(), **choices)
    Operations.answer = real
    engine: Engine = open_operations(options).engine
    pairs = [pair for work in works for pair in work.pairs][::SAMPLED]
    for dtype in dict.fromkeys((torch.float32, engine.like.dtype)):
        name = options.name.removeprefix("local/")
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype).to(engine.device)
        peer = SAMPLED * seconds(lambda model=model: plain(model, pairs))
        bench.target(f"embedded engine over plain transformers in {dtype}", peer / spent[0], least=3)


@torch.inference_mode()
def plain(model: transformers.PreTrainedModel, pairs: list[tuple[tuple[int, ...], tuple[int, ...]]]) -> None:
    for context, rest in pairs:
        logits = model(torch.tensor([context + rest], device=model.device)).logits[0, len(context) - 1 : -1]
        logits.float().log_softmax(-1)[range(len(rest)), list(rest)].sum().item()
