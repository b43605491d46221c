"""The network's kernel: from each text's rows of the table to its hidden units. docs/text.md gives the arithmetic."""

import math

import numpy as np
from numpy.typing import NDArray

from moodwire.models.compiled import borrowed, kernel, step
from moodwire.models.rows import Cells
from moodwire.models.scorers.lanes import WIDTH, Lanes, larger, load, multiply_add, plus, spread, store, times
from moodwire.models.text.features import add
from moodwire.models.text.scanner import Offsets
from moodwire.models.text.sequence import Steps
from moodwire.models.text.table import prefetch

Floats = NDArray[np.float32]
Table = NDArray[np.int8]

KEEP, ADD = 0, WIDTH
FORWARD, BACKWARD, OWN, ROW = 0, 2 * WIDTH, 4 * WIDTH, 5 * WIDTH
"""A row of the table has `keep` and `add` for each direction, and then the word's own input to the mixing layer."""
BOTH = 2 * WIDTH
"""The inputs of a layer: the states of both directions, or both ways of pooling."""
LARGEST_BYTE = 127
WINDOW = 128
"""A longer text is carried in pieces of this many steps, and pooled as a whole."""
DAMPING = 3
AT_ONCE = 4
"""A layer works on this many rows together, so its arrays need AT_ONCE - 1 rows to spare."""
CACHE_LINE = 64
LOOK_AHEAD = 24
"""How many steps early a row of the table is fetched."""


@step
def advance(state: Lanes, table: Table, at: int) -> Lanes:
    keep = times(load(table, at + KEEP), spread(1 / LARGEST_BYTE))
    return multiply_add(keep, state, load(table, at + ADD))


@step
def carry(steps: Steps, first: int, count: int, table: Table, states: Floats, mixed: Floats) -> None:
    """Fills in each step's two states, and starts its row of `mixed` with the word's own input."""
    forward = backward = spread(0)
    for ahead in range(count):
        behind = count - 1 - ahead
        coming = steps[np.uint64(min(first + ahead + LOOK_AHEAD, len(steps) - 1))] * ROW
        for line in range(0, ROW + CACHE_LINE - 1, CACHE_LINE):
            prefetch(table, coming + min(line, ROW - 1))
        row = steps[np.uint64(first + ahead)] * ROW
        forward = advance(forward, table, row + FORWARD)
        backward = advance(backward, table, steps[np.uint64(first + behind)] * ROW + BACKWARD)
        store(states, ahead * BOTH, forward)
        store(states, behind * BOTH + WIDTH, backward)
        store(mixed, ahead * WIDTH, load(table, row + OWN))


@step
def add_layer(inputs: Floats, count: int, weights: Floats, outputs: Floats) -> None:
    """outputs[:count] += inputs[:count] @ weights. Each row of weights is loaded once for AT_ONCE rows."""
    for row in range(0, count, AT_ONCE):
        at, given = row * WIDTH, inputs[row * BOTH :]
        one, two = load(outputs, at), load(outputs, at + WIDTH)
        three, four = load(outputs, at + 2 * WIDTH), load(outputs, at + 3 * WIDTH)
        for column in range(BOTH):
            weight = load(weights, column * WIDTH)
            one = multiply_add(spread(given[column]), weight, one)
            two = multiply_add(spread(given[column + BOTH]), weight, two)
            three = multiply_add(spread(given[column + 2 * BOTH]), weight, three)
            four = multiply_add(spread(given[column + 3 * BOTH]), weight, four)
        store(outputs, at, one)
        store(outputs, at + WIDTH, two)
        store(outputs, at + 2 * WIDTH, three)
        store(outputs, at + 3 * WIDTH, four)


@step
def pool(
    steps: Steps, first: int, last: int, table: Table, mixing: Floats, states: Floats, mixed: Floats
) -> tuple[Lanes, Lanes]:
    """The damped sum and the maximum of a text's rectified mixing layer."""
    total = peak = spread(0)
    for start in range(first, last, WINDOW):
        count = min(WINDOW, last - start)
        carry(steps, start, count, table, states, mixed)
        add_layer(states, count, mixing, mixed)
        for at in range(count):
            rectified = larger(load(mixed, at * WIDTH), spread(0))
            total, peak = plus(total, rectified), larger(peak, rectified)
    return times(total, spread(1 / math.sqrt(last - first + DAMPING))), peak


@kernel
def run_network(
    steps: Steps,
    offsets: Offsets,
    layers: tuple[Table, Floats, Floats, Floats],
    scratch: tuple[Floats, Floats, Floats],
    hidden: Floats,
) -> None:
    """Fills `hidden` with WIDTH units for each text, not yet rectified."""
    table, mixing, head, head_bias = borrowed(layers[0]), borrowed(layers[1]), layers[2], layers[3]
    steps, states, mixed, pooled = borrowed(steps), borrowed(scratch[0]), borrowed(scratch[1]), scratch[2]
    texts = len(offsets) - 1
    for text in range(texts):
        total, peak = pool(steps, offsets[text], offsets[text + 1], table, mixing, states, mixed)
        store(pooled, text * BOTH, total)
        store(pooled, text * BOTH + WIDTH, peak)
        store(hidden, text * WIDTH, load(head_bias, 0))
    add_layer(pooled, texts, head, hidden)


@kernel
def join_units(
    own_offsets: Offsets, own: Cells, hidden: Floats, first_unit: int, offsets: Offsets, cells: Cells
) -> None:
    """Makes feature rows of each text's `own` cells, followed by those of its hidden units that are above zero."""
    cells = borrowed(cells)
    count = offsets[0] = 0
    for text in range(len(offsets) - 1):
        for at in range(own_offsets[text], own_offsets[text + 1]):
            count = add(cells, count, own[at]["token"], own[at]["column"], own[at]["value"])
        for unit in range(WIDTH):
            value = hidden[np.uint64(text * WIDTH + unit)]
            add(cells, count, 0, first_unit + unit, value)
            count += value > 0  # written either way, since a branch here is a coin toss
        offsets[text + 1] = count
