"""The network in PyTorch: its layers, gradient descent, and folding it into the table that the kernel serves.

The two layers that go word by word are compiled kernels, which take flat arrays. A batch is ragged: its texts' steps
lie end to end, `offsets` says where each begins, and `words` gives each step's row of a table of the batch's words.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from moodwire.models import layout
from moodwire.models.compiled import kernel
from moodwire.models.intrinsics import WIDTH, load, multiply_add, plus, spread, store, times
from moodwire.models.kinds.linear import Linear
from moodwire.models.kinds.network import (
    ADD,
    BACKWARD,
    BOTH,
    DAMPING,
    FORWARD,
    KEEP,
    LARGEST_BYTE,
    OWN,
    ROW,
    Floats,
    Network,
)
from moodwire.models.rows import Offsets
from moodwire.models.text.reader import Steps
from moodwire.models.trainer.network.batches import Readings
from moodwire.models.trainer.settings import Report
from moodwire.models.trainer.vectors import Vectors

Words = NDArray[np.int64]

RECURRENT = OWN
"""The columns of a row that the recurrence reads."""


@kernel
def recur_states(table: Floats, words: Words, offsets: Offsets, states: Floats) -> None:
    for text in range(len(offsets) - 1):
        first, last = offsets[text], offsets[text + 1] - 1
        for part, start, end, stride in ((FORWARD, first, last + 1, 1), (BACKWARD, last, first - 1, -1)):
            state = spread(0)
            for at in range(start, end, stride):
                row = words[at] * RECURRENT + part
                state = multiply_add(load(table, row + KEEP), state, load(table, row + ADD))
                store(states, at * BOTH + part // 2, state)


@kernel
def recur_gradients(
    table: Floats, words: Words, offsets: Offsets, states: Floats, given: Floats, gradients: Floats
) -> None:
    """Adds to the table's `gradients`, by going against each direction with the states' gradients `given`."""
    for text in range(len(offsets) - 1):
        first, last = offsets[text], offsets[text + 1] - 1
        for part, start, end, stride in ((FORWARD, last, first - 1, -1), (BACKWARD, first, last + 1, 1)):
            gradient = spread(0)
            for at in range(start, end, stride):
                row = words[at] * RECURRENT + part
                gradient = plus(gradient, load(given, at * BOTH + part // 2))
                store(gradients, row + ADD, plus(load(gradients, row + ADD), gradient))
                if at + stride != end:
                    earlier = load(states, (at + stride) * BOTH + part // 2)
                    store(gradients, row + KEEP, multiply_add(gradient, earlier, load(gradients, row + KEEP)))
                gradient = times(gradient, load(table, row + KEEP))


@kernel
def pool_units(mixed: Floats, own: Floats, words: Words, offsets: Offsets, pooled: Floats) -> None:
    for text in range(len(offsets) - 1):
        scale = np.float32(1 / math.sqrt(offsets[text + 1] - offsets[text] + DAMPING))
        totals, peaks = pooled[text, :WIDTH], pooled[text, WIDTH:]
        for at in range(offsets[text], offsets[text + 1]):
            from_states, from_word = mixed[at], own[words[at]]
            for unit in range(len(totals)):
                value = max(from_states[unit] + from_word[unit], np.float32(0))
                totals[unit] += value * scale
                peaks[unit] = max(peaks[unit], value)


@kernel
def pool_gradients(
    mixed: Floats,
    own: Floats,
    words: Words,
    offsets: Offsets,
    pooled: Floats,
    given: Floats,
    gradients: tuple[Floats, Floats],
) -> None:
    for text in range(len(offsets) - 1):
        scale = np.float32(1 / math.sqrt(offsets[text + 1] - offsets[text] + DAMPING))
        by_total, by_peak, peaks = given[text, :WIDTH], given[text, WIDTH:], pooled[text, WIDTH:]
        for at in range(offsets[text], offsets[text + 1]):
            from_states, from_word = mixed[at], own[words[at]]
            of_states, of_word = gradients[0][at], gradients[1][words[at]]
            for unit in range(len(peaks)):
                value = from_states[unit] + from_word[unit]
                pulled = by_total[unit] * scale + by_peak[unit] * np.float32(value == peaks[unit])
                gradient = pulled * np.float32(value > 0)
                of_states[unit] = gradient
                of_word[unit] += gradient


def _array(tensor: torch.Tensor) -> Floats:
    return np.asarray(tensor.detach().contiguous().numpy())


class Recurrence(torch.autograd.Function):  # type: ignore[misc]
    """state = keep[word] * state + add[word], forwards and backwards. Gives both states at each step."""

    @staticmethod
    def forward(context: Any, table: torch.Tensor, words: Words, offsets: Offsets) -> torch.Tensor:
        states = torch.empty(len(words), BOTH)
        context.arrays = _array(table).ravel(), words, offsets, _array(states).ravel()
        recur_states(*context.arrays)
        return states

    @staticmethod
    def backward(context: Any, given: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        table, words, offsets, states = context.arrays
        gradients = torch.zeros(len(table) // RECURRENT, RECURRENT)
        recur_gradients(table, words, offsets, states, _array(given).ravel(), _array(gradients).ravel())
        return gradients, None, None


class Pool(torch.autograd.Function):  # type: ignore[misc]
    """Each text's damped sum and maximum of relu(mixed + own[word])."""

    @staticmethod
    def forward(context: Any, mixed: torch.Tensor, own: torch.Tensor, words: Words, offsets: Offsets) -> torch.Tensor:
        pooled = torch.zeros(len(offsets) - 1, BOTH)
        context.arrays = _array(mixed), _array(own), words, offsets, _array(pooled)
        pool_units(*context.arrays)
        return pooled

    @staticmethod
    def backward(context: Any, given: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None, None]:
        mixed, own, words, offsets, pooled = context.arrays
        of_mixed, of_own = torch.empty(mixed.shape), torch.zeros(own.shape)
        pool_gradients(mixed, own, words, offsets, pooled, _array(given), (_array(of_mixed), _array(of_own)))
        return of_mixed, of_own, None, None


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
        self.keeps = nn.Linear(EMBEDDING, BOTH)
        self.adds = nn.Linear(EMBEDDING, BOTH)
        self.own = nn.Linear(EMBEDDING, WIDTH)
        self.mixing = nn.Linear(BOTH, WIDTH, bias=False)
        self.head = nn.Linear(BOTH, WIDTH)
        self.output = nn.Linear(WIDTH, label_count)

    def rows(self, numbers: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Some rows of the table: the columns that the recurrence reads, and the words' own."""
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
        recurrent, own = self.rows(torch.from_numpy(np.flatnonzero(is_used)))
        states = Recurrence.apply(recurrent, words, offsets)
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
            stored_table=layout.store(np.rint(table / scales).astype(np.int8)),
            mixing=_weights(self.mixing) * of_states[:, np.newaxis] / of_own,
            head=_weights(self.head) * np.tile(of_own, 2)[:, np.newaxis],
            head_bias=self.head.bias.numpy().copy(),
            output=Linear(_weights(self.output), self.output.bias.numpy().copy()),
        )


