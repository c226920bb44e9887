"""One vector space for identities and memories: meaning on one side, exact words on the other."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Sequence

import numpy as np

from agentcf.agents.embedding import Embedder, Vectors, unit

WORD_DIMENSIONS = 384
_HASHES = 4


class TextSpace:
    """Sentence embeddings beside hashed TF-IDF. What the reference texts have in common is taken out."""

    def __init__(self, embedder: Embedder, reference: Sequence[str]) -> None:
        self.embedder = embedder
        self.documents = len(reference)
        self.frequencies = Counter(word for text in reference for word in set(_words(text)))
        self._slots: dict[str, list[tuple[int, float]]] = {}
        # One more than the count, so that a lone reference text is not centred to nothing.
        self.centres = [half.sum(0) / (len(reference) + 1) for half in self._halves(reference)]
        self.width = sum(map(len, self.centres))

    def __call__(self, texts: Sequence[str]) -> Vectors:
        """Unit vectors. An empty text says nothing, and is zero."""
        if not texts:
            return np.zeros((0, self.width), np.float32)
        halves = [unit(half - centre) for half, centre in zip(self._halves(texts), self.centres, strict=True)]
        vectors = unit(np.hstack(halves))
        vectors[[not text for text in texts]] = 0
        return vectors

    def _halves(self, texts: Sequence[str]) -> tuple[Vectors, Vectors]:
        counts = np.zeros((len(texts), WORD_DIMENSIONS), np.float32)
        for row, text in zip(counts, texts, strict=True):
            for word in _words(text):
                for slot, weight in self._slots.get(word) or self._place(word):
                    row[slot] += weight
        return self.embedder(texts), unit(counts)

    def _place(self, word: str) -> list[tuple[int, float]]:
        rarity = 1 + math.log((1 + self.documents) / (1 + self.frequencies[word]))
        draw = np.random.SeedSequence(zlib.crc32(word.encode())).generate_state(_HASHES).tolist()
        self._slots[word] = [((n >> 1) % WORD_DIMENSIONS, rarity if n & 1 else -rarity) for n in draw]
        return self._slots[word]


def _words(text: str) -> list[str]:
    return re.findall(r"\w\w+", text.lower())
