"""SASRec (Kang and McAuley 2018), trained with a full softmax, on a GPU when there is one."""

from typing import Any, ClassVar

from agentcf.ranking.training import Training

from .factors import FactorModel, grid, positive


class SASRec(FactorModel):
    """A user's vector is the network's state after its last item."""

    search: ClassVar[list[dict[str, Any]]] = grid(epochs=(10, 30, 80))

    def __init__(
        self,
        factors: int = 64,
        epochs: int = 30,
        length: int = 50,
        dropout: float = 0.5,
        learning_rate: float = 0.003,
    ) -> None:
        positive(factors=factors, epochs=epochs, length=length, learning_rate=learning_rate)
        self.factors, self.epochs, self.length = factors + factors % 2, epochs, length
        self.dropout, self.learning_rate = dropout, learning_rate

    def fit(self, training: Training) -> None:
        from .sasrec_network import trained

        data = training.likes
        sequences = [
            data.item_rows(training.histories[user][-self.length - 1 :]).tolist() for user in data.user_ids
        ]
        settings = (self.factors, self.dropout, self.epochs, self.learning_rate, training.seed)
        users, items = trained(sequences, data.shape[1], *settings)
        # An unknown item ranks where the rarest trained ones do, not in the middle.
        counts = data.matrix.getnnz(axis=0)
        self.keep(data, users, items, new_item=items[counts == counts.min()].mean(0))
