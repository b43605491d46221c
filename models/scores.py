"""Scoring predictions against known labels, a batch at a time."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from moodwire.errors import UsageError
from moodwire.records import UNKNOWN, Predictions


class Scorer:
    """An `unknown` is a miss, and so is every row whose true label the model lacks."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = tuple(classes)
        self._outcomes: Counter[tuple[str, str]] = Counter()

    def add(self, truth: Sequence[str], found: Predictions) -> None:
        if len(truth) != len(found):
            raise UsageError(f"There are {len(truth)} labels for {len(found)} predictions. Give one label a text.")
        self._outcomes.update(zip(truth, found.labels, strict=True))

    def report(self) -> dict[str, Any]:
        """`confusion` is by true label, then by prediction. The macro scores are over the true labels that occur."""
        labels = [*self.classes, *sorted({truth for truth, _ in self._outcomes} - set(self.classes))]
        answers = (*self.classes, UNKNOWN)
        confusion = {truth: {answer: self._outcomes[truth, answer] for answer in answers} for truth in labels}
        per_class = {label: class_scores(label, confusion) for label in labels}
        occurring = [scores for scores in per_class.values() if scores["count"]]
        count = self._outcomes.total()
        return {
            "count": count,
            "accuracy": share(sum(confusion[label][label] for label in self.classes), count),
            "macro_recall": fmean([scores["recall"] for scores in occurring] or [0]),
            "macro_f1": fmean([scores["f1"] for scores in occurring] or [0]),
            "per_class": per_class,
            "confusion": confusion,
            "unknown": sum(row[UNKNOWN] for row in confusion.values()),
        }


def class_scores(label: str, confusion: dict[str, dict[str, int]]) -> dict[str, float]:
    hits = 0 if label == UNKNOWN else confusion[label].get(label, 0)
    true, predicted = sum(confusion[label].values()), sum(row.get(label, 0) for row in confusion.values())
    return {
        "count": true,
        "precision": share(hits, predicted),
        "recall": share(hits, true),
        "f1": share(2 * hits, true + predicted),
    }


def share(part: int, whole: int) -> float:
    return part / whole if whole else 0.0
