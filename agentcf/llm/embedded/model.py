"""Gathers concurrent requests into batches, and answers them on a worker thread."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from agentcf.llm.options import ModelOptions
from agentcf.llm.protocol import Options, Rating, Reply, Request, Writing

if TYPE_CHECKING:
    from agentcf.llm.embedded.operations import Operations

GATHER_SECONDS = 0.005


class EmbeddedModel:
    def __init__(self, options: ModelOptions) -> None:
        self.options = options
        self._operations: Operations | None = None
        self._waiting: list[tuple[Request, asyncio.Future[Reply]]] = []
        self._server: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1)

    async def write(self, request: Writing) -> Reply:
        return await self._ask(request)

    async def choose(self, request: Options) -> Reply:
        reply = await self._ask(request)
        if reply.problem:
            return reply
        value = {"index": reply.value.index(max(reply.value)), "reason": ""}
        return Reply(value, reply.raw, reply.sent, reply.prompt_tokens)

    async def rank(self, request: Options) -> Reply:
        return await self._ask(request)

    async def rate(self, request: Rating) -> Reply:
        return await self._ask(request)

    async def close(self) -> None:
        if self._server:
            self._server.cancel()
        if self._operations:
            self._operations.engine.halted = True
        self._thread.shutdown(wait=False)

    async def _ask(self, request: Request) -> Reply:
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._waiting.append((request, reply))
        if self._server is None or self._server.done():
            self._server = asyncio.create_task(self._serve())
        return await reply

    async def _serve(self) -> None:
        while self._waiting:
            # Those who were just answered are about to ask again; a fuller batch shares more.
            seen = 0
            while seen < (seen := len(self._waiting)):
                await asyncio.sleep(GATHER_SECONDS)
            batch, self._waiting = self._waiting, []
            try:
                replies = await self.answer([request for request, _ in batch])
            except Exception as error:
                for _, future in batch:
                    if not future.done():
                        future.set_exception(error)
                continue
            for (_, future), reply in zip(batch, replies, strict=True):
                if not future.done():
                    future.set_result(reply)

    async def answer(self, requests: list[Request]) -> list[Reply]:
        run = asyncio.get_running_loop().run_in_executor
        self._operations = self._operations or await run(self._thread, open_operations, self.options)
        return await run(self._thread, self._operations.answer, requests)


def open_operations(options: ModelOptions) -> "Operations":
    from agentcf.llm.embedded.loading import load
    from agentcf.llm.embedded.operations import Operations

    return Operations(*load(options), options)
