"""BM25, by `bm25s`: the text of a user's latest items is the query."""

import re
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from agentcf.ranking.training import Training

from .factors import grid, positive


class BM25:
    needs = "text"
    search: ClassVar[list[dict[str, Any]]] = grid(b=(0.4, 0.9), recent=(3, 20))

    def __init__(self, k1: float = 1.5, b: float = 0.75, recent: int = 20) -> None:
        positive(k1=k1, recent=recent)
        self.k1, self.b, self.recent = k1, b, recent

    def fit(self, training: Training) -> None:
        import bm25s

        self.histories = training.histories
        items = sorted({*training.likes.item_ids, *(training.candidates or training.catalogue)})
        texts = (training.catalogue[item].text if item in training.catalogue else "" for item in items)
        self.words = [re.findall(r"\w\w+", text.lower()) or ["-"] for text in texts]
        self.rows = {item: row for row, item in enumerate(items)}
        self.index = bm25s.BM25(k1=self.k1, b=self.b)
        self.index.index(self.words, show_progress=False)

    def score(self, user: str, items: Sequence[str]) -> NDArray[np.float32]:
        own = self.histories.get(user, [])[-self.recent :]
        query = [word for item in own for word in self.words[self.rows[item]] if word != "-"]
        # The extra zero is the score of an unknown item.
        scores = np.append(self.index.get_scores(query) if query else np.zeros(len(self.rows)), 0)
        return np.asarray(scores[[self.rows.get(item, -1) for item in items]], np.float32)
