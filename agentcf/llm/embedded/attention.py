"""Attention for many sequences in one unpadded pass, and for decoding them side by side.

Transformers lets a model's attention be replaced by name. Everything else in a decoder acts on
one token at a time, so this is all that has to know which tokens belong together.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

NAME = "agentcf"
BLOCK = 64

Attend = Callable[[int, Tensor, Tensor, Tensor, float | None], Tensor]


def _dispatch(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _mask: object, *, attend: Attend, **options: Any
) -> tuple[Tensor, None]:
    return attend(module.layer_idx, query, key, value, options.get("scaling")), None


AttentionInterface.register(NAME, _dispatch)


class Tree:
    """Token sequences merged on their common prefixes, so that each prefix is computed once.

    Sequences must be added in sorted order. Nodes then lie in depth-first order, and a node's
    ancestors are all either in its own block of nodes or ancestors of that block's first node.
    """

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.depths: list[int] = []
        self.parents: list[int] = []
        self.paths: list[list[int]] = []
        self._last: Sequence[int] = ()

    def shared(self, sequence: Sequence[int]) -> int:
        """How many leading tokens the tree already holds."""
        pairs = zip(sequence, self._last, strict=False)
        return next((n for n, (a, b) in enumerate(pairs) if a != b), min(len(sequence), len(self._last)))

    def add(self, sequence: Sequence[int]) -> None:
        shared = self.shared(sequence)
        path = self.paths[-1][:shared] if shared else []
        for depth in range(shared, len(sequence)):
            self.parents.append(path[-1] if path else -1)
            path.append(len(self.tokens))
            self.tokens.append(sequence[depth])
            self.depths.append(depth)
        self.paths.append(path)
        self._last = sequence

    def blocks(self) -> tuple[np.ndarray, np.ndarray]:
        """For each block of nodes: the nodes that it can attend to, and which may see which."""
        count = -(-len(self.tokens) // BLOCK)
        reach = -(-max(self.depths[::BLOCK]) // 32) * 32
        keys = np.zeros((count, reach + BLOCK), dtype=np.int64)
        sees = np.zeros((count, BLOCK, reach + BLOCK), dtype=bool)
        keys[:, reach:] = np.arange(count * BLOCK).reshape(count, BLOCK)
        sees[:, np.arange(BLOCK), reach + np.arange(BLOCK)] = True
        for block in range(count):
            first = node = block * BLOCK
            while (node := self.parents[node]) >= 0:
                keys[block, self.depths[node]] = node
            for row, parent in enumerate(self.parents[first : first + BLOCK]):
                if parent >= first:
                    sees[block, row] |= sees[block, parent - first]
                elif parent >= 0:
                    sees[block, row, : self.depths[parent] + 1] = True
        return keys, sees


def _bias(sees: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.zeros(sees.shape, dtype=dtype, device=sees.device).masked_fill_(~sees, -torch.inf)


def _attention(query: Tensor, key: Tensor, value: Tensor, bias: Tensor, scale: float | None) -> Tensor:
    """Query heads that share a key head come stacked as positions, so keys are read only once."""
    if query.device.type != "cpu":
        return scaled_dot_product_attention(query, key, value, bias, scale=scale)
    # At these lengths two matrix products take half the time of PyTorch's fused CPU kernel.
    weights = (query * (scale or query.shape[-1] ** -0.5)) @ key.mT
    return weights.add_(bias).softmax(-1) @ value


class TreeAttention:
    """Each node of a tree attends to its ancestors. `keep` is handed each layer's keys and values."""

    def __init__(
        self, tree: Tree, like: Tensor, keep: Callable[[int, Tensor, Tensor], None] | None = None
    ) -> None:
        keys, sees = tree.blocks()
        self.count = len(keys)
        self.keys = torch.from_numpy(keys).flatten().to(like.device)
        self.bias = _bias(torch.from_numpy(sees).to(like.device), like.dtype)[:, None]
        self.keep = keep

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        query, key, value = (x[0].transpose(0, 1) for x in (query, key, value))
        if self.keep:
            self.keep(layer, key, value)
        _, heads, width = query.shape
        group = heads // key.shape[1]
        if self.bias.shape[2] != group * BLOCK:
            self.bias = self.bias.repeat(1, 1, group, 1)
        key, value = (
            torch.unflatten(x.index_select(0, self.keys), 0, (self.count, -1)).transpose(1, 2).contiguous()
            for x in (key, value)
        )
        query = torch.unflatten(query, 0, (self.count, BLOCK)).transpose(1, 2)
        out = _attention(query.reshape(self.count, -1, group * BLOCK, width), key, value, self.bias, scale)
        return out.reshape(self.count, heads, BLOCK, -1).transpose(1, 2).flatten(0, 1)[None]


class Decoder:
    """The keys and values of sequences that grow by one token a pass. Prompts end in one column."""

    def __init__(self, lengths: Sequence[int], room: int, like: Tensor) -> None:
        self.end = max(lengths)
        self.starts = [self.end - length for length in lengths]
        columns = torch.arange(self.end + room, device=like.device)
        sees = (columns >= torch.tensor(self.starts, device=like.device)[:, None]) & (columns < self.end)
        self.bias = _bias(sees, like.dtype)[:, None, None]
        self.layers: dict[int, Tensor] = {}

    def keeper(self, rows: Sequence[int], tree: Tree) -> Callable[[int, Tensor, Tensor], None]:
        """A callback that copies a tree's sequences into these rows."""
        padded = [[0] * self.starts[row] + path for row, path in zip(rows, tree.paths, strict=True)]
        nodes, at = (torch.tensor(x, device=self.bias.device) for x in (padded, rows))

        def keep(layer: int, key: Tensor, value: Tensor) -> None:
            if layer not in self.layers:
                shape = (2, len(self.bias), key.shape[1], self.bias.shape[-1], key.shape[2])
                self.layers[layer] = key.new_zeros(shape)
            for store, states in zip(self.layers[layer], (key, value), strict=True):
                store[at, :, : self.end] = states[nodes].transpose(1, 2)

        return keep

    def advance(self) -> None:
        self.bias[..., self.end] = 0
        self.end += 1

    def retain(self, rows: Sequence[int]) -> None:
        at = torch.tensor(rows, device=self.bias.device)
        self.bias = self.bias[at]
        for layer, store in self.layers.items():
            self.layers[layer] = store.index_select(1, at)

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        keys, values = self.layers[layer]
        keys[:, :, self.end - 1], values[:, :, self.end - 1] = key[:, :, 0], value[:, :, 0]
        grouped = query.reshape(len(query), keys.shape[1], -1, query.shape[-1])
        return _attention(grouped, keys, values, self.bias, scale).reshape(len(query), 1, query.shape[1], -1)
