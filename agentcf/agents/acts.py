"""What agents can be asked outside training. Each act gives None where no usable reply came."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from agentcf.agents.society import Society
from agentcf.agents.voice import Persona
from agentcf.llm.protocol import Field, Rating, Writing

BUYING = ("No", "Maybe", "Yes")
STARS = ("1", "2", "3", "4", "5")


@dataclass(frozen=True)
class Acts:
    society: Society

    @property
    def by_likelihood(self) -> bool:
        return self.society.caller.options.embedded

    def persona(self, user: str) -> Persona:
        return self.society.voice.persona(self.society.population.user(user))

    def shown(self, item: str) -> str:
        return self.society.voice.item(self.society.population.item(item))

    def masked(self, text: str, item: str) -> str:
        """The text without the item's name, which would raise the item's likelihood whatever is said."""
        voice = self.society.voice
        title = voice.catalogue[item].title
        bare = re.sub(r"(, (The|An?))?\s*\(\d{4}\)$", "", title)
        names = dict.fromkeys(re.escape(name) for name in (title, voice.title(item), bare) if name)
        if not names:
            return text
        blank = voice.saying("masked")
        return re.sub(rf"(?<!\w)(?:{'|'.join(names)})(?!\w)", lambda _: blank, text, flags=re.IGNORECASE)

    async def buys(self, user: str, offer: str, reviews: Sequence[str] | None = None) -> float | None:
        """From 0 for no to 1 for yes. An empty list of reviews means that it looked and found none."""
        return await self._judge("buy", BUYING, user, offer, reviews=reviews)

    async def rates(self, user: str, offer: str) -> float | None:
        """From 0 for the lowest rating to 1 for the highest."""
        return await self._judge("rate", STARS, user, offer)

    async def _judge(
        self, name: str, answers: tuple[str, ...], user: str, offer: str, reviews: Sequence[str] | None = None
    ) -> float | None:
        voice = self.society.voice
        prompt = voice.prompts.render(name, user=voice.user(self.persona(user)), item=offer, reviews=reviews)
        neutral = voice.prompts.render(
            name, user=voice.user(voice.blank), item=voice.saying("masked"), reviews=None
        )
        request = Rating(prompt=prompt, answers=answers, neutral=neutral)
        value: float | None = (await self.society.caller.rate(name, request)).value
        return value

    async def picks(self, persona: Persona, offers: Sequence[str]) -> int | None:
        request = self.society.voice.options_for("choose", persona, offers)
        value = (await self.society.caller.choose("pick", request)).value
        return None if value is None else int(value["index"])

    async def ranks(
        self, persona: Persona, items: Sequence[str], shown: Sequence[str] = ()
    ) -> list[float] | None:
        """A score for each item. `shown` takes the place of their memories.

        Any memory, even an unrelated one, makes a user's words likelier than a bare identity does.
        So where only some items have one, their mean gain over their own identities is taken out.
        """
        shown = shown or list(map(self.shown, items))
        bare = list(map(self.society.voice.identity, items))
        learned = [text != identity for text, identity in zip(shown, bare, strict=True)]
        if not self.by_likelihood or len(set(learned)) == 1:
            return await self._rank(persona, shown)
        scores, without = await asyncio.gather(self._rank(persona, shown), self._rank(persona, bare))
        if scores is None or without is None:
            return None
        gain = fmean(a - b for a, b, has in zip(scores, without, learned, strict=True) if has)
        return [score - gain * has for score, has in zip(scores, learned, strict=True)]

    async def _rank(self, persona: Persona, offers: Sequence[str]) -> list[float] | None:
        voice = self.society.voice
        if self.by_likelihood and (persona.recalled or persona.past):
            present = replace(persona, recalled=(), past=())
            requests = [voice.options_for("rank", present, offers), voice.recollection(persona, offers)]
        else:
            requests = [voice.options_for("rank", persona, offers)]
        parts = [(await self.society.caller.rank("rank", request)).value for request in requests]
        return None if None in parts else [sum(scores) for scores in zip(*parts, strict=True)]

    async def says(
        self, name: str, user: str | None, words: int, opening: str = "", **facts: object
    ) -> str | None:
        """Free text from the prompt of this name. `opening` sets the embedded model off."""
        voice = self.society.voice
        speaker = voice.user(self.persona(user)) if user is not None else ""
        prompt = voice.prompts.render(name, user=speaker, words=words, **facts)
        request = Writing(prompt=prompt, fields=(Field("text", words, opening=opening),))
        value = (await self.society.caller.write(name, request)).value
        return None if value is None else str(value["text"])
