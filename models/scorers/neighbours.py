"""The scorer behind `knn`: the training rows, indexed by feature."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from moodwire.models.checks import require, require_array, require_indices, require_moderate
from moodwire.models.choices import METRICS
from moodwire.models.classifier import Explanation
from moodwire.models.layout import Array, restore, store
from moodwire.models.rows import Rows
from moodwire.models.scorers.lanes import WIDTH, aligned
from moodwire.models.scorers.linear import Probabilities
from moodwire.models.scorers.search import FEATURE, SPARSE, VOTING, Floats, Numbers, search_rows

DENSE_SHARE = 0.05
"""A feature that more of the rows have is quicker to add as a whole column than posting by posting."""
NEIGHBOURS_SHOWN = 10
STORED_ARRAYS = ("feature_weights", "starts", "posting_rows", "posting_values", "classes", "say")


@dataclass(frozen=True, slots=True)
class Voting:
    k: int
    metric: str
    presence: bool
    """Whether a feature counts once, however often it occurs."""
    by_closeness: bool = False
    """Whether a closer neighbour has more say. Only for cosine."""
    smoothing: float = 0.0
    """Added to each label's share of the vote."""
    sharpness: float = 1.0
    """The power to which the shares are raised: this is the calibration."""

    @property
    def cosine(self) -> bool:
        return self.metric == "cosine"


