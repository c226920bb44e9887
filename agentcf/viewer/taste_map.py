"""A map of agents by the words of their summaries. It needs no model, so it is drawn at once."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from agentcf.report.plots import COLOURS
from agentcf.store.reader import Reader
from agentcf.store.records import Kind
from agentcf.text import clip
from agentcf.viewer.listing import SUMMARY

MOST_AGENTS, MOST_WORDS = 400, 120
_FILLER = {"and", "the", "with", "that", "for", "like", "enjoy", "such", "things", "who", "people"}


def taste_map(journal: Reader, kind: Kind, link: Callable[[str, str], str]) -> dict[str, Any] | None:
    """The first two principal components of TF-IDF. A colour stands for an agent's first common word."""
    spaced = f"SELECT * FROM {kind}s WHERE rowid % (SELECT count() / {MOST_AGENTS} + 1 FROM {kind}s) = 0"
    name = "title" if kind == "item" else "'user ' || id"
    query = f"SELECT id, {name}, ({SUMMARY.replace('text', 'gist')}) FROM ({spaced}) AS agents"
    rows = [row for row in journal.rows(query, kind) if row[2]]
    texts = [
        [w for w in re.findall(r"[^\W\d][\w'-]{2,}", row[2].lower()) if w not in _FILLER] for row in rows
    ]
    seen = Counter(word for text in texts for word in dict.fromkeys(text))
    words = [word for word, count in seen.most_common(MOST_WORDS) if count < len(rows)]
    if len(rows) < 3 or len(words) < 2:
        return None
    held = list(map(set, texts))
    matrix = np.array([[word in own for word in words] for own in held]) * np.log(
        [len(rows) / seen[w] for w in words]
    )
    matrix /= np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-9)
    matrix -= matrix.mean(0)
    points = matrix @ np.linalg.eigh(matrix.T @ matrix)[1][:, -2:]
    # Agents with the same summary would hide each other.
    points += np.random.default_rng(0).normal(0, 0.025 * np.ptp(points), points.shape)
    points = (points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    leading = Counter(next((word for word in text if word in words), "") for text in texts)
    groups = [word for word, _ in leading.most_common(len(COLOURS) - 2) if word]
    colours = [next((groups.index(word) for word in text if word in groups), len(groups)) for text in texts]
    return {
        "kind": "map",
        "title": f"Tastes of {len(rows)} {kind}s; near means similar words",
        "groups": [*groups, "(other)"][: max(colours) + 1],
        "points": [
            (y, x, colour, f"{row[1]}: {clip(row[2], 160)}", link(kind, row[0]))
            for (x, y), colour, row in zip(points.tolist(), colours, rows, strict=True)
        ],
    }
