"""The scorer behind `network`: a gated linear recurrence over each text's rows of a table, then mixing and pooling.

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
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import field
from msgspec.structs import replace
from numpy.typing import NDArray

from moodwire.models import layout
from moodwire.models.classifier import Explanation
from moodwire.models.compiled import borrowed, kernel, step
from moodwire.models.intrinsics import (
    CACHE_LINE,
    WIDTH,
    Lanes,
    add_pairs,
    aligned,
    as_floats,
    larger,
    load,
    multiply_add,
    no_sums,
    plus,
    prefetch,
    spread,
    store,
    times,
)
from moodwire.models.kinds.linear import Linear, Probabilities, explanation
from moodwire.models.layout import Array, Component, require, require_array, require_moderate
from moodwire.models.rows import CELL, Cells, Offsets, Rows, add
from moodwire.models.text.reader import Reader, Sequences, Steps
from moodwire.models.text.scanner import NAMED
from moodwire.models.text.subjects import MARK
from moodwire.models.text.texts import Scanned, scan_texts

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
NO_CELLS = np.empty(0, CELL)
MOST_TOKENS = 1 << 20
"""A text is read again for each distinct word, up to so many tokens in all. Later words count as part of the bias."""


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
    """Multiplies by the head, in two sums, so that neither waits for the other."""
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


class Network(Component, frozen=True, tag="network"):
    stored_table: Array = field(name="table")
    """A row for each word. The scales of its columns are folded into the layers."""
    mixing: Floats
    head: Floats
    head_bias: Floats
    output: Linear
    """Its features are those of the reader's `own` pipeline, if there is one, and then the hidden units."""

    def __post_init__(self) -> None:
        require_array("words' rows", self.table, np.int8, (None, ROW))
        require_array("mixing weights", self.mixing, np.float32, (BOTH, WIDTH))
        require_array("head weights", self.head, np.float32, (BOTH, WIDTH))
        require_array("head biases", self.head_bias, np.float32, (WIDTH,))
        for weights in (self.mixing, self.head, self.head_bias):
            require_moderate("weights", weights)
        require(self.first_unit >= 0, "the output layer has too few weights")

    @cached_property
    def table(self) -> Table:
        return layout.view(self.stored_table)

    def with_table(self, table: Table) -> "Network":
        return replace(self, stored_table=layout.store(table))

    @property
    def first_unit(self) -> int:
        return len(self.output.weights) - WIDTH

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.table) + self.first_unit, len(self.output.bias)

    def score(self, sequences: Sequences) -> Probabilities:
        return self.output.score(self.features(sequences))

    def features(self, sequences: Sequences) -> Rows:
        """Makes what the output layer reads. The rows share their `codes` with the sequences."""
        texts = len(sequences.codes)
        states, mixed = np.empty(WINDOW * BOTH, np.int16), np.empty(WINDOW * WIDTH, np.float32)
        hidden = np.empty(texts * WIDTH, np.float32)
        run_network(sequences.steps, sequences.offsets, self._layers, states, mixed, hidden)
        own = sequences.own or Rows(np.zeros(texts + 1, np.int64), NO_CELLS, sequences.codes)
        rows = Rows(np.empty(texts + 1, np.int64), np.empty(own.offsets[-1] + texts * WIDTH, CELL), sequences.codes)
        join_units(own.offsets, own.cells, hidden, self.first_unit, rows.offsets, rows.cells)
        return rows

    def explain(self, reader: Reader, texts: list[str], labels: tuple[str, ...]) -> list[Explanation | None]:
        return [self._explain_text(reader, text, labels) for text in texts]

    def _explain_text(self, reader: Reader, text: str, labels: tuple[str, ...]) -> Explanation | None:
        """Weighs each word by how far the log odds fall when it is hidden. The bias is what that leaves."""
        scanned = scan_texts([text], reader.alphabet)
        rows = self.features(reader.rows_of(scanned))
        if rows.codes[0] < 0:
            return None
        (whole,) = self.output.log_odds(rows)
        best, second = np.argsort(-whole, kind="stable")[:2]
        log_odds = float(whole[best] - whole[second])
        spellings = np.array(scanned.spellings(slice(None)), object)
        unnamed = np.flatnonzero((scanned.tokens["marks"] & NAMED == 0) & (spellings != MARK))
        _, firsts = np.unique(scanned.tokens["key"][unnamed], return_index=True)
        tried = unnamed[np.sort(firsts)][: max(MOST_TOKENS // len(scanned.tokens), 1)]
        without = self.output.log_odds(self.features(reader.rows_of(_each_unknown(scanned, tried))))
        effects = (log_odds - (without[:, best] - without[:, second])).round(6).tolist()
        weights = {word: effect for word, effect in zip(spellings[tried], effects, strict=True) if effect}
        return explanation(labels[best], labels[second], log_odds, log_odds - sum(effects), weights)

    @cached_property
    def _layers(self) -> tuple[Any, ...]:
        """The kernel's weights. Mixing uses the largest whole numbers that cannot overflow, two rows interleaved."""
        sizes = np.abs(self.mixing)
        scales = np.maximum(sizes.sum(axis=0) * LARGEST_STATE / 2**30, sizes.max(axis=0) / 2**14) + np.float32(1e-30)
        mixing = np.rint(self.mixing / scales).astype(np.int16).reshape(-1, 2, WIDTH).transpose(0, 2, 1)
        return self.table.ravel(), *(aligned(array).ravel() for array in (mixing, scales, self.head, self.head_bias))


def _each_unknown(scanned: Scanned, tried: NDArray[np.intp]) -> Scanned:
    """Makes a copy of one text for each of the tokens `tried`, in which that word is a name wherever it occurs."""
    copies = np.tile(scanned.tokens, (len(tried), 1))
    chosen = copies["key"] == scanned.tokens["key"][tried, np.newaxis]
    copies["marks"][chosen] |= NAMED
    return Scanned(scanned.data, copies.ravel(), np.arange(len(tried) + 1) * len(scanned.tokens))
