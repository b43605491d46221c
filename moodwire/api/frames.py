"""Results as pandas DataFrames."""

from collections.abc import Iterable
from typing import Any

from moodwire.errors import UsageError
from moodwire.grouping import moments
from moodwire.results import Predictions, Results

try:
    import pandas
except ImportError as error:
    raise UsageError("A DataFrame needs pandas. Install it with: pip install pandas") from error


def _probabilities(found: Predictions) -> dict[str, Any]:
    return {f"p_{label}": column for label, column in zip(found.classes, found.probabilities.T, strict=True)}


def results_frame(batches: Iterable[Results]) -> "pandas.DataFrame":
    """`time` is when a post from a file was written, and otherwise when it arrived."""
    frames = []
    for batch in batches:
        columns = batch.columns()
        times = pandas.to_datetime((moments(batch.posts) * 1000).round().astype("int64"), unit="ms", utc=True)
        added = {"time": times, **_probabilities(batch.predictions)}
        own = {f"input_{name}" if name in added else name: column for name, column in columns.items()}
        frames.append(pandas.DataFrame(own | added))
    names = ["id", "text", "label", "confidence", "score", "model", "entry", "reason", "time"]
    return pandas.concat(frames, ignore_index=True) if frames else pandas.DataFrame(columns=names)


def predictions_frame(found: Predictions, index: Any) -> "pandas.DataFrame":
    own = {"label": found.labels, "confidence": found.confidence, "score": found.scores, "reason": found.reasons}
    return pandas.DataFrame(own | _probabilities(found), index=index)


def rows_frame(rows: list[Any], columns: list[str]) -> "pandas.DataFrame":
    return pandas.DataFrame(rows, columns=columns)
