"""The scorer behind `knn`: exact nearest-neighbour search over an inverted index of the training rows, and the vote.

A row's closeness to a query is their dot product, adjusted for the row's length: for cosine it is divided by that, and
for Euclidean distance half its square is taken off.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import field
from msgspec.structs import replace
from numpy.typing import NDArray

from moodwire.models.choices import METRICS
from moodwire.models.classifier import Explanation
from moodwire.models.compiled import kernel, step
from moodwire.models.intrinsics import WIDTH, aligned, choose, load, plus, spread, store
from moodwire.models.kinds.linear import Probabilities, to_probabilities, to_uniform
from moodwire.models.layout import Component, require, require_array, require_indices, require_moderate
from moodwire.models.rows import Cells, Codes, Offsets, Rows

DENSE_SHARE = 0.05
"""A feature that more of the rows have is quicker to add as a whole column than posting by posting."""
NEIGHBOURS_SHOWN = 10

Floats = NDArray[np.float32]
Numbers = NDArray[np.int32]
Postings = tuple[NDArray[np.uint32], Floats, NDArray[np.uint32]]
"""Their rows, their values, and the dense columns."""
VoteRules = tuple[bool, float, float]

FEATURE = np.dtype(
    [("weight", np.float32), ("level", np.float32), ("first", np.int32), ("end", np.int32), ("dense", np.int32)]
)
"""A feature's postings are those from `first` to `end`. Its `level` is their value if all have one, or else 0.

A common feature with a level also has the column `dense`, with a bit for each row.
"""
HALVINGS = 10
SPARSE = -1
FARTHEST = np.float32(-np.inf)


class Voting(Component, frozen=True):
    k: int
    metric: str
    presence: bool
    """Whether a feature counts once, however often it occurs."""
    by_closeness: bool = False
    """Whether a closer neighbour has more weight. Only for cosine."""
    smoothing: float = 0.0
    """Added to each label's share of the vote."""
    sharpness: float = 1.0
    """The inverse temperature, to whose power the shares are raised: this is the calibration."""

    def __post_init__(self) -> None:
        require_moderate("the vote's settings", [self.smoothing, self.sharpness], low=0)
        require(self.sharpness > 0, "the sharpness is out of range")
        require(self.metric in METRICS and (self.cosine or not self.by_closeness), "the metric is wrong")

    @property
    def cosine(self) -> bool:
        return self.metric == "cosine"


class Index(Component, frozen=True):
    """The training rows, by the features that they have."""

    feature_weights: Floats
    starts: Numbers
    """Feature f has the postings from starts[f] up to starts[f + 1]."""
    posting_rows: Numbers
    posting_values: Floats
    """Weighted, and not yet divided by the row's length."""
    classes: Numbers
    vote_weights: Floats = field(name="say")

    def __post_init__(self) -> None:
        require_array("feature weights", self.feature_weights, np.float32, (None,))
        require_array("starts", self.starts, np.int32, (len(self.feature_weights) + 1,))
        require_array("postings", self.posting_rows, np.int32, (None,))
        require_array("posting values", self.posting_values, np.float32, (len(self.posting_rows),))
        require_array("classes", self.classes, np.int32, (None,))
        require_array("votes", self.vote_weights, np.float32, (len(self.classes),))
        require_indices("postings", self.posting_rows, 0, len(self.classes))
        spans_all = self.starts[0] == 0 and self.starts[-1] == len(self.posting_rows)
        require(spans_all and np.all(self.starts[1:] >= self.starts[:-1]), "postings are out of order")
        for weights in (self.feature_weights, self.posting_values, self.vote_weights):
            require_moderate("weights", weights, low=0)

    def search_tables(self, cosine: bool) -> tuple[Any, ...]:
        """Lays the index out for the kernel: its features, postings, rows' lengths, classes and votes' weights."""
        rows = len(self.classes)
        squares = np.bincount(self.posting_rows, self.posting_values.astype(np.float64) ** 2, rows)
        lengths = 1 / np.sqrt(np.where(squares, squares, 1)) if cosine else squares / 2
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
        postings = self.posting_rows.astype(np.uint32), self.posting_values.copy(), dense
        return features, postings, aligned(lengths.astype(np.float32)), self.classes, self.vote_weights


