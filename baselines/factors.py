"""What every factor model shares: scoring, and searching through FAISS."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agentcf.agents.embedding import Vectors, nearest, unit
from agentcf.errors import AgentCFError
from agentcf.ranking.training import Indexed


def grid(**values: Sequence[Any]) -> list[dict[str, Any]]:
    """Every mix of the values, for a model's `search`."""
    return [dict(zip(values, mix, strict=True)) for mix in product(*values.values())]


def positive(**values: Any) -> None:
    for name, value in values.items():
        whole = name in ("factors", "epochs", "sweeps", "steps", "members", "length", "recent", "groups")
        if not isinstance(value, int if whole else int | float) or not value > 0:
            raise ValueError(f"{name} must be a {'whole ' * whole}number above 0")


class FactorModel:
    """A score is the inner product of a user's and an item's vector. Biases are columns of these."""

    def keep(self, data: Indexed, users: Any, items: Any, new_user: Any = 0, new_item: Any = 0) -> None:
        """The last row of each table serves unknown ids, whose row is -1."""
        self.data = data
        self.user_vectors: Vectors = _with_row(users, new_user)
        self.item_vectors: Vectors = _with_row(items, new_item)

    def score(self, user: str, items: Sequence[str]) -> NDArray[np.float32]:
        rows, taste = self.data.item_rows(items), self.user_vectors[self.data.user_row(user)]
        many = len(rows) > len(self.item_vectors) // 4
        return np.asarray((self.item_vectors @ taste)[rows] if many else self.item_vectors[rows] @ taste)

    def top(self, user: str, count: int = 10) -> list[str]:
        """The best trained items that the user has not met."""
        row = self.data.user_row(user)
        own = set(self.data.matrix[row].indices) if row >= 0 else set()
        found = nearest(self.user_vectors[row], self.item_vectors[:-1], count + len(own))
        return [self.data.item_ids[n] for n in found if n not in own][:count]

    def similar(self, item: str, count: int = 10) -> list[str]:
        """The items whose factors point most nearly the same way."""
        if (row := self.data.item_rows([item])[0]) < 0:
            raise AgentCFError(f"Item {item} was not in the training data, so it has no neighbours.")
        directions = unit(self.item_factors())
        return [self.data.item_ids[n] for n in nearest(directions[row], directions, count + 1) if n != row][
            :count
        ]

    def item_factors(self) -> Vectors:
        return self.item_vectors[:-1]


def _with_row(table: Any, row: Any) -> Vectors:
    return np.vstack([table, np.broadcast_to(row, table.shape[1])], dtype=np.float32)
