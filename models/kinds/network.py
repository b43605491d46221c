"""The scorer behind `network`: a table, a mixing layer and a head give hidden units for a linear scorer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from moodwire.models.classifier import Explanation
from moodwire.models.kinds.linear import Linear, Probabilities, StoredLinear
from moodwire.models.kinds.recurrence import (
    BOTH,
    LARGEST_STATE,
    ROW,
    WINDOW,
    Floats,
    Table,
    join_units,
    run_network,
)
from moodwire.models.layout import Array, require, require_array, require_moderate, restore, store, view
from moodwire.models.rows import CELL, Rows
from moodwire.models.text.alphabet import Alphabet
from moodwire.models.text.features import Codes
from moodwire.models.text.lanes import WIDTH, aligned
from moodwire.models.text.reader import Reader, Sequences
from moodwire.models.text.scanner import NAMED
from moodwire.models.text.subjects import MARK
from moodwire.models.text.texts import Scanned, scan_texts

NO_CELLS = np.empty(0, CELL)


@dataclass(frozen=True, eq=False)
class Network:
    table: Table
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

    @property
    def first_unit(self) -> int:
        return len(self.output.weights) - WIDTH

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.table) + self.first_unit, len(self.output.bias)

    def score(self, sequences: Sequences) -> Probabilities:
        """Each text's probabilities. The code of each text that can be labelled becomes its best class."""
        return self.output.score(self.features(sequences))

    def features(self, sequences: Sequences) -> Rows:
        """What the output layer reads. The rows share their `codes` with the sequences."""
        texts = len(sequences.codes)
        states, mixed = np.empty(WINDOW * BOTH, np.int16), np.empty(WINDOW * WIDTH, np.float32)
        hidden = np.empty(texts * WIDTH, np.float32)
        run_network(sequences.steps, sequences.offsets, self._layers, states, mixed, hidden)
        own = sequences.own or Rows(np.zeros(texts + 1, np.int64), NO_CELLS, sequences.codes)
        rows = Rows(np.empty(texts + 1, np.int64), np.empty(own.offsets[-1] + texts * WIDTH, CELL), sequences.codes)
        join_units(own.offsets, own.cells, hidden, self.first_unit, rows.offsets, rows.cells)
        return rows

    def explain(self, reader: Reader, texts: list[str], labels: tuple[str, ...]) -> list[Explanation | None]:
        def scores(scanned: Scanned) -> tuple[Probabilities, Codes]:
            rows = self.features(reader.rows_of(scanned))
            return self.output.log_odds(rows), rows.codes

        return [explain_by_effects(text, reader.alphabet, scores, labels) for text in texts]

    def stored(self) -> "StoredNetwork":
        return StoredNetwork(
            store(self.table), store(self.mixing), store(self.head), store(self.head_bias), self.output.stored()
        )

    @cached_property
    def _layers(self) -> tuple[Any, ...]:
        """The mixing weights become whole numbers, as large as lets no sum overflow, with each two rows interleaved."""
        sizes = np.abs(self.mixing)
        scales = np.maximum(sizes.sum(axis=0) * LARGEST_STATE / 2**30, sizes.max(axis=0) / 2**14) + np.float32(1e-30)
        mixing = np.rint(self.mixing / scales).astype(np.int16).reshape(-1, 2, WIDTH).transpose(0, 2, 1)
        table = self.table.ravel()
        table.flags.writeable = False  # as a stored one is, so that the kernel is compiled once
        return table, *(aligned(array).ravel() for array in (mixing, scales, self.head, self.head_bias))


class StoredNetwork(msgspec.Struct, forbid_unknown_fields=True, tag="network"):
    table: Array
    mixing: Array
    head: Array
    head_bias: Array
    output: StoredLinear

    def restore(self) -> Network:
        mixing, head, head_bias = map(restore, (self.mixing, self.head, self.head_bias))
        return Network(view(self.table), mixing, head, head_bias, self.output.restore())


Scoring = Callable[[Scanned], tuple[NDArray[np.float64], Codes]]
"""Gives each text's log odds for every label, and its code."""

MOST_TOKENS = 1 << 20
"""A text is read again for each distinct word, up to so many tokens in all. Later words count as part of the bias."""


def explain_by_effects(text: str, alphabet: Alphabet, score: Scoring, labels: tuple[str, ...]) -> Explanation | None:
    """`bias` is what the words' weights leave of the log odds of the best label against the next."""
    scanned = scan_texts([text], alphabet)
    (whole,), (code,) = score(scanned)
    if code < 0:
        return None
    best, second = np.argsort(-whole, kind="stable")[:2]
    log_odds = float(whole[best] - whole[second])
    spellings = np.array(scanned.spellings(slice(None)), object)
    unnamed = np.flatnonzero((scanned.tokens["marks"] & NAMED == 0) & (spellings != MARK))
    _, firsts = np.unique(scanned.tokens["key"][unnamed], return_index=True)
    tried = unnamed[np.sort(firsts)][: max(MOST_TOKENS // len(scanned.tokens), 1)]
    without, _ = score(_each_unknown(scanned, tried))
    effects = (log_odds - (without[:, best] - without[:, second])).round(6).tolist()
    words = sorted(zip(spellings[tried], effects, strict=True), key=lambda word: -abs(word[1]))
    return {
        "for": labels[best],
        "against": labels[second],
        "log_odds": round(log_odds, 6),
        "bias": round(log_odds - sum(effects), 6),
        "words": [{"word": word, "weight": effect} for word, effect in words if effect],
    }


def _each_unknown(scanned: Scanned, tried: NDArray[np.intp]) -> Scanned:
    """A copy of one text for each of the tokens `tried`, in which that word is a name wherever it occurs."""
    copies = np.tile(scanned.tokens, (len(tried), 1))
    chosen = copies["key"] == scanned.tokens["key"][tried, np.newaxis]
    copies["marks"][chosen] |= NAMED
    return Scanned(scanned.data, copies.ravel(), np.arange(len(tried) + 1) * len(scanned.tokens))
