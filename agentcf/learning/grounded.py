"""The default recipe: a step rewrites its user's summary, and only adds notes to its item."""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import partial

from agentcf.agents.population import Agent
from agentcf.learning import evidence
from agentcf.learning.phrases import commonplace, phrases
from agentcf.learning.recipe import Recipe, Row, noted
from agentcf.learning.scheduler import Access
from agentcf.llm.protocol import Field, Writing
from agentcf.seeding import keyed
from agentcf.store.records import Entry, Step
from agentcf.text import clip_words

GROWTH = 3
"""The model sums up an item's notes each time their number reaches a power of this."""
NOTES_READ = 8


@dataclasses.dataclass(frozen=True)
class Grounded(Recipe):
    common: set[str] = dataclasses.field(default_factory=set, init=False)

    def stages(self, rounds: Sequence[Sequence[Row]]) -> Iterator[Sequence[Row]]:
        """Item summaries change only between rounds, so the steps of a round commute."""
        population, recent = self.society.population, self.society.voice.options.recent
        met = {*population.items, *(row.item for rows in rounds for row in rows)}
        self.common.clear()
        self.common.update(commonplace([population.catalogue[item] for item in met]))
        for number, rows in enumerate(rounds, 1):
            yield rows
            items = {row.item for row in rows}
            if number == len(rounds):
                # An item also learns what its adopters went on to choose.
                users = {row.user for row in rounds[0] if row.user}
                items = {
                    item for user in users for item in population.user(user).partners(len(rounds) + recent)
                }
            yield [Row(item) for item in sorted(items)]

    def access(self, step: Step) -> Access:
        return (), ()

    async def take(self, step: Step) -> None:
        population = self.society.population
        if step.user is None:
            await self._revise(step, population.item(step.item))
        else:
            await self._learn(step, population.user(step.user), population.item(step.item))

    async def _learn(self, step: Step, user: Agent, item: Agent) -> None:
        """One interaction: choose, compare with the record, reflect for both agents."""
        assert step.negative
        population, voice = self.society.population, self.society.voice
        pair = keyed(self.seed, "order", step.number).sample([step.item, step.negative], 2)
        choice = await self.choose(
            step, voice.persona(user), {i: voice.item(population.item(i)) for i in pair}
        )
        lesson = choice and await self._reflect(step, user, item, right=choice.chosen == item.id)
        # Without a usable reflection, the notes hold the bare fact and the summary stays.
        taste, reason = (lesson["taste"], lesson["reason"]) if lesson else ("", "")
        heard = summary.gist if (summary := item.summary()) else ""
        call = step.calls[-1] if lesson else None
        of_user = partial(Entry, "user", user.id, step.number, source=item.id, call=call)
        of_item = partial(Entry, "item", item.id, step.number, source=user.id, call=call)
        step.entries.append(
            of_user("note", voice.say("user_note", voice.title(item.id), reason, heard), gist=reason)
        )
        step.entries.append(of_item("note", voice.say("item_note", reason, taste), gist=taste))
        if lesson:
            step.entries.append(of_user("summary", voice.say("user_summary", taste), gist=taste))

    async def _reflect(self, step: Step, user: Agent, item: Agent, right: bool) -> dict[str, str] | None:
        assert step.negative
        voice = self.society.voice
        budget, catalogue = voice.options, voice.catalogue
        own = [*user.partners(budget.recent), item.id][-budget.recent :]
        held = summary.gist if (summary := user.summary()) else ""
        other = voice.title(step.negative)
        prompt = voice.prompts.render(
            "reflect",
            user=voice.user(voice.persona(user)),
            real=voice.item(item),
            other=voice.identity(step.negative),
            right=right,
            budget=budget,
        )
        narrow = voice.prompts.render("reflect_small", items=list(map(voice.identity, own)), right=right)
        of_taste = phrases([catalogue[i] for i in own], held=held, common=self.common)
        of_item = phrases([catalogue[item.id]], common=self.common)
        fields = (
            Field("taste", budget.taste_words, narrow, voice.say("taste_lead"), of_taste),
            Field("reason", budget.reason_words, narrow, voice.say("reason_lead"), of_item),
        )
        check = partial(evidence.contradiction, [catalogue[i] for i in own], other)
        lesson = noted(
            step, await self.society.caller.write("reflect", Writing(prompt=prompt, fields=fields), check)
        )
        return lesson and {name: text.rstrip(". ") for name, text in lesson.items()}

    async def _revise(self, step: Step, item: Agent) -> None:
        """Derive an item's summary from its notes."""
        voice = self.society.voice
        old = item.summary()
        tastes = [note.gist for note in item.notes if note.gist]
        summed = sum(bool(note.gist) for note in item.notes if old and note.step < old.step)
        taste, call = (old.gist, old.call) if old else ("", None)
        if len(tastes) < GROWTH:
            distinct = [t for t in dict.fromkeys(tastes[::-1]) if not any(t in o and t != o for o in tastes)]
            taste = clip_words("; ".join(distinct), voice.options.taste_words)
        elif _level(len(tastes)) > _level(summed) and (written := await self._sum_up(step, tastes)):
            taste, call = written, step.calls[-1]
        companions = evidence.companions(self.society.population, item, voice.options)
        text = voice.say("item_summary", taste, list(dict.fromkeys(map(voice.title, companions))))
        if text and (old is None or text != old.text or step.calls):
            step.entries.append(Entry("item", item.id, step.number, "summary", text, None, taste, call))

    async def _sum_up(self, step: Step, tastes: list[str]) -> str | None:
        voice = self.society.voice
        read = tastes[:: -(-len(tastes) // NOTES_READ)]
        words = voice.options.taste_words
        prompt = voice.prompts.render("summarise", item=voice.identity(step.item), tastes=read, words=words)
        narrow = voice.prompts.render("summarise_small", tastes=read)
        field = Field("taste", words, narrow, voice.say("adopters_lead"), phrases(tastes=tastes))
        value = noted(
            step, await self.society.caller.write("summarise", Writing(prompt=prompt, fields=(field,)))
        )
        return value["taste"].rstrip(". ") if value else None


def _level(notes: int) -> int:
    return 0 if notes < GROWTH else 1 + _level(notes // GROWTH)
