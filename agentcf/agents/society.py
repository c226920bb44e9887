"""A population together with what it needs in order to speak."""

from dataclasses import dataclass

from agentcf.agents.population import Population
from agentcf.agents.voice import Voice
from agentcf.llm.caller import Caller


@dataclass(frozen=True)
class Society:
    population: Population
    voice: Voice
    caller: Caller
