"""The scorer behind `nb` and `nb-lr`: a weight for each feature and class, then softmax."""

import math
from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.models.classifier import Explanation
from moodwire.models.compiled import kernel, step
from moodwire.models.intrinsics import prefetch
from moodwire.models.layout import Component, require_array, require_moderate
from moodwire.models.rows import Cells, Codes, Offsets, Rows
from moodwire.results import MILLION

Weights = NDArray[np.float32]
Probabilities = NDArray[np.float64]

LANES = 4
"""Classes are summed four at a time, in registers."""
LOOK_AHEAD = np.uint64(48)
"""How many cells early a weight is fetched."""


class Linear(Component, frozen=True, tag="linear"):
    weights: Weights
    """A row for each feature and a column for each class."""
    bias: Weights
    counts: NDArray[np.int32] | None = None
    """For the classic recipe: how often each word occurred in each class."""

    def __post_init__(self) -> None:
        require_array("biases", self.bias, np.float32, (None,))
        require_array("weights", self.weights, np.float32, (None, len(self.bias)))
        require_moderate("biases", self.bias)
        require_moderate("weights", self.weights)
        if self.counts is not None:
            require_array("counts", self.counts, np.int32, self.shape)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.weights), len(self.bias)

    def scaled(self, factor: float) -> "Linear":
        return Linear(self.weights * np.float32(factor), self.bias * np.float32(factor))

    def score(self, rows: Rows) -> Probabilities:
        probabilities = np.empty((len(rows.codes), len(self.bias)))
        score_rows(rows.offsets, rows.cells, self._lanes, rows.codes, probabilities)
        return probabilities

    def log_odds(self, rows: Rows) -> NDArray[np.float64]:
        """Gives each row's score for each class, before softmax."""
        scores = np.tile(self.bias.astype(np.float64), (len(rows.codes), 1))
        owners = np.repeat(np.arange(len(scores)), np.diff(rows.offsets))
        np.add.at(scores, owners, self.weights[rows.used["column"]] * rows.used["value"][:, np.newaxis])
        return scores

    def explain(self, pipeline: Any, texts: list[str], labels: tuple[str, ...]) -> list[Explanation | None]:
        rows, names = pipeline.named_rows(texts)
        return [span and self._explain_row(rows.cells[span], names[span], labels) for span in rows.spans()]

    def _explain_row(self, cells: Cells, names: list[str], labels: tuple[str, ...]) -> Explanation:
        parts = self.weights[cells["column"]] * cells["value"][:, np.newaxis].astype(np.float64)
        scores = parts.sum(axis=0) + self.bias
        best, second = np.argsort(-scores, kind="stable")[:2]
        weights = defaultdict[str, float](float)
        for name, weight in zip(names, (parts[:, best] - parts[:, second]).tolist(), strict=True):
            weights[name] += weight
        log_odds, bias = float(scores[best] - scores[second]), float(self.bias[best] - self.bias[second])
        return explanation(labels[best], labels[second], log_odds, bias, weights)

    @cached_property
    def _lanes(self) -> Weights:
        """The weights with the bias as their last row, in groups of LANES classes."""
        padded = np.pad(np.vstack([self.weights, self.bias]), ((0, 0), (0, -len(self.bias) % LANES)))
        groups = padded.reshape(len(padded), -1, LANES).transpose(1, 0, 2)
        return np.ascontiguousarray(groups).reshape(len(groups), -1)


def explanation(best: str, second: str, log_odds: float, bias: float, weights: dict[str, float]) -> Explanation:
    """Explains a label by words. `bias` and their weights add up to the log odds of the best label against the next."""
    ordered = sorted(weights, key=lambda word: -abs(weights[word]))
    words = [{"word": word, "weight": round(weights[word], 6)} for word in ordered]
    return {"for": best, "against": second, "log_odds": round(log_odds, 6), "bias": round(bias, 6), "words": words}


@step
def sum_lanes(cells: Cells, first: int, last: int, final: Any, lanes: Weights) -> tuple[float, float, float, float]:
    one, two, three, four = lanes[-4], lanes[-3], lanes[-2], lanes[-1]
    for at in range(np.uint64(first), np.uint64(last)):
        prefetch(lanes, cells[min(at + LOOK_AHEAD, final)]["column"] * LANES)
        row, value = cells[at]["column"] * LANES, cells[at]["value"]
        one += value * lanes[row]
        two += value * lanes[row + 1]
        three += value * lanes[row + 2]
        four += value * lanes[row + 3]
    return one, two, three, four


@step
def to_probabilities(scores: Probabilities) -> int:
    """Softmax in place, in whole millionths. The best class, which is returned, gets what rounding down leaves."""
    best = 0
    for label in range(len(scores)):
        best = label if scores[label] > scores[best] else best
    top, total = scores[best], 0.0
    for label in range(len(scores)):
        scores[label] = math.exp(np.float32(scores[label] - top))
        total += scores[label]
    left, scale = MILLION, MILLION / total
    for label in range(len(scores)):
        share = int(scores[label] * scale) * (label != best)
        scores[label] = share / MILLION
        left -= share
    scores[best] = left / MILLION
    return best


@step
def to_uniform(scores: Probabilities) -> None:
    scores[:] = (MILLION // len(scores)) / MILLION


@kernel
def score_rows(offsets: Offsets, cells: Cells, groups: Weights, codes: Codes, probabilities: Probabilities) -> None:
    classes = probabilities.shape[1]
    for text in range(len(codes)):
        scores = probabilities[text]
        if codes[text] < 0:
            to_uniform(scores)
            continue
        for group in range(len(groups)):
            sums = sum_lanes(cells, offsets[text], offsets[text + 1], np.uint64(offsets[-1] - 1), groups[group])
            for lane in range(min(LANES, classes - group * LANES)):
                scores[group * LANES + lane] = sums[lane]
        codes[text] = to_probabilities(scores)
