"""A stored run, finished or not. Heavy parts load only when they are used."""

import io
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentcf import inspecting
from agentcf.errors import AgentCFError
from agentcf.memory import Memory, frame_of
from agentcf.progress import Progress
from agentcf.report.results import Results
from agentcf.store.reader import Reader
from agentcf.store.records import Call, Entry, Kind, Step

if TYPE_CHECKING:
    import polars as pl

    from agentcf.llm.protocol import Model
    from agentcf.recommending import Recommendation, Recommender

Settings = Mapping[str, Any] | None
"""Dotted settings that are no part of a run's identity, such as `model.base_url`."""


class Run:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.read().close()

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    def _repr_html_(self) -> str | None:
        with self.read() as journal:
            return (results := journal.meta("results")) and Results(results)._repr_html_()

    def read(self) -> Reader:
        """The journal itself, read-only. Use it in a `with` block."""
        return Reader(self.folder)

    @property
    def results(self) -> Results:
        """The content of `results.json`."""
        with self.read() as journal:
            if (results := journal.meta("results")) is None:
                remedy = (
                    f"Score it with `agentcf run compare --from {self.folder}`"
                    if journal.meta("edits")
                    else ""
                )
                raise AgentCFError(
                    f"{self.folder} has no results yet. {remedy or 'The same command continues it'}."
                )
        return Results(results)

    def scores(self) -> "pl.DataFrame":
        """Every metric for each ranker and user."""
        import polars as pl

        with self.read() as journal:
            if (stored := journal.table("scores")) is None:
                raise AgentCFError(f"{self.folder}: this run has compared no rankers.")
        return pl.read_parquet(io.BytesIO(stored))

    def user(self, user: str) -> Memory:
        return self.memory(user, "user")

    def item(self, item: str) -> Memory:
        """By id or title."""
        return self.memory(item, "item")

    def memory(self, name: str, kind: Kind | None = None) -> Memory:
        """An agent by id or title. `user:7` and `item:7` say which is meant."""
        with self.read() as journal:
            return inspecting.find(journal, str(name), kind)

    def memories(self) -> Iterator[Memory]:
        """Every user, then every item that took part, in order of id."""
        with self.read() as journal:
            yield from inspecting.memories(journal)

    def examples(self) -> list[Memory]:
        """An adopter of the item that learned most, and that item."""
        with self.read() as journal:
            return inspecting.examples(journal)

    def entries(self) -> "pl.DataFrame":
        """Every version of every summary, and every note."""
        return frame_of(entry for memory in self.memories() for entry in memory.entries)

    def step(self, number: int) -> tuple[Step, list[Call]]:
        """An interaction, with the prompts and replies behind it."""
        with self.read() as journal:
            if not 0 <= number < 2**60 or (step := next(journal.steps(number, number + 1), None)) is None:
                raise AgentCFError(f"{self.folder} has no step {number}.")
            return step, journal.calls(step.calls)

    def search(self, query: str, count: int = 20, *, meaning: bool = False) -> "pl.DataFrame":
        """Memories that hold every word or, with `meaning`, the summaries nearest in sense."""
        return frame_of(self.matches(query, count, meaning))

    def matches(self, query: str, count: int, meaning: bool) -> list[Entry]:
        """`search`, as a list."""
        with self.read() as journal:
            if not meaning:
                return inspecting.search(journal, query, count)
            from agentcf.agents.embedding import Embedder

            embedder = Embedder(journal.meta("scenario")["embedder"], self.folder / "vectors")
            return inspecting.search_meaning(journal, embedder, query, count)

    def trace(self, agent: str, phrase: str) -> "pl.DataFrame":
        """From the agent's first entry with the phrase, back through the agents that it came from."""
        with self.read() as journal:
            return frame_of(inspecting.trace(journal, self.memory(agent), phrase))

    def recommend(self, user: str, count: int = 10) -> "list[Recommendation]":
        """The best new items of the whole catalogue, with their evidence. It calls no language model."""
        known = user if user in self._recommender.touched else self.user(user).id
        return self._recommender.recommend(known, count)

    @cached_property
    def _recommender(self) -> "Recommender":
        from agentcf.recommending import Recommender

        with self.read() as journal:
            return Recommender(journal)

    def learn(
        self,
        data: Any = None,
        items: Any = None,
        *,
        warm: bool = False,
        model: "Model | None" = None,
        settings: Settings = None,
        progress: Progress | None = None,
    ) -> int:
        """Teach this population more interactions, users and items, from files or frames.

        With `warm`, each of `items` that has no memory borrows one from trained items like it.
        Returns the number of interactions learned and items warmed.
        """
        from agentcf.growing import grow

        self.__dict__.pop("_recommender", None)
        count: int = _finish(
            grow(self.folder, data, items, warm, model, settings or {}, progress or Progress())
        )
        return count

    def ask(
        self, agent: str, question: str, *, model: "Model | None" = None, settings: Settings = None
    ) -> str:
        from agentcf.polling import ask

        return str(_finish(ask(self.folder, self.memory(agent), question, model, settings or {})))

    def poll(
        self,
        offers: str | Sequence[str],
        *,
        users: int = 100,
        segments: int = 4,
        model: "Model | None" = None,
        settings: Settings = None,
    ) -> Results:
        """Show the population one offer, or several to choose among. The choices come by taste segment."""
        from agentcf.polling import poll

        listed = [offers] if isinstance(offers, str) else offers
        return Results(_finish(poll(self.folder, listed, users, segments, model, settings or {})))

    def what_if(
        self,
        agent: str,
        out: str | Path,
        *,
        summary: str | None = None,
        revert: int | None = None,
        user: str | None = None,
        model: "Model | None" = None,
        settings: Settings = None,
    ) -> Results:
        """Copy the run to `out`, change one memory there, and show how a user's ranking moves."""
        from agentcf.editing import edit, effect

        memory, user = self.memory(agent), user and self.user(user).id
        edit(self.folder, Path(out), memory, summary, revert)
        return Results(_finish(effect(self.folder, Path(out), memory, user, model, settings or {})))

    def replay(self, progress: Progress | None = None) -> Results:
        """Work the results out again from the recorded replies. A difference is an error."""
        from agentcf.replaying import replay

        return Results(_finish(replay(self.folder, self.results, progress or Progress())))


def _finish(work: Any) -> Any:
    from agentcf.blocking import finish

    return finish(work)