class Neighbours(Component, frozen=True, tag="neighbours"):
    voting: Voting
    class_count: int
    index: Index = field(name="arrays")
    texts: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        require_indices("classes", self.index.classes, 0, self.class_count)
        require(1 <= self.voting.k <= len(self.index.classes), "k is out of range")
        require(self.texts is None or len(self.texts) == len(self.index.classes), "texts do not fit the rows")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.index.feature_weights), self.class_count

    def scaled(self, factor: float) -> "Neighbours":
        return replace(self, voting=replace(self.voting, sharpness=self.voting.sharpness * factor))

    def score(self, rows: Rows) -> Probabilities:
        probabilities = np.empty((len(rows.codes), self.class_count))
        search_rows(rows.offsets, rows.cells, self._tables, self._scratch(), rows.codes, probabilities)
        return probabilities

    def nearest(self, rows: Rows, text: int) -> tuple[list[int], list[float]]:
        """Finds the training rows that vote on one of the texts, closest first, and their distances."""
        scratch, span = self._scratch(), rows.offsets[text : text + 2]
        code, probabilities = np.zeros(1, np.int16), np.empty((1, self.class_count))
        count = search_rows(span, rows.cells, self._tables, scratch, code, probabilities)
        _, closeness, _, _, found = scratch
        voters = np.sort(found[:count])
        voters = voters[np.argsort(-closeness[voters], kind="stable")]
        query = rows.cells[span[0] : span[1]]
        columns, places = np.unique(query["column"], return_inverse=True)
        counts = 1 if self.voting.presence else np.bincount(places, query["value"])
        amounts = self.index.feature_weights[columns] * counts
        square, close = float(np.sum(amounts**2)), closeness[voters].astype(np.float64)
        distances = 1 - close / math.sqrt(square or 1) if self.voting.cosine else np.sqrt(np.abs(square - 2 * close))
        return voters.tolist(), np.maximum(distances, 0).tolist()

    def explain(self, pipeline: Any, texts: list[str], labels: tuple[str, ...]) -> list[Explanation | None]:
        rows = pipeline.rows(texts)
        return [span and self._explain_row(rows, text, labels) for text, span in enumerate(rows.spans())]

    def _explain_row(self, rows: Rows, text: int, labels: tuple[str, ...]) -> Explanation:
        voters, distances = self.nearest(rows, text)
        votes = np.bincount(self.index.classes[voters], minlength=len(labels)).tolist()
        return {
            "voters": dict(zip(labels, votes, strict=True)),
            "neighbours": [
                {"row": row + 1, "label": labels[self.index.classes[row]], "distance": round(distance, 4)}
                | ({"text": self.texts[row]} if self.texts else {})
                for row, distance in zip(voters[:NEIGHBOURS_SHOWN], distances, strict=False)
            ],
        }

    def _scratch(self) -> tuple[Any, ...]:
        rows, k = len(self.index.classes), self.voting.k
        sizes = _whole_vectors(rows), min(_whole_vectors(math.sqrt(rows * k)), rows), k
        amounts = np.zeros(len(self.index.feature_weights), np.float32)
        return amounts, *(aligned(np.empty(size, np.float32)) for size in sizes), np.empty(rows + 1, np.int32)

    @cached_property
    def _tables(self) -> tuple[Any, ...]:
        voting = self.voting
        rules = voting.cosine, voting.presence, (voting.by_closeness, voting.smoothing, voting.sharpness)
        return *self.index.search_tables(voting.cosine), rules


def _whole_vectors(count: float) -> int:
    return math.ceil(count / WIDTH) * WIDTH


@step
def add_feature(closeness: Floats, amount: float, feature: Any, postings: Postings) -> None:
    rows, values, dense = postings
    gain = amount * feature["level"]
    if feature["dense"] != SPARSE:
        column = dense[feature["dense"]]
        for at in range(len(column)):
            before = load(closeness, at * WIDTH)
            store(closeness, at * WIDTH, choose(column[at], plus(before, spread(gain)), before))
    elif gain != 0:
        for at in range(np.uint64(feature["first"]), np.uint64(feature["end"])):
            closeness[rows[at]] += gain
    else:
        for at in range(np.uint64(feature["first"]), np.uint64(feature["end"])):
            closeness[rows[at]] += amount * values[at]


