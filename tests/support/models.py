"""Scripted models with known behaviour. They test the machinery, and say nothing of quality."""

import asyncio
import random
import re

from agentcf.llm.protocol import Reply
from tests.support.shop import KINDS


def kinds_in(text):
    return [word for word in re.findall(r"\w+", text.lower()) if word in KINDS]


class Coin:
    """Its replies depend on the prompt alone, and carry no information."""

    jitter = 0.0

    def __init__(self):
        self.prompts = []

    def rng(self, request):
        return random.Random(request.prompt)

    def text(self, request, field):
        return " ".join(self.rng(request).choices(("plain", "round", "quiet", "tall", "early", "spare"), k=5))

    def scores(self, request):
        rng = self.rng(request)
        return [rng.random() for _ in request.options]

    def rating(self, request):
        return self.rng(request).random()

    async def reply(self, request, value):
        self.prompts.append(request.prompt)
        await asyncio.sleep(random.random() * self.jitter)
        return Reply(
            value, str(value), {"messages": [{"content": request.prompt}]}, len(request.prompt) // 4, 5
        )

    async def write(self, request):
        return await self.reply(request, {field.name: self.text(request, field) for field in request.fields})

    async def choose(self, request):
        scores = self.scores(request)
        return await self.reply(request, {"index": scores.index(max(scores)), "reason": ""})

    async def rank(self, request):
        return await self.reply(request, self.scores(request))

    async def rate(self, request):
        return await self.reply(request, self.rating(request))

    async def close(self):
        pass


class First(Coin):
    def scores(self, request):
        return [-place for place in range(len(request.options))]


class Overlap(Coin):
    """Writes down the commonest kind in its prompt, and prefers options that name the user's kind."""

    def text(self, request, field):
        kinds = kinds_in(request.prompt)
        return max(kinds, key=kinds.count) if kinds else super().text(request, field)

    def reads(self, option):
        return option

    def scores(self, request):
        own, noise = set(kinds_in(request.user)), super().scores(request)
        return [
            bool(own & set(kinds_in(self.reads(o)))) + n / 2
            for o, n in zip(request.options, noise, strict=True)
        ]

    def rating(self, request):
        user, _, rest = request.prompt.partition("\n\n")
        return 0.85 if set(kinds_in(user)) & set(kinds_in(rest)) else 0.15


class Hearsay(Overlap):
    """Judges an item only by what its adopters like, and not by its identity."""

    def reads(self, option):
        return option.partition("people who like")[2].partition(".")[0]
