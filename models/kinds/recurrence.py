"""The network's kernel: a gated linear recurrence over each text's rows of the table, then mixing and pooling.

A step's row has 160 bytes: for each direction a vector `keep`, between -1 and 1, and a vector `add`, and then the
word's `own` input. All are 32 wide.

    state  = keep[step] * state + add[step]         once forwards and once backwards, element by element
    mixed  = relu(both states · mixing + own[step])
    pooled = sum(mixed) / √(steps + 3), and max(mixed)
    units  = relu(pooled · head + bias)             which a linear layer turns into log odds

A negator learns a negative `keep`, which reverses what came before, and `but` a small one, which forgets it. A long
text is read in pieces of 128 steps, and what they pool is averaged. A second layer, features for pairs, dropout and ten
epochs were each tried, and gained nothing.
"""

import math

import numpy as np
from numpy.typing import NDArray

from moodwire.models.compiled import borrowed, kernel, step
from moodwire.models.rows import Cells
from moodwire.models.text.features import add
from moodwire.models.text.lanes import (
    CACHE_LINE,
    WIDTH,
    Lanes,
    add_pairs,
    as_floats,
    larger,
    load,
    multiply_add,
    no_sums,
    plus,
    spread,
    store,
    times,
)
from moodwire.models.text.reader import Steps
from moodwire.models.text.scanner import Offsets
from moodwire.models.text.table import prefetch

Floats = NDArray[np.float32]
Shorts = NDArray[np.int16]
Table = NDArray[np.int8]

KEEP, ADD = 0, WIDTH
FORWARD, BACKWARD, OWN, ROW = 0, 2 * WIDTH, 4 * WIDTH, 5 * WIDTH
"""A row of the table has `keep` and `add` for each direction, and then the word's own input to the mixing layer."""
BOTH = 2 * WIDTH
"""The inputs of a layer: the states of both directions, or both ways of pooling."""
LARGEST_BYTE = 127
WINDOW = 128
"""A longer text is read in pieces of this many steps, as in training, and what they pool is averaged."""
LARGEST_STATE = LARGEST_BYTE * WINDOW
DAMPING = 3
AT_ONCE = 4
"""So many steps are mixed together. WINDOW is a multiple of it."""
LOOK_AHEAD = 24
"""How many steps early a row of the table is fetched."""


@step
def advance(state: Lanes, table: Table, at: int) -> Lanes:
    keep = times(load(table, at + KEEP), spread(1 / LARGEST_BYTE))
    return multiply_add(keep, state, load(table, at + ADD))


@step
def recur(steps: Steps, first: int, count: int, table: Table, states: Shorts) -> None:
    """Fills in each step's two states. None can pass LARGEST_STATE."""
    forward = backward = spread(0)
    for ahead in range(count):
        behind = count - 1 - ahead
        coming = steps[np.uint64(min(first + ahead + LOOK_AHEAD, len(steps) - 1))] * ROW
        for line in range(0, ROW + CACHE_LINE - 1, CACHE_LINE):
            prefetch(table, coming + min(line, ROW - 1))
        forward = advance(forward, table, steps[np.uint64(first + ahead)] * ROW + FORWARD)
        backward = advance(backward, table, steps[np.uint64(first + behind)] * ROW + BACKWARD)
        store(states, ahead * BOTH, forward)
        store(states, behind * BOTH + WIDTH, backward)


@step
def mix(states: Shorts, count: int, mixing: Shorts, mixed: Floats) -> None:
    """mixed[:count] = states[:count] @ mixing. Each row of weights is loaded once for AT_ONCE steps."""
    for row in range(0, count, AT_ONCE):
        one = two = three = four = no_sums()
        for column in range(0, BOTH, 2):
            at, weights = row * BOTH + column, column * WIDTH
            one = add_pairs(one, states, at, mixing, weights)
            two = add_pairs(two, states, at + BOTH, mixing, weights)
            three = add_pairs(three, states, at + 2 * BOTH, mixing, weights)
            four = add_pairs(four, states, at + 3 * BOTH, mixing, weights)
        store(mixed, row * WIDTH, as_floats(one))
        store(mixed, (row + 1) * WIDTH, as_floats(two))
        store(mixed, (row + 2) * WIDTH, as_floats(three))
        store(mixed, (row + 3) * WIDTH, as_floats(four))


@step
def apply_head(pooled: Floats, head: Floats, bias: Lanes) -> Lanes:
    """Two sums, so that neither waits for the other."""
    by_total, by_peak = bias, spread(0)
    for unit in range(WIDTH):
        by_total = multiply_add(spread(pooled[unit]), load(head, unit * WIDTH), by_total)
        by_peak = multiply_add(spread(pooled[WIDTH + unit]), load(head, (WIDTH + unit) * WIDTH), by_peak)
    return plus(by_total, by_peak)


@kernel
def run_network(
    steps: Steps,
    offsets: Offsets,
    layers: tuple[Table, Shorts, Floats, Floats, Floats],
    states: Shorts,
    mixed: Floats,
    hidden: Floats,
) -> None:
    """Fills `hidden` with WIDTH units for each text, not yet rectified. `states` and `mixed` are scratch space."""
    table, mixing, head = borrowed(layers[0]), borrowed(layers[1]), borrowed(layers[3])
    steps, states, mixed = borrowed(steps), borrowed(states), borrowed(mixed)
    scales, head_bias = load(layers[2], 0), load(layers[4], 0)
    for text in range(len(offsets) - 1):
        first, last = offsets[text], offsets[text + 1]
        total = peaks = spread(0)
        for start in range(first, last, WINDOW):
            count, peak = min(WINDOW, last - start), spread(0)
            recur(steps, start, count, table, states)
            mix(states, count, mixing, mixed)
            for at in range(count):
                own = load(table, steps[np.uint64(start + at)] * ROW + OWN)
                rectified = larger(multiply_add(load(mixed, at * WIDTH), scales, own), spread(0))
                total, peak = plus(total, rectified), larger(peak, rectified)
            peaks = multiply_add(peak, spread(count / (last - first)), peaks)
        pieces = max((last - first) / WINDOW, 1)
        store(mixed, 0, times(total, spread(1 / (pieces * math.sqrt(min(last - first, WINDOW) + DAMPING)))))
        store(mixed, WIDTH, peaks)
        store(hidden, text * WIDTH, apply_head(mixed, head, head_bias))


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
