"""Exact nearest-neighbour search over an inverted index, and the vote.

A row's closeness to a query is their dot product, adjusted for the row's length: for cosine it is divided by that, and
for Euclidean distance half its square is taken off.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.models.compiled import kernel, step
from moodwire.models.rows import Cells
from moodwire.models.scorers.lanes import WIDTH, choose, load, plus, spread, store
from moodwire.models.scorers.linear import Probabilities, to_probabilities, to_uniform

Floats = NDArray[np.float32]
Numbers = NDArray[np.int32]
Postings = tuple[NDArray[np.uint32], Floats, NDArray[np.uint32]]
"""Their rows, their values, and the dense columns."""

FEATURE = np.dtype(
    [("weight", np.float32), ("level", np.float32), ("first", np.int32), ("end", np.int32), ("dense", np.int32)]
)
"""A feature's postings are those from `first` to `end`. Its `level` is their value if all have one, or else 0.

A common feature with a level also has the column `dense`, with a bit for each row.
"""
VOTING = np.dtype(
    [
        ("k", np.int64),
        ("cosine", np.bool_),
        ("presence", np.bool_),
        ("by_closeness", np.bool_),
        ("smoothing", np.float64),
        ("sharpness", np.float64),
    ],
    align=True,
)
HALVINGS = 10
SPARSE = -1
FARTHEST = np.float32(-np.inf)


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
    """`amounts` is all zeros before and after. It gathers a feature that the query has more than once."""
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
def vote(shares: Probabilities, voters: Numbers, closeness: Floats, classes: Numbers, say: Floats, rules: Any) -> int:
    shares[:] = 0
    total = 0.0
    for row in voters:
        weight = say[row] * (closeness[row] if rules["by_closeness"] else 1.0)
        shares[classes[row]] += weight
        total += weight
    for label in range(len(shares)):
        share = shares[label] / total if total > 0 else 1.0
        shares[label] = rules["sharpness"] * math.log(share + rules["smoothing"])
    return to_probabilities(shares)


@kernel
def search_rows(
    offsets: NDArray[np.int64],
    cells: Cells,
    index: tuple[Any, Postings, Floats, Numbers, Floats, Any],
    scratch: tuple[Floats, Floats, Floats, Floats, Numbers],
    codes: NDArray[np.int16],
    probabilities: Probabilities,
) -> int:
    """Labels each text by its neighbours' vote. The last text's stay in `scratch`, and their number is returned.

    `closeness` has room for whole vectors of rows.
    """
    features, postings, lengths, classes, say, voting = index
    amounts, closeness, peaks, heap, found = scratch
    rules, count = voting[0], 0
    for text in range(len(codes)):
        if codes[text] < 0:
            to_uniform(probabilities[text])
            continue
        for row in range(len(closeness)):
            closeness[row] = 0
        measure(closeness, cells[offsets[text] : offsets[text + 1]], amounts, rules["presence"], features, postings)
        count = nearest(closeness[: len(lengths)], lengths, rules["cosine"], peaks, heap, found)
        codes[text] = vote(probabilities[text], found[:count], closeness, classes, say, rules)
    return count
