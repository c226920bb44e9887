"""Every agent's memory, at every step."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter

from agentcf.data.item import Item
from agentcf.store.records import Entry, Kind, Step

_STEP = attrgetter("step")


@dataclass(slots=True)
class Agent:
    """A user's latest summary is its short-term memory; an item's is its integrated memory."""

    id: str
    summaries: list[Entry] = field(default_factory=list)
    notes: list[Entry] = field(default_factory=list)
    meetings: list[tuple[int, str]] = field(default_factory=list)
    """The steps that it took part in, each with the other agent."""

    def summary(self, before: int | None = None) -> Entry | None:
        """The latest summary, or the one that a serial run would have held on reaching a step."""
        count = len(self.summaries) if before is None else bisect_left(self.summaries, before, key=_STEP)
        return self.summaries[count - 1] if count else None

    def partners(self, last: int | None = None) -> list[str]:
        """A user's items or an item's adopters, oldest first."""
        return [other for _, other in self.meetings[-last if last else 0 :]]

    def cited(self) -> list[str]:
        """The agents that its memory cites, oldest first."""
        return list(dict.fromkeys(entry.source for entry in self.notes or self.summaries if entry.source))

    @property
    def entries(self) -> list[Entry]:
        return sorted(self.notes + self.summaries, key=_STEP)

    @property
    def long_term(self) -> list[Entry]:
        """Its notes or, under a recipe that keeps none, its earlier summaries."""
        return self.notes or self.summaries[:-1]

    def remember(self, entry: Entry) -> None:
        insort(self.notes if entry.part == "note" else self.summaries, entry, key=_STEP)


class Population:
    def __init__(self, catalogue: Mapping[str, Item], steps: Iterable[Step] = ()) -> None:
        self.catalogue = catalogue
        self.users: dict[str, Agent] = {}
        self.items: dict[str, Agent] = {}
        for step in steps:
            self.apply(step)

    def user(self, user: str) -> Agent:
        """An unknown user is an agent with no memories. Looking does not add it."""
        return self.users.get(user) or Agent(user)

    def item(self, item: str) -> Agent:
        return self.items.get(item) or Agent(item)

    def apply(self, step: Step) -> None:
        """Steps may arrive in any order; the result is that of their numbers."""
        if step.user is not None:
            insort(self._join("user", step.user).meetings, (step.number, step.item))
            insort(self._join("item", step.item).meetings, (step.number, step.user))
        for entry in step.entries:
            self._join(entry.kind, entry.agent).remember(entry)

    def _join(self, kind: Kind, name: str) -> Agent:
        agents = self.users if kind == "user" else self.items
        if name not in agents:
            agents[name] = Agent(name)
        return agents[name]
