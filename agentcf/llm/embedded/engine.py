"""Batched scoring and generation with a Hugging Face causal model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from agentcf.llm.embedded.attention import BLOCK, Attend, Decoder, Tree, TreeAttention

Tokens = tuple[int, ...]

PASS_TOKENS = {"cpu": 1024, "mps": 4096, "cuda": 16384}
DECODE_TOKENS = 40_000
LOGITS_SHARE = 8
"""Logits are worked out for an eighth of a pass at a time."""
SHORTLIST = 48


@dataclass(frozen=True)
class Generation:
    """A prompt to continue.

    `pick` is given the tokens written so far and the likeliest next ones with their logits, best
    first. It returns the token to write, or None to stop.
    """

    prompt: Tokens
    limit: int
    pick: Callable[[list[int], list[int], list[float]], int | None]


class Engine:
    def __init__(self, model: Any, parameters: int) -> None:
        self.parameters = parameters
        config = model.config.get_text_config()
        # Attention here has no sliding window, so prompts must fit inside one.
        limits = (getattr(config, name, None) for name in ("max_position_embeddings", "sliding_window"))
        self.context: int = min(filter(None, limits), default=2048)
        self.halted = False
        self.body = model.base_model
        self.head = model.get_output_embeddings()
        self.like: Tensor = model.get_input_embeddings().weight
        self.device = self.like.device
        self.room = PASS_TOKENS[self.device.type]

    @torch.inference_mode()
    def score(self, pairs: Sequence[tuple[Tokens, Tokens]]) -> list[list[float]]:
        """The log-probability of each token of each continuation, given its context."""
        scores: list[list[float]] = [[] for _ in pairs]
        size = self.room // LOGITS_SHARE
        for rows, tree in self._trees([context + rest[:-1] for context, rest in pairs]):
            hidden = self._read(tree, TreeAttention(tree, self.like))
            wanted = [
                (row, node, token)
                for row, path in zip(rows, tree.paths, strict=True)
                for node, token in zip(path[len(pairs[row][0]) - 1 :], pairs[row][1], strict=True)
            ]
            for start in range(0, len(wanted), size):
                owners, nodes, tokens = zip(*wanted[start : start + size], strict=True)
                logits = self.head(hidden[list(nodes)]).log_softmax(-1, dtype=torch.float32)
                for row, value in zip(owners, logits[range(len(nodes)), list(tokens)].tolist(), strict=True):
                    scores[row].append(value)
        return scores

    @torch.inference_mode()
    def generate(self, jobs: Sequence[Generation]) -> list[list[int]]:
        written: list[list[int]] = [[] for _ in jobs]
        waiting = sorted(range(len(jobs)), key=lambda n: len(jobs[n].prompt) + jobs[n].limit)
        while waiting:
            longest = jobs[waiting[-1]]
            size = max(1, DECODE_TOKENS // (len(longest.prompt) + longest.limit))
            size = -(-len(waiting) // -(-len(waiting) // size))
            waiting, batch = waiting[:-size], waiting[-size:]
            self._decode([jobs[n] for n in batch], [written[n] for n in batch])
        return written

    def _decode(self, jobs: list[Generation], written: list[list[int]]) -> None:
        decoder = Decoder([len(job.prompt) for job in jobs], max(job.limit for job in jobs), self.like)
        last: dict[int, Tensor] = {}
        for rows, tree in self._trees([job.prompt for job in jobs]):
            hidden = self._read(tree, TreeAttention(tree, self.like, decoder.keeper(rows, tree)))
            last.update(zip(rows, hidden[[path[-1] for path in tree.paths]], strict=True))
        live = list(range(len(jobs)))
        hidden = torch.stack([last[n] for n in live])
        done: set[int] = set()
        while True:
            logits, tokens = (x.tolist() for x in self.head(hidden).topk(SHORTLIST))
            for row, n in enumerate(live):
                if n in done:
                    continue
                if (token := jobs[n].pick(written[n], tokens[row], logits[row])) is not None:
                    written[n].append(token)
                if token is None or len(written[n]) >= jobs[n].limit:
                    done.add(n)
            going = [row for row, n in enumerate(live) if n not in done]
            if not going:
                return
            # Dropping finished rows copies the cache, so it waits until they are a fair share.
            if len(going) <= 0.6 * len(live):
                decoder.retain(going)
                live = [live[row] for row in going]
            decoder.advance()
            newest = [written[n][-1:] or [0] for n in live]
            places = [[len(jobs[n].prompt) + len(written[n]) - 1] for n in live]
            hidden = self._forward(newest, places, decoder)[:, 0]

    def _trees(self, sequences: Sequence[Tokens]) -> Iterator[tuple[list[int], Tree]]:
        rows: list[int] = []
        tree = Tree()
        for row in sorted(range(len(sequences)), key=sequences.__getitem__):
            sequence = sequences[row]
            shared = tree.shared(sequence)
            # A pass may run over rather than compute a long shared prefix again in the next one.
            limit = self.room * (3 if shared > BLOCK else 1)
            if rows and len(tree.tokens) + len(sequence) - shared > limit:
                yield rows, tree
                rows, tree = [], Tree()
            rows.append(row)
            tree.add(sequence)
        if rows:
            yield rows, tree

    def _read(self, tree: Tree, attend: Attend) -> Tensor:
        padding = [0] * (-len(tree.tokens) % BLOCK)
        return self._forward([tree.tokens + padding], [tree.depths + padding], attend)[0]

    def _forward(self, tokens: list[list[int]], places: list[list[int]], attend: Attend) -> Tensor:
        if self.halted:
            raise InterruptedError
        hidden: Tensor = self.body(
            input_ids=torch.tensor(tokens, device=self.device),
            position_ids=torch.tensor(places, device=self.device),
            use_cache=False,
            attend=attend,
        ).last_hidden_state
        return hidden
