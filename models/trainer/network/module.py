"""The network as PyTorch trains it, and folding it into the table that the kernel serves."""

import numpy as np
import torch
from torch import nn

from moodwire.models.kinds.carry import ADD, BACKWARD, BOTH, FORWARD, KEEP, LARGEST_BYTE, OWN, ROW
from moodwire.models.kinds.lanes import WIDTH
from moodwire.models.kinds.linear import Linear
from moodwire.models.kinds.network import Network
from moodwire.models.text.scanner import Offsets
from moodwire.models.text.sequence import Steps
from moodwire.models.trainer.encoder import Vectors
from moodwire.models.trainer.network.layers import Carry, Pool

EMBEDDING = 64
EMBEDDING_SPREAD = 0.02
VECTOR_UNITS = 128
KEEPS = (FORWARD + KEEP, BACKWARD + KEEP)
ADDS = (FORWARD + ADD, BACKWARD + ADD)


class NetworkModule(nn.Module):  # type: ignore[misc]
    """A word's row is a linear map of its embedding: its own, plus a map of its pretrained vector if there is one."""

    def __init__(self, row_count: int, label_count: int, vectors: Vectors | None) -> None:
        super().__init__()
        self.embeddings = nn.Parameter(torch.randn(row_count, EMBEDDING) * EMBEDDING_SPREAD)
        self.vectors = None if vectors is None else torch.from_numpy(vectors)
        if vectors is not None:
            layers = nn.Linear(vectors.shape[1], VECTOR_UNITS), nn.ReLU(), nn.Linear(VECTOR_UNITS, EMBEDDING)
            self.from_vector = nn.Sequential(*layers)
        self.keeps, self.adds, self.own = (
            nn.Linear(EMBEDDING, BOTH),
            nn.Linear(EMBEDDING, BOTH),
            nn.Linear(EMBEDDING, WIDTH),
        )
        self.mixing = nn.Linear(BOTH, WIDTH, bias=False)
        self.head = nn.Linear(BOTH, WIDTH)
        self.output = nn.Linear(WIDTH, label_count)

    def rows(self, numbers: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Some rows of the table: the columns that the carry reads, and the words' own."""
        embedded = self.embeddings.index_select(0, numbers)
        if self.vectors is not None:
            embedded = embedded + self.from_vector(self.vectors.index_select(0, numbers))
        keeps, adds = torch.tanh(self.keeps(embedded) + 1).split(WIDTH, 1), self.adds(embedded).split(WIDTH, 1)
        return torch.cat([keeps[0], adds[0], keeps[1], adds[1]], 1), self.own(embedded)

    def forward(self, steps: Steps, offsets: Offsets) -> torch.Tensor:
        """Each text's log odds."""
        is_used = np.zeros(len(self.embeddings), np.bool_)
        is_used[steps] = True
        words = (np.cumsum(is_used) - 1)[steps]
        carried, own = self.rows(torch.from_numpy(np.flatnonzero(is_used)))
        states = Carry.apply(carried, words, offsets)
        pooled = Pool.apply(self.mixing(states), own, words, offsets)
        return self.output(torch.relu(self.head(pooled)))

    def folded(self) -> Network:
        """Rounds the table to bytes. The states are linear in `add`, so its scales fold into the layers after it."""
        self.requires_grad_(False)
        table = torch.cat(self.rows(torch.arange(len(self.embeddings))), 1).numpy()
        scales = np.maximum(np.abs(table).max(axis=0), 1e-6) / LARGEST_BYTE
        for start in KEEPS:
            scales[start : start + WIDTH] = 1 / LARGEST_BYTE
        of_states, of_own = np.concatenate([scales[start : start + WIDTH] for start in ADDS]), scales[OWN:ROW]
        return Network(
            table=np.rint(table / scales).astype(np.int8),
            mixing=_weights(self.mixing) * of_states[:, np.newaxis] / of_own,
            head=_weights(self.head) * np.tile(of_own, 2)[:, np.newaxis],
            head_bias=self.head.bias.numpy().copy(),
            output=Linear(_weights(self.output), self.output.bias.numpy().copy()),
        )


def _weights(layer: nn.Linear) -> Vectors:
    """A row for each input."""
    return np.ascontiguousarray(layer.weight.numpy().T)