def _weights(layer: nn.Linear) -> Vectors:
    """Gives a layer's weights, with a row for each input."""
    return np.ascontiguousarray(layer.weight.numpy().T)


LEARNING_RATE = 0.016
WARM_UP = 0.05
"""The share of the steps over which the rate rises. It then falls in a straight line to nothing."""
MEMORY_EPOCHS = 1.6
"""Weight decay is set so that a weight fades over this many epochs. Any quicker, and rare words are forgotten."""
EPSILON = 1e-5
LARGEST_GRADIENT = 1.0
SMALLEST_BATCH, LARGEST_BATCH, BATCHES_AN_EPOCH = 16, 2048, 200


def fit_network(
    readings: Readings, row_count: int, vectors: Vectors | None, epochs: int, report: Report
) -> NetworkModule:
    size = min(max(len(readings) // BATCHES_AN_EPOCH, SMALLEST_BATCH), LARGEST_BATCH)
    total = epochs * readings.batch_count(size)
    decay = 1 / (LEARNING_RATE * MEMORY_EPOCHS * max(readings.batch_count(size), BATCHES_AN_EPOCH))
    with repeatable():
        module = NetworkModule(row_count, readings.targets.shape[1], vectors)

        def losses() -> Iterator[torch.Tensor]:
            for done, batch in enumerate(readings.batches(size, epochs, np.random.default_rng(0))):
                yield nn.functional.cross_entropy(module(batch.steps, batch.offsets), torch.from_numpy(batch.targets))
                share = (done + 0.5) / total
                report(f"Training the network: {share:.0%}, epoch {int(share * epochs) + 1} of {epochs}")

        optimiser = torch.optim.AdamW(module.parameters(), LEARNING_RATE, eps=EPSILON, weight_decay=decay, fused=True)
        descend(optimiser, losses(), total)
    return module


def descend(optimiser: torch.optim.Optimizer, losses: Iterable[torch.Tensor], count: int) -> None:
    """Takes a step for each of `count` losses, at learning rates that warm up to the optimiser's and then fall."""
    peaks = [group["lr"] for group in optimiser.param_groups]
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    for done, loss in enumerate(losses):
        share = (done + 0.5) / count
        for group, peak in zip(optimiser.param_groups, peaks, strict=True):
            group["lr"] = peak * min(share / WARM_UP, (1 - share) / (1 - WARM_UP))
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, LARGEST_GRADIENT)
        optimiser.step()


@contextmanager
def repeatable() -> Iterator[None]:
    """Runs PyTorch on one seed and one thread. Sums then have one order, and matrices this small gain little from more.

    Products are made in bfloat16 where the processor is quicker at that.
    """
    threads, precision = torch.get_num_threads(), torch.get_float32_matmul_precision()
    torch.set_num_threads(1)
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            yield
    finally:
        torch.set_num_threads(threads)
        torch.set_float32_matmul_precision(precision)
