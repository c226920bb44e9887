"""Gives an item with no adopters a memory, from those of trained items like it."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from agentcf.agents.embedding import Embedder, nearest
from agentcf.agents.society import Society
from agentcf.data.item import Item
from agentcf.errors import AgentCFError
from agentcf.learning import evidence
from agentcf.learning.phrases import phrases
from agentcf.llm.protocol import Field, Writing
from agentcf.text import clip

NEIGHBOURS = 5
FEWEST_TEACHERS = 20


@dataclass(frozen=True)
class Warmed:
    text: str
    gist: str
    neighbours: tuple[str, ...]
    calls: tuple[int, ...]


class Warmer:
    """The teachers are the more adopted half of the trained items."""

    def __init__(self, society: Society, embedder: Embedder, exclude: Collection[str] = ()) -> None:
        self.society, self.embed = society, embedder
        agents = society.population.items.values()
        trained = [
            agent for agent in agents if agent.meetings and agent.summary() and agent.id not in exclude
        ]
        if not trained:
            raise AgentCFError("No item has a trained memory that a new one could learn from.")
        trained.sort(key=lambda agent: (-len(agent.meetings), agent.id))
        self.teachers = trained[: max(FEWEST_TEACHERS, len(trained) // 2)]
        self.vectors = embedder([society.voice.catalogue[agent.id].text for agent in self.teachers])

    def neighbours(self, item: Item, distinct: bool = False) -> list[str]:
        """The teachers most like the item by identity or, as a control, least like it."""
        query = self.embed([item.text])[0]
        rows = nearest(-query if distinct else query, self.vectors, NEIGHBOURS + 1)
        return [self.teachers[row].id for row in rows if self.teachers[row].id != item.id][:NEIGHBOURS]

    async def warm(self, item: Item, distinct: bool = False) -> Warmed | None:
        voice, population = self.society.voice, self.society.population
        neighbours = self.neighbours(item, distinct)
        tastes = [
            summary.gist for n in neighbours if (summary := population.item(n).summary()) and summary.gist
        ]
        identity = clip(voice.say("identity", item), voice.options.identity_characters)
        words = voice.options.taste_words
        memories = [voice.item(population.item(n)) for n in neighbours]
        prompt = voice.prompts.render("warm", item=identity, neighbours=memories, words=words)
        narrow = voice.prompts.render("warm_small", item=identity, tastes=tastes)
        # Under recipe `paper` memories are prose, with no phrases to compose from.
        listed = any(population.item(n).notes for n in neighbours)
        field = Field(
            "taste", words, narrow, voice.say("adopters_lead"), phrases(tastes=tastes) if listed else ()
        )
        answer = await self.society.caller.write("warm", Writing(prompt=prompt, fields=(field,)))
        if answer.value is None:
            return None
        taste = answer.value["taste"].rstrip(". ")
        related = self._companions(item.id, neighbours) if listed else []
        return Warmed(voice.saying("warmed", taste, related), taste, tuple(neighbours), answer.calls)

    def _companions(self, item: str, neighbours: Sequence[str]) -> list[str]:
        voice, population = self.society.voice, self.society.population
        votes: Counter[str] = Counter()
        for neighbour in neighbours:
            votes.update(
                [neighbour, *evidence.companions(population, population.item(neighbour), voice.options)]
            )
        del votes[item]
        return list(
            dict.fromkeys(voice.title(other) for other, _ in votes.most_common(voice.options.companions))
        )
