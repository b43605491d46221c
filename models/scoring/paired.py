"""Two models scored on the same posts: is the second really better or worse than the first?"""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from moodwire.models.scoring.intervals import Interval, Measure, Z, mcnemar, smoothed, standard_error
from moodwire.models.scoring.scores import truth_codes
from moodwire.results import Predictions

NEITHER, ONLY_FIRST, ONLY_SECOND, BOTH = range(4)
SIGNIFICANT = 0.05
PSEUDOCOUNTS = np.full(4, 0.25)

Side = Literal["first", "second"]


class Gain(Struct):
    """The second model's score less the first's."""

    difference: float
    interval: Interval

    def __str__(self) -> str:
        low, high = self.interval
        return f"{100 * self.difference:+.1f} points ({100 * low:+.1f} to {100 * high:+.1f})"


class Contingency(Struct):
    """How many posts both models, one or neither got right."""

    both_right: int
    only_first: int
    only_second: int
    both_wrong: int


class Difference(Struct):
    count: int
    table: Contingency
    accuracy: Gain
    macro_recall: Gain
    p_value: float
    """McNemar's, for the difference in accuracy."""
    better: Side | None
    """The model that clearly leads in macro recall, unless the measures are mixed."""
    mixed: bool
    """Whether accuracy and macro recall favour different models, and at least one of them clearly."""


class Paired:
    """Counts, for each true label, which of two models get the posts right."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._classes = classes
        self._table = np.zeros((len(classes), 4), np.int64)

    def add(self, truths: Sequence[str], first: Predictions, second: Predictions) -> None:
        """Counts more posts. A model that lacks one of the labels gets all those posts wrong."""
        truth = truth_codes(truths, self._classes)
        first_right, second_right = (found.codes == self._codes_in(found)[truth] for found in (first, second))
        outcome = np.select([first_right & second_right, first_right, second_right], [BOTH, ONLY_FIRST, ONLY_SECOND])
        np.add.at(self._table, (truth, outcome), 1)

    def report(self) -> Difference:
        neither, only_first, only_second, both = self._table.sum(axis=0).tolist()
        accuracy, recall = self._gain(_accuracy_gain), self._gain(_recall_gain)
        p_value = mcnemar(only_first, only_second)
        is_clear = recall.interval.low > 0 or recall.interval.high < 0
        mixed = accuracy.difference * recall.difference < 0 and (is_clear or p_value < SIGNIFICANT)
        leader: Side = "second" if recall.difference > 0 else "first"
        return Difference(
            count=int(self._table.sum()),
            table=Contingency(both, only_first, only_second, neither),
            accuracy=accuracy,
            macro_recall=recall,
            p_value=p_value,
            better=leader if is_clear and not mixed else None,
            mixed=mixed,
        )

    def _codes_in(self, found: Predictions) -> NDArray[np.intp]:
        codes = {label: code for code, label in enumerate(found.classes)}
        return np.array([codes.get(label, len(codes)) for label in self._classes])

    def _gain(self, measure: Measure) -> Gain:
        seen, reach = float(measure(self._table)), Z * standard_error(smoothed(self._table, PSEUDOCOUNTS), measure)
        return Gain(seen, Interval(max(seen - reach, -1.0), min(seen + reach, 1.0)))


def _accuracy_gain(table: NDArray[Any]) -> NDArray[Any]:
    gained = table[..., ONLY_SECOND] - table[..., ONLY_FIRST]
    return np.asarray(gained.sum(-1) / np.maximum(table.sum((-1, -2)), 1))


def _recall_gain(table: NDArray[Any]) -> NDArray[Any]:
    gained, counts = table[..., ONLY_SECOND] - table[..., ONLY_FIRST], table.sum(-1)
    return np.asarray((gained / np.maximum(counts, 1)).sum(-1) / np.maximum((counts > 0).sum(-1), 1))


def verdict(found: Difference, first: str, second: str) -> str:
    """Says in plain words which of the models with these names is better, and by how much."""
    if found.better == "first":
        outcome = f"{first} is better than {second}"
    elif found.better == "second":
        outcome = f"{second} is better than {first}"
    elif found.mixed:
        accurate, even = (second, first) if found.accuracy.difference > 0 else (first, second)
        outcome = f"Each leads in one measure: {accurate} in accuracy, and {even} in macro recall"
    else:
        outcome = "Too close to call"
    chance = "p < 0.001" if found.p_value < 0.001 else f"p = {found.p_value:.3f}"
    return (
        f"{outcome}. On {found.count:,} posts, {second} differs by {found.macro_recall} in macro recall, "
        f"and by {found.accuracy} in accuracy, {chance}."
    )
