"""Training rows as a network reads them, and drawing batches of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodwire.models.kinds.network import WINDOW, Floats
from moodwire.models.rows import Offsets
from moodwire.models.text.reader import FIRST_WORD, HIDDEN, Sequences, Steps

FORGOTTEN = 0.03
"""The share of words that are read as new ones, so that the network learns to do without any."""


class Drawn(NamedTuple):
    steps: Steps
    offsets: Offsets
    targets: Floats
    """Each row's probability for each label, times the row's weight."""


@dataclass(frozen=True)
class Readings:
    """The rows to learn from, each a span of `steps`."""

    steps: Steps
    starts: NDArray[np.int64]
    lengths: NDArray[np.int64]
    """At most WINDOW: a longer text is taught as several pieces with the same label."""
    targets: Floats

    @classmethod
    def of(cls, sequences: Sequences, targets: Floats, chosen: NDArray[np.bool_]) -> "Readings":
        offsets = sequences.offsets
        pieces = -(-np.diff(offsets) // WINDOW) * chosen
        text = np.repeat(np.arange(len(pieces)), pieces)
        starts = offsets[text] + WINDOW * _counting(pieces)
        return cls(sequences.steps.copy(), starts, np.minimum(offsets[text + 1] - starts, WINDOW), targets[text])

    @classmethod
    def join(cls, parts: list["Readings"]) -> "Readings":
        firsts = np.cumsum([0, *(len(part.steps) for part in parts)])
        return cls(
            np.concatenate([part.steps for part in parts]),
            np.concatenate([part.starts + first for part, first in zip(parts, firsts, strict=False)]),
            np.concatenate([part.lengths for part in parts]),
            np.concatenate([part.targets for part in parts], dtype=np.float32),
        )

    def take(self, rows: NDArray[np.int64]) -> "Readings":
        return Readings(self.steps, self.starts[rows], self.lengths[rows], self.targets[rows])

    def batches(self, size: int, epochs: int, random: np.random.Generator) -> Iterator[Drawn]:
        for _ in range(epochs):
            for rows in np.array_split(random.permutation(len(self)), self.batch_count(size)):
                lengths = self.lengths[rows]
                steps = self.steps[np.repeat(self.starts[rows], lengths) + _counting(lengths)]
                steps[(random.random(len(steps), np.float32) < FORGOTTEN) & (steps >= FIRST_WORD)] = HIDDEN
                yield Drawn(steps, np.concatenate([[0], np.cumsum(lengths)]), self.targets[rows])

    def batch_count(self, size: int) -> int:
        return -(-len(self) // size)

    def __len__(self) -> int:
        return len(self.starts)


def _counting(lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """0, 1, 2… within each of these lengths in turn."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