@dataclass(frozen=True, eq=False)
class Neighbours:
    voting: Voting
    class_count: int
    feature_weights: Floats
    starts: Numbers
    """Feature f has the postings from starts[f] up to starts[f + 1]."""
    posting_rows: Numbers
    posting_values: Floats
    """Weighted, and not yet divided by the row's length."""
    classes: Numbers
    say: Floats
    """The weight of each row's vote."""
    texts: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        voting = self.voting
        require_array("feature weights", self.feature_weights, np.float32, (None,))
        require_array("starts", self.starts, np.int32, (len(self.feature_weights) + 1,))
        require_array("postings", self.posting_rows, np.int32, (None,))
        require_array("posting values", self.posting_values, np.float32, (len(self.posting_rows),))
        require_array("classes", self.classes, np.int32, (None,))
        require_array("votes", self.say, np.float32, (len(self.classes),))
        require_indices("postings", self.posting_rows, 0, len(self.classes))
        require_indices("classes", self.classes, 0, self.class_count)
        ordered = (
            self.starts[0] == 0
            and self.starts[-1] == len(self.posting_rows)
            and np.all(self.starts[1:] >= self.starts[:-1])
        )
        require(ordered, "postings are out of order")
        for numbers in (self.feature_weights, self.posting_values, self.say, [voting.smoothing, voting.sharpness]):
            require_moderate("weights", numbers)
            require(np.all(np.asarray(numbers) >= 0), "a weight is negative")
        require(1 <= voting.k <= len(self.classes) and voting.sharpness > 0, "k or the sharpness is out of range")
        require(voting.metric in METRICS and (voting.cosine or not voting.by_closeness), "the metric is wrong")
        require(self.texts is None or len(self.texts) == len(self.classes), "texts do not fit the rows")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.feature_weights), self.class_count

    def sharpened(self, factor: float) -> "Neighbours":
        return replace(self, voting=replace(self.voting, sharpness=self.voting.sharpness * factor))

    def score(self, rows: Rows) -> Probabilities:
        """Each row's probabilities. The code of each row that can be labelled becomes its best class."""
        probabilities = np.empty((len(rows.codes), self.class_count))
        search_rows(rows.offsets, rows.cells, self._index, self._scratch(), rows.codes, probabilities)
        return probabilities

    def nearest(self, rows: Rows, text: int) -> tuple[list[int], list[float]]:
        """The training rows that vote on one of the texts, closest first, and their distances."""
        scratch, span = self._scratch(), rows.offsets[text : text + 2]
        count = search_rows(
            span, rows.cells, self._index, scratch, np.zeros(1, np.int16), np.empty((1, self.class_count))
        )
        _, closeness, _, _, found = scratch
        voters = np.sort(found[:count])
        voters = voters[np.argsort(-closeness[voters], kind="stable")]
        query = rows.cells[span[0] : span[1]]
        columns, places = np.unique(query["column"], return_inverse=True)
        amounts = self.feature_weights[columns] * (1 if self.voting.presence else np.bincount(places, query["value"]))
        square, close = float(np.sum(amounts**2)), closeness[voters].astype(np.float64)
        distances = 1 - close / math.sqrt(square or 1) if self.voting.cosine else np.sqrt(np.abs(square - 2 * close))
        return voters.tolist(), np.maximum(distances, 0).tolist()

    def explain(self, pipeline: Any, texts: list[str], labels: tuple[str, ...]) -> list[Explanation | None]:
        rows = pipeline.rows(texts)
        return [span and self._explain_row(rows, text, labels) for text, span in enumerate(rows.spans())]

    def stored(self) -> "StoredNeighbours":
        arrays = {name: store(getattr(self, name)) for name in STORED_ARRAYS}
        return StoredNeighbours(self.voting, self.class_count, arrays, self.texts)

    def _explain_row(self, rows: Rows, text: int, labels: tuple[str, ...]) -> Explanation:
        voters, distances = self.nearest(rows, text)
        votes = np.bincount(self.classes[voters], minlength=len(labels)).tolist()
        return {
            "voters": dict(zip(labels, votes, strict=True)),
            "neighbours": [
                {"row": row + 1, "label": labels[self.classes[row]], "distance": round(distance, 4)}
                | ({"text": self.texts[row]} if self.texts else {})
                for row, distance in zip(voters[:NEIGHBOURS_SHOWN], distances, strict=False)
            ],
        }

    def _scratch(self) -> tuple[Any, ...]:
        rows, k = len(self.classes), self.voting.k
        sizes = _whole_vectors(rows), min(_whole_vectors(math.sqrt(rows * k)), rows), k
        amounts = np.zeros(len(self.feature_weights), np.float32)
        return amounts, *(aligned(np.empty(size, np.float32)) for size in sizes), np.empty(rows + 1, np.int32)

    @cached_property
    def _index(self) -> tuple[Any, ...]:
        rows, voting = len(self.classes), self.voting
        squares = np.bincount(self.posting_rows, self.posting_values.astype(np.float64) ** 2, rows)
        lengths = 1 / np.sqrt(np.where(squares, squares, 1)) if voting.cosine else squares / 2
        features = np.zeros(len(self.feature_weights), FEATURE)
        features["weight"], features["first"], features["end"] = self.feature_weights, self.starts[:-1], self.starts[1:]
        if len(used := np.flatnonzero(np.diff(self.starts))):
            low, high = (side.reduceat(self.posting_values, self.starts[used]) for side in (np.minimum, np.maximum))
            features["level"][used] = np.where(low == high, low, 0)
        common = np.flatnonzero((np.diff(self.starts) > DENSE_SHARE * rows) & (features["level"] != 0))
        features["dense"] = SPARSE
        features["dense"][common] = np.arange(len(common))
        dense = np.zeros((len(common), _whole_vectors(rows) // WIDTH), np.uint32)
        for column, feature in zip(dense, features[common], strict=True):
            having = np.zeros(_whole_vectors(rows), np.bool_)
            having[self.posting_rows[feature["first"] : feature["end"]]] = True
            column[:] = np.packbits(having, bitorder="little").view(np.uint32)
        rules = np.array([tuple(getattr(voting, name) for name in VOTING.names or ())], VOTING)
        postings = self.posting_rows.astype(np.uint32), self.posting_values.copy(), dense
        return features, postings, aligned(lengths.astype(np.float32)), self.classes, self.say, rules


def _whole_vectors(count: float) -> int:
    return math.ceil(count / WIDTH) * WIDTH


class StoredNeighbours(msgspec.Struct, forbid_unknown_fields=True, tag="neighbours"):
    voting: Voting
    class_count: int
    arrays: dict[str, Array]
    texts: tuple[str, ...] | None

    def restore(self) -> Neighbours:
        require(tuple(self.arrays) == STORED_ARRAYS, "the index has the wrong arrays")
        arrays = {name: restore(array) for name, array in self.arrays.items()}
        return Neighbours(self.voting, self.class_count, texts=self.texts, **arrays)
