"""The two steps of the network that go word by word, as PyTorch functions on compiled kernels.

A batch is ragged: its texts' steps lie end to end, `offsets` says where each begins, and `words` gives each step's row
of `table`, which has only the batch's distinct words. The kernels take flat arrays.
"""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from moodwire.models.compiled import kernel
from moodwire.models.kinds.recurrence import ADD, BACKWARD, BOTH, DAMPING, FORWARD, KEEP, OWN, Floats
from moodwire.models.text.lanes import WIDTH, load, multiply_add, plus, spread, store, times
from moodwire.models.text.scanner import Offsets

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
                gradient = (by_total[unit] * scale + by_peak[unit] * np.float32(value == peaks[unit])) * np.float32(
                    value > 0
                )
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
