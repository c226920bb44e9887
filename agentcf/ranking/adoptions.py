"""What follows from who adopted what: tastes travel from user to item to user, and on to items again."""

from collections.abc import Callable, Container, Mapping, Sequence

import numpy as np

from agentcf.agents.embedding import Vectors, unit

DECAY = 0.85
SHRINKAGE = 3
"""An item's adopters count as if this many more had said nothing."""
WINDOW = 10
"""Two items are companions when one user adopted them within this many places of each other."""


class Adoptions:
    """Arrays have a row for each user or adopted item, and a last row of zeros for any other.

    Only the items in `remembering` know their adopters.
    """

    def __init__(
        self,
        histories: Mapping[str, Sequence[str]],
        identities: Callable[[Sequence[str]], Vectors],
        remembering: Container[str],
    ) -> None:
        from scipy.sparse import csr_array, diags_array

        self.items = sorted({item for own in histories.values() for item in own})
        self._user_rows = {user: row for row, user in enumerate(histories)}
        self._item_rows = {item: row for row, item in enumerate(self.items)}
        height, width = len(histories) + 1, len(self.items) + 1
        users = np.repeat(np.arange(len(histories)), [len(own) for own in histories.values()])
        items = self.item_rows([item for own in histories.values() for item in own])
        ages = np.searchsorted(users, users, "right") - 1 - np.arange(len(users))
        self._recency = csr_array((DECAY ** ages.astype(np.float32), (users, items)), (height, width))

        known = np.array([*(item in remembering for item in self.items), False], np.float32)
        self.counts = np.bincount(items, minlength=width).astype(np.float32) * known
        share = known / (self.counts + SHRINKAGE)
        adopters = csr_array((share[items], (items, users)), (width, height))

        self.tastes = unit(self._recency[:, :-1] @ identities(self.items))
        heard = self._recency @ (adopters @ self.tastes) - (self._recency @ share)[:, None] * self.tastes
        # A user who shares no item has heard nothing, and rounding must not pass for a taste.
        heard[np.linalg.norm(heard, axis=1) < 1e-4] = 0
        self.circles = unit(heard)
        """For each user, the taste of the others who adopted its items."""
        self.audiences: Vectors = adopters @ self.circles
        """For each item, the circles of its adopters."""

        near = csr_array((width, width), dtype=np.float32)
        for gap in range(1, WINDOW + 1):
            first = np.flatnonzero(ages >= gap)
            near += csr_array(
                (np.full(len(first), DECAY**gap), (items[first], items[first + gap])), near.shape
            )
        discount = diags_array(np.sqrt(share))
        self.pairs = csr_array(discount @ (near + near.T) @ discount)

    def user_row(self, user: str) -> int:
        return self._user_rows.get(user, -1)

    def item_rows(self, items: Sequence[str]) -> np.ndarray:
        return np.array([self._item_rows.get(item, -1) for item in items], int)

    def companions(self, user: str) -> np.ndarray:
        """For each item, how much it keeps company with the user's own."""
        own = self._recency[[self.user_row(user)]]
        return np.asarray((own @ self.pairs).toarray()[0] / max(own.sum(), 1))
