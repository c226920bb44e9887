"""The network behind `SASRec`. It stands apart so that naming the ranker does not import PyTorch."""

from typing import Any

import torch
from torch import Tensor, nn

HEADS, LAYERS = 2, 2
MOST_LOGITS = 2**26


class Network(nn.Module):
    """Items are numbered from 1. Sequences are padded with 0 on the left."""

    def __init__(self, items: int, length: int, width: int, dropout: float) -> None:
        super().__init__()
        self.items, self.places = nn.Embedding(items + 1, width), nn.Embedding(length, width)
        for table in (self.items, self.places):
            nn.init.normal_(table.weight, std=0.02)
        self.entry = nn.Sequential(nn.LayerNorm(width), nn.Dropout(dropout))
        layer = nn.TransformerEncoderLayer(width, HEADS, 4 * width, dropout, "gelu", batch_first=True)
        self.layers = nn.TransformerEncoder(layer, LAYERS, enable_nested_tensor=False)

    def forward(self, sequences: Tensor) -> Tensor:
        places = torch.arange(sequences.shape[1], device=sequences.device)
        # Padding attends to itself, because a row with nothing to attend to gives NaN.
        hidden = (places[None] > places[:, None]) | (
            (sequences == 0)[:, None] & (places[None] != places[:, None])
        )
        states: Tensor = self.layers(
            self.entry(self.items(sequences) + self.places(places)), hidden.repeat_interleave(HEADS, 0)
        )
        return states


def trained(
    sequences: list[list[int]], items: int, width: int, dropout: float, epochs: int, rate: float, seed: int
) -> tuple[Any, Any]:
    """The users' and the items' vectors. Sequences number their items from 0."""
    device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    length = max(2, *map(len, sequences))
    padded = torch.tensor([[-1] * (length - len(own)) + own for own in sequences], device=device) + 1
    examples = padded[padded[:, -2] > 0]
    batch = max(1, min(128, MOST_LOGITS // (length * items)))
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = Network(items, length - 1, width, dropout).to(device)
        optimiser = torch.optim.Adam(network.parameters(), rate)
        for _ in range(epochs if len(examples) else 0):
            for rows in examples[torch.randperm(len(examples))].chunk(-(-len(examples) // batch)):
                real = rows[:, :-1] > 0
                logits = network(rows[:, :-1])[real] @ network.items.weight[1:].T
                optimiser.zero_grad()
                torch.autograd.backward(nn.functional.cross_entropy(logits, rows[:, 1:][real] - 1))
                optimiser.step()
    network.eval()
    with torch.no_grad():
        users = torch.cat([network(rows)[:, -1] for rows in torch.split(padded[:, 1:], 512)])
        return users.cpu().numpy(), network.items.weight[1:].detach().cpu().numpy()
