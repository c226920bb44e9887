"""Rankers that make no model call: `fast` reads memories, and its control `history` the bare log."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from agentcf.agents.embedding import Vectors, unit
from agentcf.agents.population import Agent, Population
from agentcf.data.split import Case
from agentcf.errors import AgentCFError
from agentcf.ranking.space import TextSpace
from agentcf.ranking.training import Training
from agentcf.ranking.weights import Floats, fit_weights

DECAY = 0.85
LONGEST_HISTORY = 40
SHRINKAGE = 3
TUNING_ITEMS = 200
EXACT_ITEMS = 20_000
SHORTLIST = 400


class History:
    """A user is the recency-weighted mean of its items' identities.

    An item scores by its identity, by the mean of its adopters (shrunk towards nothing while they
    are few) and by their number.
    """

    needs = "text"
    WEIGHTS = ("identity", "adopters", "popularity")

    def __init__(self, identity: float = 2.0, adopters: float = 6.0, popularity: float = 0.0) -> None:
        self.weights = np.array([identity, adopters, popularity])

    def fit(self, training: Training) -> None:
        self.catalogue = training.catalogue
        histories = self.histories(training)
        known = sorted({item for items in training.histories.values() for item in items})
        texts = [self.catalogue[item].text for item in known]
        if not any(texts):
            raise AgentCFError(
                "This ranker reads item text, and there is none. Give a table with --items FILE."
            )
        self.space = TextSpace(training.embedder, texts)
        self._identities = dict(zip(known, self.space(texts), strict=True))
        self.identities(training.candidates)
        self.nothing: Vectors = np.zeros(self.space.width, np.float32)
        self.tastes = self.user_vectors(histories)
        self.audiences, self.counts = self.item_vectors(histories)
        self._index: Any = None

    def histories(self, training: Training) -> Mapping[str, Sequence[str]]:
        return training.histories

    def user_vectors(self, histories: Mapping[str, Sequence[str]]) -> dict[str, Vectors]:
        decay = DECAY ** np.arange(LONGEST_HISTORY, dtype=np.float32)
        latest = {user: items[: -LONGEST_HISTORY - 1 : -1] for user, items in histories.items() if items}
        return {user: unit(decay[: len(items)] @ self.identities(items)) for user, items in latest.items()}

    def item_vectors(
        self, histories: Mapping[str, Sequence[str]]
    ) -> tuple[dict[str, Vectors], dict[str, int]]:
        adopters: dict[str, list[str]] = {}
        for user, items in histories.items():
            for item in items:
                adopters.setdefault(item, []).append(user)
        audiences = {
            item: sum((self.tastes[user] for user in users), self.nothing)
            / np.float32(len(users) + SHRINKAGE)
            for item, users in adopters.items()
        }
        return audiences, {item: len(users) for item, users in adopters.items()}

    def _embed(self, items: Sequence[str]) -> Vectors:
        return self.space([self.catalogue[item].text if item in self.catalogue else "" for item in items])

    def identities(self, items: Sequence[str]) -> Vectors:
        if new := [item for item in items if item not in self._identities]:
            self._identities.update(zip(new, self._embed(new), strict=True))
        return np.array([self._identities[item] for item in items], np.float32).reshape(-1, self.space.width)

    def taste(self, user: str) -> Vectors:
        return self.tastes.get(user, self.nothing)

    def item_vector(self, item: str) -> Vectors:
        parts = np.stack([self.identities([item])[0], self.audiences.get(item, self.nothing)])
        vector: Vectors = self.weights[:2] @ parts
        return vector

    def signals(self, user: str, items: Sequence[str]) -> Floats:
        taste = self.taste(user)
        audience = np.array([self.audiences[i] @ taste if i in self.audiences else 0.0 for i in items])
        adopters = np.log1p([self.counts.get(item, 0) for item in items])
        return np.array([self.identities(items) @ taste, audience, adopters], np.float64).T

    def score(self, user: str, items: Sequence[str]) -> Floats:
        return np.asarray(self.signals(user, items) @ self.weights)

    async def tune(self, cases: Sequence[Case]) -> dict[str, float]:
        examples = []
        for case in cases:
            others = [item for item in case.items if item != case.target]
            examples.append(
                (self.signals(case.user, [case.target, *others[:: len(others) // TUNING_ITEMS + 1]]), 0)
            )
        weights = fit_weights(examples, self.weights.tolist(), spread=(1.0, 3.0, 0.3), least=(0.5, 0.0, 0.0))
        self.weights, self._index = np.array(weights), None
        return dict(zip(self.WEIGHTS, weights, strict=True))

    def top(self, user: str, count: int, exclude: Sequence[str] = ()) -> list[tuple[str, float]]:
        """The best items of the whole catalogue. Past `EXACT_ITEMS`, a shortlist is found approximately."""
        import faiss

        if self._index is None:
            self._build_index()
        wanted = count + len(exclude)
        query = np.append(self.taste(user), np.array([1, 0, 0, 0], np.float32))[None]
        if isinstance(self._index, faiss.IndexRefine):
            self._index.k_factor = max(2, SHORTLIST / wanted)
        scores, rows = self._index.search(query, min(wanted, len(self._ids)))
        found = (
            (self._ids[row], score)
            for row, score in zip(rows[0], scores[0].tolist(), strict=True)
            if row >= 0
        )
        skipped = set(exclude)
        return [(item, score) for item, score in found if item not in skipped][:count]

    def _build_index(self) -> None:
        import faiss

        self._ids = list(self.catalogue)
        identity, adopters, popularity = self.weights
        # Popularity rides in an extra column; three more keep the width a multiple of four.
        vectors = np.zeros((len(self._ids), self.space.width + 4), np.float32)
        for start in range(0, len(self._ids), 8192):
            vectors[start : start + 8192, :-4] = identity * self._embed(self._ids[start : start + 8192])
        for row, item in enumerate(self._ids):
            if item in self.audiences:
                vectors[row, :-4] += adopters * self.audiences[item]
                vectors[row, -4] = popularity * np.log1p(self.counts[item])
        width = vectors.shape[1]
        exact = len(vectors) <= EXACT_ITEMS or width % 4
        layout = "Flat" if exact else f"PQ{width // 4}x4fs,RFlat"
        self._index = faiss.index_factory(width, layout, faiss.METRIC_INNER_PRODUCT)
        self._index.train(vectors)
        self._index.add(vectors)


class Fast(History):
    """The same, from memories: the items that a user's notes cite, and what the model wrote."""

    needs = "memories"
    USER_WORDS = 0.2
    ITEM_WORDS = 0.1

    def fit(self, training: Training) -> None:
        self.fit_population(training, training.agents.population)

    def fit_population(self, training: Training, population: Population) -> None:
        self.population = population
        super().fit(training)

    def histories(self, training: Training) -> Mapping[str, Sequence[str]]:
        return {name: user.cited() for name, user in sorted(self.population.users.items())}

    def _written(self, agents: Mapping[str, Agent]) -> dict[str, Vectors]:
        gists = {name: summary.gist for name, agent in agents.items() if (summary := agent.summary())}
        return dict(zip(gists, self.space(list(gists.values())), strict=True))

    def user_vectors(self, histories: Mapping[str, Sequence[str]]) -> dict[str, Vectors]:
        cited, written = super().user_vectors(histories), self._written(self.population.users)
        return {
            u: unit(vector + self.USER_WORDS * written.get(u, self.nothing)) for u, vector in cited.items()
        }

    def item_vectors(
        self, histories: Mapping[str, Sequence[str]]
    ) -> tuple[dict[str, Vectors], dict[str, int]]:
        remembering = self.population.items
        audiences, counts = super().item_vectors(
            {u: [i for i in own if i in remembering] for u, own in histories.items()}
        )
        for item, vector in self._written(self.population.items).items():
            adopters = counts.setdefault(item, 0)
            evidence = max(1, adopters) / (max(1, adopters) + SHRINKAGE)
            audiences[item] = (
                audiences.get(item, self.nothing) + np.float32(self.ITEM_WORDS * evidence) * vector
            )
        return audiences, counts
