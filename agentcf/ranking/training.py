"""What a ranker may learn from. No held-out row is in here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from agentcf.agents.embedding import Embedder
from agentcf.agents.society import Society
from agentcf.data.item import Item
from agentcf.errors import AgentCFError
from agentcf.progress import Progress

Indices = NDArray[np.int32]


class Indexed:
    """Rows whose users and items are numbered from 0, in order of id."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows = rows
        self.user_ids, self.users = _numbered(rows["user"])
        self.item_ids, self.items = _numbered(rows["item"])
        self.shape = (len(self.user_ids), len(self.item_ids))
        self._user_rows = {user: row for row, user in enumerate(self.user_ids)}
        self._item_rows = {item: row for row, item in enumerate(self.item_ids)}
        self._last: tuple[object, Indices] = None, self.items[:0]

    def user_row(self, user: str) -> int:
        """-1 for an unknown user."""
        return self._user_rows.get(user, -1)

    def item_rows(self, items: Sequence[str]) -> Indices:
        """-1 for each unknown item."""
        # Ranking a whole catalogue asks about one tuple again and again.
        if items is not self._last[0] or not isinstance(items, tuple):
            self._last = items, np.array([self._item_rows.get(item, -1) for item in items], np.int32)
        return self._last[1]

    def user_rows(self, users: Sequence[str]) -> Indices:
        return np.array([self.user_row(user) for user in users], np.int32)

    @cached_property
    def matrix(self) -> Any:
        """A SciPy CSR matrix of users by items, with a 1 for each pair."""
        from scipy.sparse import csr_matrix

        matrix = csr_matrix((np.ones(len(self.users), np.float32), (self.users, self.items)), self.shape)
        matrix.data[:] = 1
        return matrix


def _numbered(ids: pl.Series) -> tuple[list[str], Indices]:
    known = ids.unique().sort()
    return known.to_list(), ids.cast(pl.Enum(known)).to_physical().to_numpy().astype(np.int32)


@dataclass(frozen=True, eq=False)
class Training:
    catalogue: Mapping[str, Item]
    load_likes: Callable[[], pl.DataFrame]
    """Gives `user` and `item` for each adoption, oldest first within a user."""
    load_ratings: Callable[[], pl.DataFrame] | None = None
    """Gives `user`, `item`, `rating` and perhaps `time`, where the data has ratings."""
    seed: int = 0
    candidates: Sequence[str] = ()
    """The items that are about to be scored, for a ranker that prepares them in one batch."""
    embedder: Embedder = field(default_factory=Embedder)
    society: Society | None = None
    progress: Progress = field(default_factory=Progress)

    @classmethod
    def of(cls, rows: pl.DataFrame, catalogue: Mapping[str, Item] | None = None, **rest: Any) -> "Training":
        """From a frame with `user` and `item`, and perhaps `rating` and `time`."""
        rated = (lambda: rows) if "rating" in rows.columns else None
        return cls(catalogue or {}, lambda: rows, rated, **rest)

    @cached_property
    def likes(self) -> Indexed:
        return Indexed(self.load_likes())

    @cached_property
    def ratings(self) -> Indexed:
        if self.load_ratings is None:
            raise AgentCFError("This model predicts ratings, and the data has none. Try wals, bpr or ease.")
        return Indexed(self.load_ratings())

    @cached_property
    def histories(self) -> dict[str, list[str]]:
        """Each user's adopted items, oldest first."""
        return dict(self.likes.rows.group_by("user", maintain_order=True).agg("item").iter_rows())

    @property
    def agents(self) -> Society:
        if self.society is None:
            raise AgentCFError("This ranker uses a language model, so its class must set `needs`.")
        return self.society


def likes_of(histories: Mapping[str, Sequence[str]]) -> pl.DataFrame:
    pairs = [(user, item) for user, items in histories.items() for item in items]
    return pl.DataFrame(pairs, schema={"user": pl.String, "item": pl.String}, orient="row")
