"""The method of Zhang et al. (2024): each reflection rewrites a whole memory."""

import heapq
from collections.abc import Iterator, Sequence
from typing import Any

from agentcf.agents.voice import Persona
from agentcf.learning.recipe import Recipe, Row, noted
from agentcf.learning.scheduler import Access
from agentcf.llm.protocol import Field, Writing
from agentcf.store.records import Entry, Kind, Step

MOST_WAITS = 8
"""Unbounded, the adopters of a best-seller would queue for it in quadratic time."""


class Paper(Recipe):
    def stages(self, rounds: Sequence[Sequence[Row]]) -> Iterator[Sequence[Row]]:
        """One serial order that keeps each user's own. A user whose items are busy lets others go first.

        Plain round order would make the longest chain of dependent steps nearly twice as long.
        """
        left: dict[str | None, list[Row]] = {}
        for rows in reversed(rounds):
            for row in rows:
                left.setdefault(row.user, []).append(row)
        queue = [(0, -len(rows), 0, str(user)) for user, rows in left.items()]
        heapq.heapify(queue)
        free: dict[str | None, int] = {}
        order = []
        while queue:
            turn, _, waits, user = heapq.heappop(queue)
            row = left[user][-1]
            start = max(turn, free.get(row.item, 0), free.get(row.negative, 0))
            if start > turn and waits < MOST_WAITS:
                heapq.heappush(queue, (start, -len(left[user]), waits + 1, user))
                continue
            order.append(left[user].pop())
            free[row.item] = start + 1
            if left[user]:
                heapq.heappush(queue, (start + 1, -len(left[user]), 0, user))
        yield order

    def access(self, step: Step) -> Access:
        return [("item", step.negative)], [("user", step.user), ("item", step.item)]

    async def take(self, step: Step) -> None:
        """Choose, compare with the record, reflect; and again until the choice is right."""
        assert step.user and step.negative
        population, voice = self.society.population, self.society.voice
        user = voice.persona(population.user(step.user)).summary
        real, other = (voice.item(population.item(item), step.number) for item in (step.item, step.negative))
        for _ in range(voice.options.rounds):
            choice = await self.choose(
                step, Persona(user), {step.negative: other, step.item: real}, explain=True
            )
            if choice is None:
                return
            facts = {
                "real": real,
                "other": other,
                "right": choice.chosen == step.item,
                "reason": choice.reason,
            }
            if not (user := await self._rewrite(step, "user", user=user, **facts)):
                return
            if not (learned := await self._rewrite(step, "item", user=user, **facts)):
                return
            real = f"{voice.identity(step.item)} {learned}"
            if choice.chosen == step.item:
                return

    async def _rewrite(self, step: Step, kind: Kind, **facts: Any) -> str:
        """The new memory, or nothing if no usable one came."""
        assert step.user
        voice = self.society.voice
        words = voice.options.user_words if kind == "user" else voice.options.item_words
        prompt = voice.prompts.render(f"paper_{kind}", words=words, **facts)
        field = Field("memory", words, opening=voice.say(f"{kind}_opening"))
        value = noted(
            step, await self.society.caller.write(f"reflect {kind}", Writing(prompt=prompt, fields=(field,)))
        )
        if value is None:
            return ""
        text: str = value["memory"]
        agent, source = (step.user, step.item) if kind == "user" else (step.item, step.user)
        step.entries.append(Entry(kind, agent, step.number, "summary", text, source, text, step.calls[-1]))
        return text
