"""A stored run, finished or not."""

import difflib
import io
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentcf.errors import AgentCFError
from agentcf.memory import Memory
from agentcf.store.reader import Reader
from agentcf.store.records import Kind

if TYPE_CHECKING:
    import polars as pl

    from agentcf.progress import Progress
    from agentcf.recommending import Recommendation, Recommender


class Run:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.read().close()

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    def read(self) -> Reader:
        """The journal itself, read-only. Use it in a `with` block."""
        return Reader(self.folder)

    @property
    def results(self) -> dict[str, Any]:
        """The content of `results.json`."""
        with self.read() as journal:
            results: dict[str, Any] | None = journal.meta("results")
        if results is None:
            raise AgentCFError(
                f"{self.folder}: this run has not finished. Run the same command to continue it."
            )
        return results

    def scores(self) -> "pl.DataFrame":
        """Every metric for each ranker and user."""
        import polars as pl

        with self.read() as journal:
            stored = journal.table("scores")
        if stored is None:
            raise AgentCFError(f"{self.folder}: this run has ranked nothing.")
        return pl.read_parquet(io.BytesIO(stored))

    def user(self, user: str) -> Memory:
        return self.memory(user, "user")

    def item(self, item: str) -> Memory:
        """By id or title."""
        return self.memory(item, "item")

    def memory(self, name: str, kind: Kind | None = None) -> Memory:
        """An agent by id or title. `user:7` and `item:7` say which is meant."""
        prefix, _, rest = (name := str(name)).partition(":")
        if kind is None and rest and prefix in ("user", "item"):
            return self.memory(rest, "user" if prefix == "user" else "item")
        with self.read() as journal:
            return _memory(journal, *_find(journal, name, kind))

    def memories(self) -> Iterator[Memory]:
        """Every user, then every item that took part, in order of id."""
        with self.read() as journal:
            for user in journal.users():
                yield _memory(journal, "user", user)
            for item in journal.items().values():
                yield Memory("item", item.id, item, tuple(journal.entries("item", item.id)))

    def examples(self) -> list[Memory]:
        """The item that learned most, and one of its adopters."""
        with self.read() as journal:
            query = "SELECT item, min(user) FROM steps WHERE user NOTNULL GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 1"
            found = journal.rows(query)
            return [
                m
                for item, user in found
                for m in (_memory(journal, "user", user), _memory(journal, "item", item))
            ]

    def recommend(self, user: str, count: int = 10) -> "list[Recommendation]":
        """The best new items of the whole catalogue, with the notes behind each. It calls no language model."""
        return self._recommender.recommend(self.user(user).id, count)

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
        model: Any = None,
        settings: Any = None,
        progress: "Progress | None" = None,
    ) -> int:
        """Teach this population more interactions, users and items. Returns the number of new steps.

        `data` and `items` are files or frames. `settings` may change the `model` and `data` settings
        that a run's identity leaves free, such as `model.base_url` or `data.user`.
        """
        from agentcf.blocking import finish
        from agentcf.growing import grow
        from agentcf.progress import Progress

        self.__dict__.pop("_recommender", None)
        return finish(grow(self.folder, data, items, model, settings or {}, progress or Progress()))


def _memory(journal: Reader, kind: Kind, name: str) -> Memory:
    item = journal.items([name])[name] if kind == "item" else None
    return Memory(kind, name, item, tuple(journal.entries(kind, name)))


def _find(journal: Reader, name: str, kind: Kind | None) -> tuple[Kind, str]:
    is_user = kind != "item" and journal.touched(name) is not None
    is_item = kind != "user" and bool(journal.items([name]))
    if is_user and is_item:
        raise AgentCFError(f"'{name}' is both a user and an item. Write user:{name} or item:{name}.")
    if is_user or is_item:
        return ("user" if is_user else "item"), name
    titles = {} if kind == "user" else dict(journal.rows("SELECT id, title FROM items ORDER BY id"))
    wanted = name.casefold()
    matches = [i for i, title in titles.items() if title.casefold() == wanted]
    matches = matches or [i for i, title in titles.items() if len(wanted) > 2 and wanted in title.casefold()]
    if len(matches) == 1:
        return "item", matches[0]
    if matches:
        listed = "; ".join(f"item:{item} ({titles[item]})" for item in matches[:8])
        raise AgentCFError(f"'{name}' fits {len(matches)} items. Give one id: {listed}.")
    names = [*(journal.users() if kind != "item" else ()), *titles.values()]
    close = difflib.get_close_matches(name, names, 3, 0.5)
    hint = (
        f"Did you mean: {'; '.join(close)}?"
        if close
        else f"Some that it has: {'; '.join(names[:5]) or 'none'}."
    )
    raise AgentCFError(f"{journal.folder} has no {kind or 'agent'} '{name}'. {hint}")
