"""Time, requests and prompt text against an endpoint; throughput; and how well they are estimated."""

import asyncio
import json
import re
import time

from benchmarks.logs import log
from benchmarks.measuring import AGENTCF, Bench, counted, mock, process

LATENCY = 0.2
CONCURRENCY = 128


def run(bench: Bench) -> None:
    options = ["--model", "openai/mock", "--rankers", "B", "--repeats", 1, "--concurrency", CONCURRENCY]
    for recipe, multiple in (("paper", 110), ("grounded", 40)):
        chosen = ["paper", "--data", bench.data("cds-dense"), "--recipe", recipe, *options]
        with mock(LATENCY) as url:
            took = process(*AGENTCF, "run", *chosen, "--base-url", url, "--out", bench.folder / recipe)
            used = counted(url)
            estimate = process(*AGENTCF, "estimate", *chosen, "--base-url", url).output
        bench.target(f"{recipe}: whole process, in latencies", took.seconds / LATENCY, most=multiple)
        cheap = recipe == "grounded"
        bench.target(f"{recipe}: requests", used["requests"], most=1200 if cheap else None)
        bench.target(f"{recipe}: prompt characters", used["characters"], most=1_600_000 if cheap else None)
        guesses = re.search(r"([\d,]+) requests, ([\d,]+) prompt", estimate).groups()
        for name, guess in zip(("requests", "prompt_tokens"), guesses, strict=True):
            bench.target(
                f"{recipe}: estimated / used {name}", int(guess.replace(",", "")) / used[name], 0.8, 1.2
            )

    log(1500, 7, 2000).write_csv(data := bench.folder / "log.csv")
    with mock() as url:
        chosen = ["paper", "--data", data, "--users", 1500, "--recipe", "grounded", *options]
        took = process(*AGENTCF, "run", *chosen, "--base-url", url, "--out", bench.folder / "quick")
        rate = counted(url)["requests"] / took.seconds
        bench.target("no latency: requests a second, whole process", rate, least=500)
        bench.target("the same, over a bare loop on the client", rate / asyncio.run(bare(url)), least=0.5)


async def bare(url: str, count: int = 40) -> float:
    """Requests a second, in the client's documented way and with its faster transport."""
    import openai

    schema = {"name": "reply", "schema": {"type": "object", "properties": {"taste": {"type": "string"}}}}

    async def loop() -> None:
        for _ in range(count):
            reply = await client.chat.completions.create(
                model="mock",
                messages=[{"role": "user", "content": "word " * 150}],
                response_format={"type": "json_schema", "json_schema": schema},
            )
            json.loads(reply.choices[0].message.content)

    transport = openai.DefaultAioHttpClient()
    async with openai.AsyncOpenAI(api_key="none", base_url=url, http_client=transport) as client:
        await loop()
        start = time.perf_counter()
        await asyncio.gather(*(loop() for _ in range(CONCURRENCY)))
        return count * CONCURRENCY / (time.perf_counter() - start)
