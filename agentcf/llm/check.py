"""Finds out what a model and its server can do, before a run depends on it."""

import asyncio
import time
from dataclasses import dataclass
from itertools import permutations

from agentcf.errors import AgentCFError
from agentcf.llm.backends import open_model
from agentcf.llm.options import ModelOptions
from agentcf.llm.prices import FREE, price
from agentcf.llm.protocol import Field, Model, Options, Reply, Unavailable, Writing

LONG_WORDS = 3000
"""About twice the longest prompt that the default settings make."""
_THINGS = ("a red mug", "a blue mug", "a green mug", "a white mug", "a grey mug")


@dataclass(frozen=True)
class Finding:
    subject: str
    verdict: str
    fine: bool = True


async def check(options: ModelOptions) -> list[Finding]:
    """It makes 22 requests. A refused key or a wrong address is an error."""
    model = open_model(options)
    try:
        started = time.monotonic()
        first = await model.choose(_pair(*_THINGS[:2]))
        found = [Finding("reachable", f"yes; the first reply took {time.monotonic() - started:.1f} s")]
        if not options.embedded:
            found += [*_accepted(options, first), await _truncation(model)]
        return [*found, *await _position(model, options), _priced(options)]
    except Unavailable as error:
        raise AgentCFError(f"The model cannot be reached. {error}. Is the server running there?") from None
    finally:
        await model.close()


def _pair(*things: str) -> Options:
    prompt = (
        f'Which would you pick?\nA. {things[0]}\nB. {things[1]}\nReply in JSON with its letter as "choice".'
    )
    contexts = tuple(f"Someone chose {thing}, and says:" for thing in things)
    return Options(prompt=prompt, user="", options=things, contexts=contexts, evidence="I like tea.")


def _accepted(options: ModelOptions, reply: Reply) -> list[Finding]:
    sent = {key: value for key, value in reply.sent.items() if key not in ("messages", "model")}
    schema = sent.pop("response_format", {}).get("type") == "json_schema"
    refused = "; temperature refused" if options.temperature is not None and "temperature" not in sent else ""
    return [
        Finding("key", "none sent" if options.base_url and not options.api_key_env else "accepted"),
        Finding("schema", "accepted" if schema else "refused; it is described in the prompt instead"),
        Finding("parameters", ", ".join(f"{key}={value}" for key, value in sent.items()) + refused),
    ]


async def _truncation(model: Model) -> Finding:
    prompt = (
        "Ignore this list. " + "one two three four five " * (LONG_WORDS // 5) + 'In JSON, give any "word".'
    )
    try:
        reply = await model.write(Writing(prompt=prompt, fields=(Field("word", 3),)))
    except Unavailable:
        raise
    except AgentCFError as error:
        return Finding("long prompts", str(error), fine=False)
    if not reply.prompt_tokens:
        return Finding("long prompts", f"{LONG_WORDS:,} words are refused openly: {reply.problem}")
    return Finding("long prompts", f"no sign that {LONG_WORDS:,} words were cut")


async def _position(model: Model, options: ModelOptions) -> list[Finding]:
    """Every pair is shown both ways round, so an unbiased model picks the first half the time."""
    replies: list[Reply] = []
    pairs = [_pair(*things) for things in permutations(_THINGS, 2)]
    for start in range(0, len(pairs), step := min(4, options.in_flight)):
        replies += await asyncio.gather(*map(model.choose, pairs[start : start + step]))
    picks = [reply.value["index"] for reply in replies if not reply.problem]
    problem = next((f"; for one, {reply.problem}" for reply in replies if reply.problem), "")
    usable = Finding(
        "replies", f"{len(picks)} of {len(pairs)} usable{problem}", len(picks) >= 0.8 * len(pairs)
    )
    if options.embedded:
        return [usable, Finding("position bias", "not applicable: likelihood scoring sees no order")]
    firsts = picks.count(0)
    strong = ", a strong lean on options of equal merit" if abs(2 * firsts - len(picks)) > 12 else ""
    return [usable, Finding("position bias", f"the first option in {firsts} of {len(picks)}{strong}")]


def _priced(options: ModelOptions) -> Finding:
    if (known := price(options)) is None:
        return Finding("price", f"unknown, so a run stops at {options.budget_tokens:,} tokens")
    listed = f"${known.read:g} in and ${known.written:g} out for a million tokens"
    return Finding("price", "free" if known == FREE else listed)