@step
def measure(
    closeness: Floats, query: Cells, amounts: Floats, presence: bool, features: Any, postings: Postings
) -> None:
    """Adds up each row's dot product with the query. `amounts` gathers repeated features, and is left all zeros."""
    for cell in query:
        amounts[cell["column"]] = 1 if presence else amounts[cell["column"]] + cell["value"]
    for cell in query:
        feature = features[cell["column"]]
        amount = amounts[cell["column"]] * feature["weight"]
        amounts[cell["column"]] = 0
        if amount != 0:
            add_feature(closeness, amount, feature, postings)


@step
def floor_under(values: Floats, k: int) -> float:
    """A number that at least k of the values reach, and few more. Counting has no branch to mispredict; a heap has."""
    low = high = values[0]
    for at in range(k):
        low, high = min(low, values[at]), max(high, values[at])
    for _ in range(HALVINGS):
        middle, reaching = np.float32((low + high) / 2), np.int32(0)
        for at in range(len(values)):
            reaching = np.int32(reaching + (values[at] >= middle))
        low, high = (middle, high) if reaching >= k else (low, middle)
    return float(low)


@step
def keep_if_larger(heap: Floats, value: float) -> None:
    """`heap` holds the largest values so far, with the smallest of them first."""
    if value > heap[0]:
        at, child = 0, 1
        while child < len(heap):
            child += child + 1 < len(heap) and heap[child + 1] < heap[child]
            if heap[child] >= value:
                break
            heap[at], at, child = heap[child], child, 2 * child + 1
        heap[at] = value


@step
def nearest(closeness: Floats, lengths: Floats, cosine: bool, peaks: Floats, heap: Floats, found: Numbers) -> int:
    """Adjusts `closeness`, lists in `found` the k closest rows and all that tie with the last, and returns how many.

    The rows are dealt into as many groups as `peaks` has places. A number that k peaks reach is a floor under the k-th
    closest row, so only the few groups that reach it are looked into.
    """
    groups, count = len(peaks), 0
    peaks[:], heap[:] = FARTHEST, FARTHEST
    for start in range(0, len(closeness), groups):
        layer, adjustments = closeness[start : start + groups], lengths[start : start + groups]
        for group in range(len(layer)):
            layer[group] = layer[group] * adjustments[group] if cosine else layer[group] - adjustments[group]
            peaks[group] = max(peaks[group], layer[group])
    floor = np.float32(floor_under(peaks, len(heap)))
    for group in range(groups):
        if peaks[group] >= floor:
            for row in range(group, len(closeness), groups):
                found[np.uint64(count)] = row
                count += closeness[np.uint64(row)] >= floor
    for row in found[:count]:
        keep_if_larger(heap, closeness[row])
    kept = 0
    for at in range(count):
        found[kept] = found[at]
        kept += closeness[found[at]] >= heap[0]
    return kept


@step
def vote(
    shares: Probabilities, voters: Numbers, closeness: Floats, classes: Numbers, vote_weights: Floats, rules: VoteRules
) -> int:
    by_closeness, smoothing, sharpness = rules
    shares[:] = 0
    total = 0.0
    for row in voters:
        weight = vote_weights[row] * (closeness[row] if by_closeness else 1.0)
        shares[classes[row]] += weight
        total += weight
    for label in range(len(shares)):
        share = shares[label] / total if total > 0 else 1.0
        shares[label] = sharpness * math.log(share + smoothing)
    return to_probabilities(shares)


@kernel
def search_rows(
    offsets: Offsets,
    cells: Cells,
    index: tuple[Any, Postings, Floats, Numbers, Floats, tuple[bool, bool, VoteRules]],
    scratch: tuple[Floats, Floats, Floats, Floats, Numbers],
    codes: Codes,
    probabilities: Probabilities,
) -> int:
    """Labels each text by its neighbours' vote. The last text's stay in `scratch`, and their number is returned.

    `closeness` has room for whole vectors of rows.
    """
    features, postings, lengths, classes, vote_weights, (cosine, presence, rules) = index
    amounts, closeness, peaks, heap, found = scratch
    count = 0
    for text in range(len(codes)):
        if codes[text] < 0:
            to_uniform(probabilities[text])
            continue
        for row in range(len(closeness)):
            closeness[row] = 0
        measure(closeness, cells[offsets[text] : offsets[text + 1]], amounts, presence, features, postings)
        count = nearest(closeness[: len(lengths)], lengths, cosine, peaks, heap, found)
        codes[text] = vote(probabilities[text], found[:count], closeness, classes, vote_weights, rules)
    return count
