"""Scoring predictions against known labels, a batch at a time."""

import heapq
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from moodwire.errors import ModelError
from moodwire.models.scoring.intervals import Interval, Measure, smoothed, standard_error, wilson
from moodwire.posts import Posts
from moodwire.results import MILLION, UNKNOWN, Predictions

CALIBRATION_BINS = 10
MISTAKES = 10


class Mistake(Struct):
    id: str | None
    text: str
    truth: str
    label: str
    confidence: float


class ClassScores(Struct):
    count: int
    precision: float
    recall: float
    f1: float
    recall_interval: Interval


class Band(Struct):
    """The posts within one band of confidence: how sure the model claimed to be, and how often it was right."""

    start: float = field(name="from")
    end: float = field(name="to")
    count: int
    confidence: float
    accuracy: float


class Calibration(Struct):
    expected_error: float
    bins: list[Band]


class Intervals(Struct):
    accuracy: Interval
    macro_recall: Interval
    macro_f1: Interval


class Scores(Struct):
    """An `unknown` is a miss. Macro scores are averages over the true labels that occur."""

    model: str
    count: int
    accuracy: float
    macro_recall: float
    macro_f1: float
    intervals: Intervals
    per_class: dict[str, ClassScores]
    confusion: dict[str, dict[str, int]]
    """By true label, then by the model's answer."""
    unknown: int
    calibration: Calibration
    mistakes: list[Mistake]
    """The most confident first."""

    def headline(self) -> list[tuple[str, float, Interval]]:
        return [
            ("Accuracy", self.accuracy, self.intervals.accuracy),
            ("Macro recall", self.macro_recall, self.intervals.macro_recall),
            ("Macro F1", self.macro_f1, self.intervals.macro_f1),
        ]


def label_positions(classes: Sequence[str]) -> dict[str, int]:
    """Numbers the labels, both as the model spells them and in lower case, as a file's labels are read."""
    lowered = {label.lower(): position for position, label in enumerate(classes)}
    return lowered | {label: position for position, label in enumerate(classes)}


def truth_codes(truths: Sequence[str], classes: Sequence[str]) -> NDArray[np.intp]:
    """Each label's position among the model's."""
    positions = label_positions(classes)
    try:
        return np.fromiter(map(positions.__getitem__, truths), np.intp, len(truths))
    except KeyError as error:
        raise ModelError(
            f"The posts have the label {error.args[0]!r}, which the model lacks: it has {', '.join(classes)}. "
            "Rename it (in a file, with --label-map), leave those posts out, or choose another model."
        ) from None


class Scorecard:
    """Adds up one model's hits and misses."""

    def __init__(self, classes: Sequence[str], mistakes: int | None = MISTAKES) -> None:
        """Keeps the most confident `mistakes`; None keeps them all."""
        self.classes = tuple(classes)
        self._model = ""
        self._most_mistakes = mistakes
        self._mistakes: list[Mistake] = []
        self._confusion = np.zeros((len(classes), len(classes) + 1), np.int64)
        self._bins = np.zeros((3, CALIBRATION_BINS), np.int64)

    def add(self, posts: Posts, found: Predictions) -> None:
        self._model = found.model
        truth = truth_codes(posts.columns["truth"], self.classes)
        answered, right, confidence = found.codes >= 0, found.codes == truth, found.confidence
        np.add.at(self._confusion, (truth, found.positions), 1)
        # Whole numbers add up to the same sum however the posts are batched.
        millionths = np.rint(confidence[answered] * MILLION).astype(np.int64)
        bins = np.minimum(millionths * CALIBRATION_BINS // MILLION, CALIBRATION_BINS - 1)
        for totals, amounts in zip(self._bins, (np.ones_like(bins), millionths, right[answered]), strict=True):
            np.add.at(totals, bins, amounts)
        wrong, ids = np.flatnonzero(answered & ~right), posts.column("id")
        for row in wrong[np.argsort(-confidence[wrong], kind="stable")[: self._most_mistakes]].tolist():
            labels = self.classes[truth[row]], self.classes[found.codes[row]]
            self._mistakes.append(Mistake(ids[row], posts.texts[row], *labels, float(confidence[row])))
        if self._most_mistakes is not None:
            self._mistakes = heapq.nlargest(self._most_mistakes, self._mistakes, key=lambda one: one.confidence)

    @property
    def count(self) -> int:
        return int(self._confusion.sum())

    def report(self) -> Scores:
        confusion, answers = self._confusion, (*self.classes, UNKNOWN)
        accuracy = int(np.trace(confusion)) / max(self.count, 1)
        by_class = zip(self.classes, confusion.sum(axis=1).tolist(), *class_scores(confusion), strict=True)
        return Scores(
            model=self._model,
            count=self.count,
            accuracy=accuracy,
            macro_recall=float(macro_recall(confusion)),
            macro_f1=float(macro_f1(confusion)),
            intervals=Intervals(wilson(accuracy, self.count), self._interval(macro_recall), self._interval(macro_f1)),
            per_class={
                label: ClassScores(count, float(precision), float(recall), float(f1), wilson(float(recall), count))
                for label, count, precision, recall, f1 in by_class
            },
            confusion={
                label: dict(zip(answers, row, strict=True))
                for label, row in zip(self.classes, confusion.tolist(), strict=True)
            },
            unknown=int(confusion[:, -1].sum()),
            calibration=self._calibration(),
            mistakes=sorted(self._mistakes, key=lambda one: -one.confidence),
        )

    def _interval(self, measure: Measure) -> Interval:
        """Wilson's interval round the observed score, for the number of trials that would vary as much as it does.

        Each true label is smoothed with one hit and one miss. That sets only the interval's width, never its centre.
        """
        hits = np.eye(*self._confusion.shape)
        table = smoothed(self._confusion, hits + (1 - hits) / len(self.classes))
        score, error = float(measure(table)), standard_error(table, measure)
        return wilson(float(measure(self._confusion)), score * (1 - score) / error**2 if error else 0)

    def _calibration(self) -> Calibration:
        """Compares confidence with accuracy, over the posts that got a label."""
        bands = [
            Band(at / CALIBRATION_BINS, (at + 1) / CALIBRATION_BINS, count, millionths / MILLION / count, right / count)
            for at, (count, millionths, right) in enumerate(self._bins.T.tolist())
            if count
        ]
        error = sum(band.count * abs(band.confidence - band.accuracy) for band in bands)
        return Calibration(error / max(sum(band.count for band in bands), 1), bands)


def class_scores(confusion: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Precision, recall and F1 by class, for one confusion matrix or a stack of them."""
    hits, true, said = np.diagonal(confusion, axis1=-2, axis2=-1), confusion.sum(-1), confusion.sum(-2)[..., :-1]
    return hits / np.maximum(said, 1e-9), hits / np.maximum(true, 1e-9), 2 * hits / np.maximum(true + said, 1e-9)


def macro_recall(confusion: NDArray[Any]) -> NDArray[Any]:
    return _mean_over_true_labels(class_scores(confusion)[1], confusion)


def macro_f1(confusion: NDArray[Any]) -> NDArray[Any]:
    return _mean_over_true_labels(class_scores(confusion)[2], confusion)


def _mean_over_true_labels(scores: NDArray[Any], confusion: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(scores.sum(-1) / np.maximum((confusion.sum(-1) > 0).sum(-1), 1))
