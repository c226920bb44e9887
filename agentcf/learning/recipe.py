"""What every recipe provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from agentcf.agents.society import Society
from agentcf.agents.voice import Persona
from agentcf.learning.scheduler import Access
from agentcf.llm.caller import Answer
from agentcf.store.records import Choice, Step


class Row(NamedTuple):
    """An adoption and what it is set against; with no user, an item whose summary is due for revision."""

    item: str
    user: str | None = None
    negative: str | None = None


@dataclass(frozen=True)
class Recipe(ABC):
    society: Society
    seed: int
    chooses: bool = field(default=True, kw_only=True)
    """False is an ablation: the agent is only told what its person chose."""

    @abstractmethod
    def stages(self, rounds: Sequence[Sequence[Row]]) -> Iterator[Sequence[Row]]:
        """The work, in stages. Each begins when the one before has ended."""

    @abstractmethod
    def access(self, step: Step) -> Access:
        """What orders the steps within a stage."""

    @abstractmethod
    async def take(self, step: Step) -> None:
        """Fill in the step's choices and the memories that it writes."""

    async def choose(
        self, step: Step, persona: Persona, shown: dict[str, str], explain: bool = False
    ) -> Choice | None:
        """`shown` maps each item to its memory, in the order of showing."""
        if not self.chooses:
            return Choice(tuple(shown), step.item)
        request = self.society.voice.options_for("choose", persona, list(shown.values()), explain)
        value = noted(step, await self.society.caller.choose("choose", request))
        if value is None:
            return None
        step.choices.append(Choice(tuple(shown), list(shown)[value["index"]], value["reason"]))
        return step.choices[-1]


def noted(step: Step, answer: Answer) -> Any:
    """The answer's value, once the step has recorded its calls and any failure."""
    step.calls += answer.calls
    step.failed |= answer.value is None
    return answer.value
