"""Recommendations from a stored run, with their evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agentcf.agents.embedding import Embedder
from agentcf.agents.population import Population
from agentcf.data.item import Item
from agentcf.errors import AgentCFError
from agentcf.ranking.training import Training, likes_of
from agentcf.ranking.vectors import PRIORS, Fast
from agentcf.restoring import stored_catalogue, stored_scenario
from agentcf.store.reader import Reader
from agentcf.store.records import Entry

NOTES_SHOWN = 2


@dataclass(frozen=True)
class Recommendation:
    item: Item
    score: float
    user_notes: tuple[Entry, ...]
    """The user's memories of the items that speak most for this one."""
    item_notes: tuple[Entry, ...]
    """The item's memories of the adopters most like this user."""


class Recommender:
    def __init__(self, journal: Reader, vectors: Path | None = None, keep: bool = True) -> None:
        """`vectors` is the run whose cache of embeddings to use, if not this one."""
        scenario = stored_scenario(journal)
        catalogue = stored_catalogue(journal)
        self.population = Population(catalogue, journal.steps())
        if not self.population.users:
            raise AgentCFError(f"{journal.folder}: this run trained no agents. Run it with --rankers fast.")
        self.touched = journal.all_touched()
        self.embedder = Embedder(scenario.embedder, (vectors or journal.folder) / "vectors", keep)
        tuned = journal.meta("parameters") or {}
        weights = tuned.get("fast") or tuned.get("blend") or {}
        self.ranker = Fast(**{name: weights[name] for name in PRIORS if name in weights})
        histories = {name: user.partners() for name, user in self.population.users.items()}
        training = Training(catalogue, lambda: likes_of(histories), embedder=self.embedder)
        self.ranker.fit_population(training, self.population)

    def recommend(self, user: str, count: int) -> list[Recommendation]:
        if user not in self.population.users:
            raise AgentCFError(f"User {user} has learned nothing yet, so there is nothing to recommend from.")
        picks = self.ranker.top(user, count, self.touched[user])
        self.embedder.save()
        return [self._explained(user, item, score) for item, score in picks]

    def likeliest(self, item: str) -> str:
        """The user whom an item suits best, among those who have not met it if there are any."""
        vector = self.ranker.likeness(item)
        return max(
            sorted(self.population.users),
            key=lambda u: (item not in self.touched[u], self.ranker.taste(u) @ vector),
        )

    def _explained(self, user: str, item: str, score: float) -> Recommendation:
        ranker, population = self.ranker, self.population
        own, theirs = (
            [entry for entry in (agent.notes or agent.summaries)[-200:] if entry.source]
            for agent in (population.user(user), population.item(item))
        )
        pulls = ranker.support([str(entry.source) for entry in own], item)
        likeness = [float(ranker.taste(str(entry.source)) @ ranker.taste(user)) for entry in theirs]
        return Recommendation(
            population.catalogue[item], score, _best(own, pulls.tolist()), _best(theirs, likeness)
        )


def _best(entries: Sequence[Entry], support: Sequence[float]) -> tuple[Entry, ...]:
    order = sorted(range(len(entries)), key=lambda n: -support[n])
    return tuple(entries[n] for n in order[:NOTES_SHOWN] if support[n] > 0)
