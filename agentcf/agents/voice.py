"""How agents appear in prompts. Whatever the history, each view stays within a fixed budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from agentcf.agents.options import MemoryOptions
from agentcf.agents.population import Agent
from agentcf.agents.prompts import Prompts
from agentcf.data.item import Item
from agentcf.llm.protocol import Options, Recollection
from agentcf.text import clip


@dataclass(frozen=True, slots=True)
class Persona:
    """A user as a prompt shows it."""

    summary: str
    recent: tuple[str, ...] = ()
    """Titles that its latest notes cite, newest first."""
    recalled: tuple[str, ...] = ()
    """Long-term memories, for `B+R`."""
    past: tuple[str, ...] = ()
    """Memories of its earlier items, for `B+H`."""


class Voice:
    def __init__(self, catalogue: Mapping[str, Item], prompts: Prompts, options: MemoryOptions) -> None:
        self.catalogue, self.prompts, self.options = catalogue, prompts, options
        self.title = lru_cache(100_000)(self._title)
        self.identity = lru_cache(100_000)(self._identity)
        self._context = lru_cache(10_000)(lambda item: prompts.macro("likelihood", "context", item))
        self.blank = Persona(self.say("new_user"))

    def say(self, phrase: str, *values: Any) -> str:
        return self.prompts.macro("wording", phrase, *values)

    def saying(self, phrase: str, *values: Any) -> str:
        """The same, for the words that only experiments use."""
        return self.prompts.macro("sayings", phrase, *values)

    def _title(self, item: str) -> str:
        return clip(self.catalogue[item].title, self.options.title_characters) or self.say("untitled")

    def _identity(self, item: str) -> str:
        return clip(self.say("identity", self.catalogue[item]), self.options.identity_characters)

    def persona(self, user: Agent) -> Persona:
        summary = user.summary()
        cited = [note.source for note in user.notes[-self.options.recent :] if note.source]
        return Persona(summary.text if summary else self.blank.summary, tuple(map(self.title, cited[::-1])))

    def item(self, item: Agent, before: int | None = None) -> str:
        """Its identity, then what it has learned."""
        summary = item.summary(before)
        return f"{self.identity(item.id)} {summary.text}" if summary else self.identity(item.id)

    def user(self, persona: Persona) -> str:
        return self.say("user", persona)

    def options_for(
        self, prompt: str, persona: Persona, items: Sequence[str], explain: bool = False
    ) -> Options:
        """A request to choose among, or to rank, items as `item` shows them."""
        user = self.user(persona)
        return Options(
            prompt=self.prompts.render(prompt, user=user, items=items, explain=explain),
            user=user,
            options=tuple(items),
            contexts=tuple(map(self._context, items)),
            evidence=self.prompts.macro("likelihood", "evidence", persona),
            explain=explain,
        )

    def recollection(self, persona: Persona, items: Sequence[str]) -> Recollection:
        """What recalled and past memories say of these items, for a model that ranks by likelihood."""
        request = self.options_for("rank", persona, items)
        contexts = tuple(
            self.prompts.macro("likelihood", "recollection", memories)
            for memories in (persona.recalled + persona.past, ())
        )
        return Recollection(
            prompt=request.prompt, user=request.user, options=request.options, contexts=contexts
        )
