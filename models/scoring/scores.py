"""Scoring predictions against known labels, a batch at a time."""

import heapq
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.errors import ModelError
from moodwire.models.scoring.intervals import resampled, wilson
from moodwire.posts import Posts
from moodwire.results import UNKNOWN, Predictions

CALIBRATION_BINS = 10
MISTAKES = 10
MEASURES = {"accuracy": "Accuracy", "macro_recall": "Macro recall", "macro_f1": "Macro F1"}


def label_positions(classes: Sequence[str]) -> dict[str, int]:
    """By each label as the model spells it, and in lower case, as a file's labels are read."""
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
            "Rename it with --label-map, leave those posts out, or choose another model."
        ) from None


class Scorecard:
    """An `unknown` is a miss."""

    def __init__(self, classes: Sequence[str], mistakes: int | None = MISTAKES) -> None:
        """Keeps the most confident `mistakes`; None keeps them all."""
        self.classes = tuple(classes)
        self._most_mistakes = mistakes
        self._mistakes: list[dict[str, Any]] = []
        self._confusion = np.zeros((len(classes), len(classes) + 1), np.int64)
        self._bins = np.zeros((3, CALIBRATION_BINS), np.int64)

    def add(self, posts: Posts, found: Predictions) -> None:
        truth = truth_codes(posts.columns["truth"], self.classes)
        answered, right, confidence = found.codes >= 0, found.codes == truth, found.confidence
        np.add.at(self._confusion, (truth, found.positions), 1)
        millionths = np.rint(confidence[answered] * 1e6).astype(np.int64)  # whole, so sums do not depend on batches
        bins = np.minimum(millionths * CALIBRATION_BINS // 10**6, CALIBRATION_BINS - 1)
        for totals, amounts in zip(self._bins, (np.ones_like(bins), millionths, right[answered]), strict=True):
            np.add.at(totals, bins, amounts)
        wrong = np.flatnonzero(answered & ~right)
        worst, ids = wrong[np.argsort(-confidence[wrong], kind="stable")[: self._most_mistakes]], posts.column("id")
        self._mistakes += (
            {
                "id": ids[row],
                "text": posts.texts[row],
                "truth": self.classes[truth[row]],
                "label": self.classes[found.codes[row]],
                "confidence": float(confidence[row]),
            }
            for row in worst.tolist()
        )
        if self._most_mistakes is not None:
            self._mistakes = heapq.nlargest(self._most_mistakes, self._mistakes, key=lambda one: one["confidence"])

    @property
    def count(self) -> int:
        return int(self._confusion.sum())

    def report(self) -> dict[str, Any]:
        """`confusion` is by true label, then by answer. Macro scores are over the true labels that occur."""
        confusion, answers = self._confusion, (*self.classes, UNKNOWN)
        hits, true = np.diagonal(confusion), confusion.sum(axis=1)
        precision, recall, f1 = class_scores(confusion)
        macro_recall, macro_f1 = macro_scores(confusion)
        spread = resampled(confusion, macro_scores)
        return {
            "count": self.count,
            "accuracy": int(hits.sum()) / max(self.count, 1),
            "macro_recall": float(macro_recall),
            "macro_f1": float(macro_f1),
            "intervals": {
                "accuracy": wilson(int(hits.sum()), self.count),
                "macro_recall": spread[0],
                "macro_f1": spread[1],
            },
            "per_class": {
                label: {
                    "count": int(true[at]),
                    "precision": float(precision[at]),
                    "recall": float(recall[at]),
                    "f1": float(f1[at]),
                    "recall_interval": wilson(int(hits[at]), int(true[at])),
                }
                for at, label in enumerate(self.classes)
            },
            "confusion": {
                label: dict(zip(answers, row, strict=True))
                for label, row in zip(self.classes, confusion.tolist(), strict=True)
            },
            "unknown": int(confusion[:, -1].sum()),
            "calibration": self._calibration(),
            "mistakes": sorted(self._mistakes, key=lambda one: -one["confidence"]),
        }

    def _calibration(self) -> dict[str, Any]:
        """Over the posts that got a label: within each band of confidence, how often it was right."""
        counts, millionths, right = self._bins
        return {
            "expected_error": float(np.abs(millionths / 1e6 - right).sum() / max(counts.sum(), 1)),
            "bins": [
                {
                    "from": at / CALIBRATION_BINS,
                    "to": (at + 1) / CALIBRATION_BINS,
                    "count": int(counts[at]),
                    "confidence": float(millionths[at] / 1e6 / counts[at]),
                    "accuracy": float(right[at] / counts[at]),
                }
                for at in np.flatnonzero(counts).tolist()
            ],
        }


def class_scores(confusion: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Precision, recall and F1 by class, for one confusion matrix or a stack of them."""
    hits, true, said = np.diagonal(confusion, axis1=-2, axis2=-1), confusion.sum(-1), confusion.sum(-2)[..., :-1]
    return hits / np.maximum(said, 1e-9), hits / np.maximum(true, 1e-9), 2 * hits / np.maximum(true + said, 1e-9)


def macro_scores(confusion: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    occurs = confusion.sum(-1) > 0
    _, recall, f1 = class_scores(confusion)
    return recall.sum(-1) / np.maximum(occurs.sum(-1), 1), f1.sum(-1) / np.maximum(occurs.sum(-1), 1)
