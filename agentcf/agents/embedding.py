"""Sentence embeddings, each computed once."""

import contextlib
import os
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agentcf.llm.hub import from_hub
from agentcf.seeding import digest

Vectors = NDArray[np.float32]


DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


@lru_cache(1)
def _encoder(model: str) -> Any:
    from sentence_transformers import SentenceTransformer

    return from_hub(SentenceTransformer, model)


class Embedder:
    """With a folder, vectors are kept there between processes. It can be deleted at any time.

    With `keep` off, the folder is only read.
    """

    def __init__(self, model: str = DEFAULT_EMBEDDER, folder: Path | None = None, keep: bool = True) -> None:
        self.model, self.keep = model, keep
        self.folder = folder and folder / digest(model)[:12]
        self._unsaved: list[str] = []

    def encode(self, texts: list[str]) -> Any:
        return _encoder(self.model).encode(texts, batch_size=64, normalize_embeddings=True)

    @cached_property
    def _known(self) -> dict[str, Vectors]:
        known: dict[str, Vectors] = {}
        for path in sorted(self.folder.glob("*.npz")) if self.folder else ():
            with np.load(path) as stored:
                known.update(zip(stored["keys"].astype(str).tolist(), stored["vectors"], strict=True))
        return known

    def __call__(self, texts: Sequence[str]) -> Vectors:
        """One unit vector for each of one or more texts."""
        keys = [digest(text) for text in texts]
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._known}
        if new:
            vectors = self.encode(list(new.values()))
            self._known.update(zip(new, np.asarray(vectors, dtype=np.float32), strict=True))
            self._unsaved += new
        return np.stack([self._known[key] for key in keys])

    def save(self) -> None:
        keys, self._unsaved = self._unsaved, []
        if self.folder and self.keep and keys:
            with contextlib.suppress(OSError):  # A read-only run only loses the saving in time.
                self.folder.mkdir(parents=True, exist_ok=True)
                partial = self.folder / f"{os.getpid()}.partial"
                with partial.open("wb") as file:
                    np.savez(file, keys=np.array(keys, "S"), vectors=np.stack([self._known[k] for k in keys]))
                partial.replace(self.folder / f"{digest(keys)}.npz")


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)
    return scaled


def nearest(query: Vectors, vectors: Vectors, count: int) -> list[int]:
    """The rows with the largest inner product, best first."""
    import faiss

    # FAISS pads with -1 when asked for more rows than there are.
    _, rows = faiss.knn(query[None], vectors, min(count, len(vectors)), faiss.METRIC_INNER_PRODUCT)
    return [row for row in rows[0].tolist() if row >= 0]
