"""The no-memory control (Hou et al. 2024): the same model, given a raw history and bare identities."""

from agentcf.agents.population import Agent
from agentcf.agents.voice import Persona
from agentcf.ranking.asking import Basic
from agentcf.ranking.training import Training


class LLMRank(Basic):
    needs = "model"

    def fit(self, training: Training) -> None:
        super().fit(training)
        self.histories = training.histories

    def persona(self, user: Agent, shown: list[str]) -> Persona:
        voice = self.society.voice
        recent = self.histories.get(user.id, [])[-voice.options.recent :]
        return Persona(voice.blank.summary, tuple(map(voice.title, reversed(recent))))
