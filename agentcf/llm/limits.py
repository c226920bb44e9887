"""What holds a request back: the budget, rate limits, and a server that asks for less."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from agentcf.errors import AgentCFError
from agentcf.llm.options import ModelOptions
from agentcf.llm.prices import FREE, price
from agentcf.llm.protocol import CHARACTERS_A_TOKEN, Reply, Request, Unavailable

FRAMING_TOKENS = 200
"""Allowed for the schema, the chat template and a complaint."""
RECOVERY = 0.1
"""A refusal takes one request off the concurrency and a reply gives this back, so about 9% are refused."""


class Budget:
    """In dollars or, while the price is unknown, in tokens."""

    def __init__(self, options: ModelOptions, usage: Mapping[str, Any]) -> None:
        self.options, self.price = options, price(options)
        self.cap = options.budget_usd if self.price else options.budget_tokens
        self.spent = self.cost(usage["prompt_tokens"], usage["completion_tokens"])
        self.reserved = 0.0

    def cost(self, prompt_tokens: float, completion_tokens: float) -> float:
        return (
            self.price.of(prompt_tokens, completion_tokens)
            if self.price
            else prompt_tokens + completion_tokens
        )

    def most(self, request: Request) -> float:
        """The worst case: every byte a token, and the longest reply."""
        return self.cost(
            len(request.prompt.encode(errors="replace")) + FRAMING_TOKENS, self.options.max_tokens
        )

    def allows(self, cost: float) -> bool:
        return self.price == FREE or self.spent + self.reserved + cost <= self.cap

    def exhausted(self) -> AgentCFError:
        if self.price:
            return AgentCFError(
                f"Stopped at the budget: ${self.spent:.4f} of ${self.cap:g} is spent, and another request "
                "could pass it. Run the same command with a higher --budget-usd to continue."
            )
        return AgentCFError(
            f"Stopped at {self.spent:,.0f} of {self.cap:,} tokens, the cap while the price of "
            f"{self.options.name} is unknown. To continue, give dollars per million tokens with "
            "--set model.input_price=X --set model.output_price=Y, or raise model.budget_tokens."
        )


class Gate:
    """Lets requests through in turn. Those in flight count against the budget at their worst case."""

    def __init__(
        self, options: ModelOptions, budget: Budget, sleep: Callable[[float], Awaitable[None]]
    ) -> None:
        self.options, self.budget, self._sleep = options, budget, sleep
        self._window = float(options.in_flight)
        self._flying = 0
        self._next_start = 0.0
        self._turn = asyncio.Lock()
        self._landed = asyncio.Event()

    async def through(self, request: Request, ask: Callable[[], Awaitable[Reply]]) -> Reply:
        budget = self.budget
        most, expected = budget.most(request), len(request.prompt) / CHARACTERS_A_TOKEN + FRAMING_TOKENS
        async with self._turn:
            while self._flying >= int(self._window) or (self._flying and not budget.allows(most)):
                self._landed.clear()
                await self._landed.wait()
            if not budget.allows(most):
                raise budget.exhausted()
            await self._pace(expected)
            self._flying += 1
            budget.reserved += most
        try:
            reply = await ask()
        except Unavailable as error:
            self._window = max(1.0, self._window - error.limited)
            raise
        finally:
            self._flying -= 1
            budget.reserved -= most
            self._landed.set()
        budget.spent += budget.cost(reply.prompt_tokens, reply.completion_tokens)
        self._window = min(self.options.in_flight, self._window + RECOVERY)
        if rate := self.options.tokens_per_minute:
            self._next_start += 60 * max(0, reply.prompt_tokens + reply.completion_tokens - expected) / rate
        return reply

    async def _pace(self, tokens: float) -> None:
        limits = ((1, self.options.requests_per_minute), (tokens, self.options.tokens_per_minute))
        if gap := max((60 * amount / rate for amount, rate in limits if rate), default=0):
            start = max(time.monotonic(), self._next_start)
            self._next_start = start + gap
            await self._sleep(start - time.monotonic())
