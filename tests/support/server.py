"""An OpenAI-compatible server on loopback, with switches for the ways in which real ones go wrong.

Its replies are coin flips that depend only on the request. Run it with `python -m tests.support.server`.
"""

import argparse
import asyncio
import json
import random
import socket
import threading
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field

from aiohttp import web

VOCABULARY = [
    "amber",
    "brisk",
    "candid",
    "dusky",
    "eager",
    "fabled",
    "genial",
    "hardy",
    "ivory",
    "jaunty",
    "keen",
    "lucid",
    "mellow",
    "nimble",
]


@dataclass
class Server:
    latency: float = 0.0
    words: int = 30
    faults: float = 0.0
    garble: float = 0.0
    quota: float = float("inf")
    capacity: float = float("inf")
    """Requests beyond this many at once are refused."""
    retry_after: str = "0"
    key: str | None = None
    refuses: tuple[str, ...] = ()
    context: float = float("inf")
    """Longer prompts are cut silently."""
    override: object = None
    """Given the body, it may return a response of its own."""
    keep: bool = True
    url: str = ""
    bodies: list = field(default_factory=list)
    headers: list = field(default_factory=list)
    counts: Counter = field(default_factory=Counter)
    luck: random.Random = field(default_factory=lambda: random.Random(1))

    async def complete(self, request):
        body = await request.json()
        if self.keep:
            self.bodies.append(body)
            self.headers.append(dict(request.headers))
        self.counts["requests"] += 1
        if self.counts["flying"] >= self.capacity:
            self.counts["limited"] += 1
            return refusal(429, "rate_limit_exceeded", {"Retry-After": self.retry_after})
        self.counts["flying"] += 1
        self.counts["peak"] = max(self.counts["peak"], self.counts["flying"])
        try:
            await asyncio.sleep(self.latency)
        finally:
            self.counts["flying"] -= 1
        for respond in (self.override, lambda body: self.trouble(request, body), self.answer):
            if respond and (response := respond(body)) is not None:
                return response
        raise AssertionError

    def trouble(self, request, body):
        if self.key and (given := request.headers.get("Authorization")) != f"Bearer {self.key}":
            return refusal(401, f"Incorrect API key provided: {given}")
        for name in self.refuses:
            if name in body:
                hint = " Use max_completion_tokens." if name == "max_tokens" else ""
                return refusal(400, f"Unsupported parameter: '{name}'.{hint}")
        if self.counts["answered"] >= self.quota:
            return refusal(429, "insufficient_quota")
        if self.luck.random() < self.faults:
            self.counts["faults"] += 1
            if (status := self.luck.choice((0, 429, 500, 503))) == 0:
                request.transport.abort()
            return refusal(status or 502, "try later", {"Retry-After": self.retry_after})
        return None

    def answer(self, body):
        prompt = body["messages"][-1]["content"]
        if schema := body.get("response_format", {}).get("json_schema", {}).get("schema"):
            prompt += json.dumps(schema, separators=(",", ":"))
        else:
            schema = json.JSONDecoder().raw_decode(prompt.partition("fits this schema: ")[2])[0]
        rng = random.Random(prompt)
        text = json.dumps({name: self.value(shape, rng) for name, shape in schema["properties"].items()})
        finish = "stop"
        if self.luck.random() < self.garble:
            self.counts["garbled"] += 1
            text, finish = self.luck.choice(
                [(text[:9], "length"), ("", "stop"), ("Sorry, no.", "content_filter")]
            )
        read = int(min(len(prompt) // 4, self.context))
        self.counts.update(answered=1, characters=len(prompt), prompt_tokens=read)
        return completion(text, finish, read)

    def value(self, shape, rng):
        if "items" in shape:
            return rng.sample(shape["items"]["enum"], shape["maxItems"])
        return (
            rng.choice(shape["enum"]) if "enum" in shape else " ".join(rng.choices(VOCABULARY, k=self.words))
        )

    async def start(self):
        async def stats(_):
            return web.json_response(self.counts)

        app = web.Application()
        app.add_routes([web.post("/v1/chat/completions", self.complete), web.get("/stats", stats)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        listener = socket.create_server(("127.0.0.1", 0))
        await web.SockSite(runner, listener, backlog=1024).start()
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        return runner


def completion(text, finish="stop", read=50):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish}
    usage = {
        "prompt_tokens": read,
        "completion_tokens": len(text) // 4,
        "total_tokens": read + len(text) // 4,
    }
    return web.json_response(
        {
            "id": "1",
            "object": "chat.completion",
            "created": 1,
            "model": "mock",
            "choices": [choice],
            "usage": usage,
        }
    )


def refusal(status, message, headers=None):
    return web.json_response(
        {"error": {"message": "Refused." if status == 429 else message, "code": message}},
        status=status,
        headers=headers,
    )


@contextmanager
def serving(**switches):
    server, loop = Server(**switches), asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    runner = asyncio.run_coroutine_threadsafe(server.start(), loop).result()
    try:
        yield server
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--latency", type=float, default=0.0)
    with serving(latency=parser.parse_args().latency, keep=False) as running:
        print(running.url, flush=True)
        threading.Event().wait()
