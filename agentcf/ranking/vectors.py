"""Rankers that make no model call: `fast` reads memories, and its control `history` the bare log."""

from collections.abc import Container, Mapping, Sequence

import numpy as np

from agentcf.agents.embedding import Vectors
from agentcf.agents.population import Agent, Population
from agentcf.data.split import Case
from agentcf.errors import AgentCFError
from agentcf.ranking.adoptions import SHRINKAGE, Adoptions
from agentcf.ranking.index import SHORTLIST, Index
from agentcf.ranking.space import TextSpace
from agentcf.ranking.training import Training
from agentcf.ranking.weights import Floats, fit_weights

TUNING_ITEMS = 200
PRIORS = {
    "identity": (1.5, 0.5),
    "adopters": (2.0, 0.0),
    "companions": (10.0, 0.0),
    "popularity": (0.3, 0.0),
    "written": (0.4, 0.1),
}
"""How far tuning readily moves each weight, and the least that it leaves."""


class History:
    """Four signals: an item's identity against the user's taste, its audience against the user's
    circle, its company with the user's items, and its number of adopters.
    """

    needs = "text"

    def __init__(
        self, identity: float = 3.0, adopters: float = 4.0, companions: float = 12.0, popularity: float = 0.0
    ) -> None:
        self.weights = dict(zip(PRIORS, (identity, adopters, companions, popularity), strict=False))

    def fit(self, training: Training) -> None:
        self._fit(training, training.histories, training.catalogue)

    def _fit(
        self, training: Training, histories: Mapping[str, Sequence[str]], remembering: Container[str]
    ) -> None:
        self.catalogue = training.catalogue
        known = sorted({item for items in training.histories.values() for item in items})
        texts = [self.catalogue[item].text for item in known]
        if not any(texts):
            raise AgentCFError(
                "This ranker reads item text, and there is none. Give a table with --items FILE."
            )
        self.space = TextSpace(training.embedder, texts)
        self._identities = dict(zip(known, self.space(texts), strict=True))
        self._embed(training.candidates)
        self.adoptions = Adoptions(histories, self.identities, remembering)
        self._index: Index | None = None

    def _embed(self, items: Sequence[str]) -> None:
        if new := [item for item in items if item not in self._identities]:
            texts = [self.catalogue[item].text if item in self.catalogue else "" for item in new]
            self._identities.update(zip(new, self.space(texts), strict=True))

    def identities(self, items: Sequence[str]) -> Vectors:
        self._embed(items)
        return np.array([self._identities[item] for item in items], np.float32).reshape(-1, self.space.width)

    def taste(self, user: str) -> Vectors:
        taste: Vectors = self.adoptions.tastes[self.adoptions.user_row(user)]
        return taste

    def circle(self, user: str) -> Vectors:
        circle: Vectors = self.adoptions.circles[self.adoptions.user_row(user)]
        return circle

    def signals(self, user: str, items: Sequence[str], identities: Vectors) -> list[np.ndarray]:
        adoptions, rows = self.adoptions, self.adoptions.item_rows(items)
        audience = np.zeros(len(items))
        audience[rows >= 0] = adoptions.audiences[rows[rows >= 0]] @ self.circle(user)
        company, adopters = adoptions.companions(user)[rows], np.log1p(adoptions.counts[rows])
        return [identities @ self.taste(user), audience, company, adopters]

    def _matrix(self, user: str, items: Sequence[str]) -> Floats:
        return np.array(self.signals(user, items, self.identities(items)), np.float64).T

    def score(self, user: str, items: Sequence[str]) -> Floats:
        return np.asarray(self._matrix(user, items) @ list(self.weights.values()))

    async def tune(self, cases: Sequence[Case]) -> dict[str, float]:
        examples = []
        for case in cases:
            others = [item for item in case.items if item != case.target]
            shown = [case.target, *others[:: len(others) // TUNING_ITEMS + 1]]
            examples.append((self._matrix(case.user, shown), 0))
        spread, least = zip(*map(PRIORS.__getitem__, self.weights), strict=True)
        tuned = fit_weights(examples, list(self.weights.values()), spread, least)
        self.weights, self._index = dict(zip(self.weights, tuned, strict=True)), None
        return dict(self.weights)

    def likeness(self, item: str) -> Vectors:
        """The direction of the tastes that an item suits."""
        vector: Vectors = self.weights["identity"] * self.identities([item])[0] + self._audiences([item])[0]
        return vector

    def support(self, own: Sequence[str], item: str) -> Floats:
        """How much each of a user's items speaks for another."""
        rows = self.adoptions.item_rows
        company = self.adoptions.pairs[rows([item])].toarray()[0, rows(own)]
        return np.asarray(self.identities(own) @ self.likeness(item) + self.weights["companions"] * company)

    def top(self, user: str, count: int, exclude: Sequence[str] = ()) -> list[tuple[str, float]]:
        """The best items of the whole catalogue: those that the index finds, and the user's companions."""
        company = self.adoptions.companions(user)
        close = np.flatnonzero(company)
        close = close[np.argsort(-company[close])[: SHORTLIST + len(exclude)]]
        found = self._search([self._wanted(user), self.circle(user), np.ones(1)], count + len(exclude))
        found += [self.adoptions.items[row] for row in close]
        items = sorted(set(found).difference(exclude))
        scores = self.score(user, items)
        return [(items[n], float(scores[n])) for n in np.argsort(-scores, kind="stable")[:count]]

    def _search(self, query: list[np.ndarray], count: int) -> list[str]:
        self._index = self._index or Index(list(self.catalogue), self._indexed, self.adoptions.items)
        return self._index.shortlist(np.concatenate(query), count)

    def _wanted(self, user: str) -> Vectors:
        """What identities are matched against."""
        return self.weights["identity"] * self.taste(user)

    def _audiences(self, items: Sequence[str]) -> Vectors:
        """What circles are matched against."""
        audiences: Vectors = self.adoptions.audiences[self.adoptions.item_rows(items)]
        return self.weights["adopters"] * audiences

    def _indexed(self, items: Sequence[str]) -> Vectors:
        adopters = np.log1p(self.adoptions.counts[self.adoptions.item_rows(items), None])
        return np.hstack(
            [self.identities(items), self._audiences(items), self.weights["popularity"] * adopters]
        )


class Fast(History):
    """The same from the items that a user's notes cite, and a fifth signal: what the model wrote."""

    needs = "memories"

    def __init__(self, written: float = 0.4, **weights: float) -> None:
        super().__init__(**weights)
        self.weights["written"] = written

    def fit(self, training: Training) -> None:
        self.fit_population(training, training.agents.population)

    def fit_population(self, training: Training, population: Population) -> None:
        users = dict(sorted(population.users.items()))
        self._fit(training, {name: user.cited() for name, user in users.items()}, population.items)
        self._of_user, self._of_item = self._written(users), self._written(population.items)
        for item, vector in self._of_item.items():
            adopters = max(1, len(population.items[item].meetings))
            self._of_item[item] = vector * (adopters / (adopters + SHRINKAGE))
        self._nothing: Vectors = np.zeros(self.space.width, np.float32)

    def _written(self, agents: Mapping[str, Agent]) -> dict[str, Vectors]:
        gists = {name: summary.gist for name, agent in agents.items() if (summary := agent.summary())}
        distinct = list(dict.fromkeys(gists.values()))
        vectors = dict(zip(distinct, self.space(distinct), strict=True))
        return {name: vectors[gist] for name, gist in gists.items()}

    def signals(self, user: str, items: Sequence[str], identities: Vectors) -> list[np.ndarray]:
        circle = self.circle(user)
        of_items = np.array([self._of_item[i] @ circle if i in self._of_item else 0.0 for i in items])
        written = identities @ self._of_user.get(user, self._nothing) + of_items
        return [*super().signals(user, items, identities), written]

    def described(self, user: str, count: int, exclude: Sequence[str] = ()) -> list[str]:
        """The items whose identities are nearest to a user's summary."""
        query: list[np.ndarray] = [self._of_user.get(user, self._nothing), np.zeros(self.space.width + 1)]
        return [item for item in self._search(query, count + len(exclude)) if item not in exclude][:count]

    def _wanted(self, user: str) -> Vectors:
        return super()._wanted(user) + self.weights["written"] * self._of_user.get(user, self._nothing)

    def _audiences(self, items: Sequence[str]) -> Vectors:
        written = np.array([self._of_item.get(item, self._nothing) for item in items])
        return super()._audiences(items) + self.weights["written"] * written
