"""The paper's three rankers. Each asks the model, in the voice of the user's agent."""

from collections.abc import Sequence
from dataclasses import replace

from agentcf.agents.acts import Acts
from agentcf.agents.embedding import nearest
from agentcf.agents.population import Agent
from agentcf.agents.voice import Persona
from agentcf.ranking.training import Training


class Basic:
    """`B`: the user's short-term memory and the candidates' memories."""

    needs = "memories"
    asks = True

    def fit(self, training: Training) -> None:
        self.society = training.agents

    def persona(self, user: Agent, shown: list[str]) -> Persona:
        return self.society.voice.persona(user)

    def show(self, item: str) -> str:
        return self.society.voice.item(self.society.population.item(item))

    async def score(self, user: str, items: Sequence[str]) -> list[float] | None:
        shown = list(map(self.show, items))
        persona = self.persona(self.society.population.user(user), shown)
        return await Acts(self.society).ranks(persona, items, shown)


class WithRecall(Basic):
    """`B+R`: adds the long-term memories that the candidates bring to mind."""

    def fit(self, training: Training) -> None:
        super().fit(training)
        self.embed = training.embedder
        remembered = [
            entry.text for user in self.society.population.users.values() for entry in user.long_term
        ]
        if remembered:
            self.embed([*remembered, *map(self.show, training.candidates)])

    def persona(self, user: Agent, shown: list[str]) -> Persona:
        texts = list(dict.fromkeys(entry.text for entry in user.long_term))
        if texts:
            # One vector for each candidate: joined, they would pass the encoder's length limit.
            query = self.embed(shown).mean(0)
            texts = [
                texts[n]
                for n in sorted(nearest(query, self.embed(texts), self.society.voice.options.recalled))
            ]
        return replace(super().persona(user, shown), recalled=tuple(texts))


class WithHistory(Basic):
    """`B+H`: adds the memories of the user's latest items."""

    def persona(self, user: Agent, shown: list[str]) -> Persona:
        past = user.partners(self.society.voice.options.recent)
        return replace(super().persona(user, shown), past=tuple(map(self.show, past)))
