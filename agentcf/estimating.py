"""Requests, tokens, price and time, from a rehearsal of the run against a model that only counts."""

import tempfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from agentcf.agents.embedding import Embedder, unit
from agentcf.llm.backends import open_model
from agentcf.llm.caller import Caller
from agentcf.llm.options import ModelOptions
from agentcf.llm.prices import FREE, price
from agentcf.llm.rehearsal import Rehearsal
from agentcf.planning import Plan
from agentcf.progress import Progress
from agentcf.store.journal import Journal

REHEARSED_USERS = 1500
"""A larger run is rehearsed at this size, and scaled up."""
LATENCY = 1.5
EMBEDDED_TOKENS_A_SECOND = 1200


@dataclass(frozen=True)
class Estimate:
    requests: int
    prompt_tokens: int
    completion_tokens: int
    cost_usd: float | None
    """None if the price is unknown."""
    seconds: float
    pace: str
    """What the time rests on."""
    model: ModelOptions

    def lines(self, used: Mapping[str, Any] | None = None) -> list[str]:
        time = f"{self.seconds:.0f} s" if self.seconds < 120 else f"{self.seconds / 60:,.0f} min"
        lines = [
            f"Estimate: {self.requests:,} requests, {self.prompt_tokens:,} prompt tokens and "
            f"{self.completion_tokens:,} written, in about {time} ({self.pace})."
        ]
        if self.cost_usd is None:
            over = self.prompt_tokens + self.completion_tokens > self.model.budget_tokens
            lines.append(
                f"Price: unknown, so the run is capped at {self.model.budget_tokens:,} tokens. "
                "Give one with model.input_price and model.output_price."
            )
        elif price(self.model) == FREE:
            over = False
            lines.append("Price: free.")
        else:
            over = self.cost_usd > self.model.budget_usd
            lines.append(
                f"Price: about ${self.cost_usd:,.2f}, hidden reasoning aside; "
                f"the cap is ${self.model.budget_usd:g}."
            )
        if over:
            lines.append("The run will stop at the cap, and continue when it is raised.")
        return lines + (
            [f"{used['requests']:,} of these requests are made already."] if used and used["requests"] else []
        )


class _Unread(Embedder):
    """Which memories are retrieved makes no difference to the bill."""

    def encode(self, texts: list[str]) -> Any:
        return unit(
            np.stack([np.random.default_rng(zlib.crc32(t.encode())).random(8, np.float32) for t in texts])
        )


async def estimate(plan: Plan) -> Estimate:
    """No call is paid for. A free endpoint gets a few, to show how fast and how much it writes."""
    scenario, options = plan.scenario, plan.scenario.model
    known = price(options)
    if not scenario.from_run:
        data = scenario.data.model_copy(
            update={"users": min(scenario.data.users or REHEARSED_USERS, REHEARSED_USERS)}
        )
        plan = replace(plan, scenario=scenario.model_copy(update={"data": data}))
    model = Rehearsal(options, open_model(options) if known == FREE and options.base_url else None)
    unbounded = {"input_price": 0, "output_price": 0, "requests_per_minute": None, "tokens_per_minute": None}
    with tempfile.TemporaryDirectory() as folder, Journal(Path(folder)) as journal:
        plan.begin(journal, Progress())
        caller = Caller(lambda: model, options.model_copy(update=unbounded), journal)
        await plan.measure(journal, caller, _Unread(), Progress(), rehearsal=True)
        usage, audit = journal.usage(), journal.meta("split_audit")
    await model.close()
    scale = (
        audit
        and min(scenario.data.users or audit["eligible_users"], audit["eligible_users"]) / audit["users"]
    )
    requests, read, written = (
        round(usage[key] * (scale or 1)) for key in ("requests", "prompt_tokens", "completion_tokens")
    )
    if options.embedded:
        seconds = (read + written) / EMBEDDED_TOKENS_A_SECOND
        pace = f"at {EMBEDDED_TOKENS_A_SECOND:,} tokens a second, as on 2 cores without bfloat16"
    else:
        latency = median(model.latencies) if model.latencies else LATENCY
        seconds = model.waves * (scale or 1) * latency
        basis = "measured at" if model.latencies else "assuming"
        pace = f"{options.in_flight} at a time, {basis} {latency:.2g} s a reply"
    for amount, rate in (
        (requests, options.requests_per_minute),
        (read + written, options.tokens_per_minute),
    ):
        if rate and 60 * amount / rate > seconds:
            seconds, pace = 60 * amount / rate, "at the rate limit"
    return Estimate(requests, read, written, known and known.of(read, written), seconds, pace, options)
