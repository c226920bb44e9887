"""A model that only counts, for estimates. Its replies never reach a run."""

import asyncio
import random
import time
from collections.abc import Sequence
from typing import Any

from agentcf.errors import AgentCFError
from agentcf.llm.options import ModelOptions
from agentcf.llm.protocol import (
    CHARACTERS_A_TOKEN,
    Model,
    Options,
    Rating,
    Recollection,
    Reply,
    Request,
    Writing,
)

FILL = 0.8
"""The share of a word limit that a reply is taken to use, where no free endpoint can show it."""
CHARACTERS_A_WORD = 6.5
SCHEMA_CHARACTERS = 170
SAMPLES = 3
_QUIET_TURNS = 20


class Rehearsal:
    """Answers in waves, as a server with a fixed latency would.

    `sampler` is a free endpoint. A few requests go to it, to measure its latency and how much it writes.
    """

    def __init__(self, options: ModelOptions, sampler: Model | None = None) -> None:
        self.options, self.sampler = options, sampler
        self.waves = 0
        self.latencies: list[float] = []
        self._lengths: dict[tuple[str, int], list[int]] = {}
        self._wave: list[asyncio.Future[None]] = []
        self._sampling = asyncio.Lock()
        self._rng = random.Random(0)

    async def write(self, request: Writing) -> Reply:
        value = {}
        for field in request.fields:
            length = await self._length(request, field.name, field.words)
            value[field.name] = " ".join(self._rng.randbytes(5).hex() for _ in range(round(length / 11) or 1))
        small = [f"{f.prompt or request.prompt} {' '.join(p for p, _ in f.phrases)}" for f in request.fields]
        return await self._reply(request, value, small)

    async def choose(self, request: Options) -> Reply:
        value = {
            "index": self._rng.randrange(len(request.options)),
            "reason": "reason " * 25 * request.explain,
        }
        return await self._reply(request, value, [text + request.evidence for text in request.contexts])

    async def rank(self, request: Options) -> Reply:
        value = self._rng.sample(range(len(request.options)), len(request.options))
        if isinstance(request, Recollection):
            return await self._reply(request, value, [*request.contexts, *request.options * 2])
        return await self._reply(request, value, [text + request.evidence for text in request.contexts])

    async def rate(self, request: Rating) -> Reply:
        return await self._reply(request, self._rng.randrange(2), [request.prompt, request.neutral])

    async def close(self) -> None:
        if self.sampler:
            await self.sampler.close()

    async def _length(self, request: Writing, name: str, words: int) -> float:
        async with self._sampling:
            seen = self._lengths.setdefault((name, words), [])
            while self.sampler and len(seen) < SAMPLES:
                started = time.monotonic()
                try:
                    reply = await self.sampler.write(request)
                except AgentCFError:
                    reply = Reply(None, problem="unreachable")
                if reply.problem:
                    await self.close()
                    self.sampler = None
                else:
                    self.latencies.append(time.monotonic() - started)
                    seen.append(len(" ".join(reply.value[name].split()[:words])))
        return sum(seen) / len(seen) if seen else FILL * words * CHARACTERS_A_WORD

    async def _reply(self, request: Request, value: Any, embedded: Sequence[str]) -> Reply:
        self._wave.append(answered := asyncio.get_running_loop().create_future())
        if len(self._wave) == 1:
            quiet = size = 0
            while quiet < _QUIET_TURNS:
                await asyncio.sleep(0)
                quiet, size = (quiet + 1 if size == len(self._wave) else 0), len(self._wave)
            self.waves += 1
            while self._wave:
                self._wave.pop(0).set_result(None)
        await answered
        read = sum(map(len, embedded)) if self.options.embedded else len(request.prompt) + SCHEMA_CHARACTERS
        return Reply(value, "", None, read // CHARACTERS_A_TOKEN, len(str(value)) // CHARACTERS_A_TOKEN)
