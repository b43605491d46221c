"""Two models scored on the same posts: is the second really better or worse than the first?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.models.scoring.intervals import mcnemar, resampled
from moodwire.models.scoring.scores import truth_codes
from moodwire.results import Predictions

NEITHER, ONLY_FIRST, ONLY_SECOND, BOTH = range(4)
SIGNIFICANT = 0.05


class Paired:
    def __init__(self, classes: Sequence[str]) -> None:
        self._classes = classes
        self._table = np.zeros((len(classes), 4), np.int64)

    def add(self, truths: Sequence[str], first: Predictions, second: Predictions) -> None:
        truth = truth_codes(truths, self._classes)
        np.add.at(self._table, (truth, ONLY_FIRST * (first.codes == truth) + ONLY_SECOND * (second.codes == truth)), 1)

    def report(self) -> dict[str, Any]:
        """Differences are the second model's score less the first's. `better` is `first`, `second` or None."""
        neither, only_first, only_second, both = self._table.sum(axis=0).tolist()
        (accuracy, recall), (accuracy_range, recall_range) = _gains(self._table), resampled(self._table, _gains)
        p_value = mcnemar(only_first, only_second)
        # A model can win on accuracy by favouring the common label, so a clear loss in macro recall cancels the win.
        leads = {np.sign(accuracy) * (p_value < SIGNIFICANT), (recall_range[0] > 0) - (recall_range[1] < 0)} - {0}
        better = {1: "second", -1: "first"}[int(min(leads))] if len(leads) == 1 and p_value < SIGNIFICANT else None
        return {
            "count": int(self._table.sum()),
            "table": {"both_right": both, "only_first": only_first, "only_second": only_second, "both_wrong": neither},
            "accuracy": {"difference": float(accuracy), "interval": accuracy_range},
            "macro_recall": {"difference": float(recall), "interval": recall_range},
            "p_value": p_value,
            "better": better,
            "mixed": len(leads) > 1,
        }


def _gains(table: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    gained, counts = table[..., ONLY_SECOND] - table[..., ONLY_FIRST], table.sum(-1)
    by_class = (gained / np.maximum(counts, 1e-9)).sum(-1) / np.maximum((counts > 0).sum(-1), 1)
    return gained.sum(-1) / np.maximum(counts.sum(-1), 1e-9), by_class


def verdict(report: dict[str, Any], first: str, second: str) -> str:
    """The report in plain words, for models with these names."""
    if report["better"]:
        outcome = (
            f"{second} is better than {first}" if report["better"] == "second" else f"{first} is better than {second}"
        )
    else:
        outcome = "Too close to call" + (": accuracy and macro recall point opposite ways" if report["mixed"] else "")
    accuracy, recall = (
        "{:+.1f} points ({:+.1f} to {:+.1f})".format(*(100 * part for part in (gain["difference"], *gain["interval"])))
        for gain in (report["accuracy"], report["macro_recall"])
    )
    chance = "p < 0.001" if report["p_value"] < 0.001 else f"p = {report['p_value']:.3f}"
    return (
        f"{outcome}. On {report['count']:,} posts, {second} differs by {accuracy} in accuracy, {chance}, "
        f"and by {recall} in macro recall."
    )
