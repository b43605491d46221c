"""Results as DataFrames."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from moodwire.errors import MissingLibraryError
from moodwire.grouping import moments
from moodwire.results import Predictions, Results

if TYPE_CHECKING:
    from pandas import DataFrame


def results_frame(batches: Iterable[Results]) -> "DataFrame":
    """Gives a row for each result. `time` is when a post from a file was written, and otherwise when it arrived."""
    pandas, frames = _pandas(), []
    for batch in batches:
        columns = batch.columns()
        times = pandas.to_datetime((moments(batch.posts) * 1000).round().astype("int64"), unit="ms", utc=True)
        added = {"time": times, **_probabilities(batch.predictions)}
        own = {f"input_{name}" if name in added else name: column for name, column in columns.items()}
        frames.append(pandas.DataFrame(own | added))
    names = ["id", "text", "label", "confidence", "score", "model", "entry", "reason", "time"]
    return pandas.concat(frames, ignore_index=True) if frames else pandas.DataFrame(columns=names)


def predictions_frame(found: Predictions, texts: object) -> Any:
    """Gives a row for each text: in polars if the texts came that way, and otherwise in pandas, with their index."""
    own = {"label": found.labels, "confidence": found.confidence, "score": found.scores, "reason": found.reasons}
    if type(texts).__module__.startswith("polars."):
        import polars as pl

        own["score"] = [None] * len(found) if found.scores is None else found.scores
        types = {"label": pl.String, "score": pl.Float64, "reason": pl.String}
        return pl.DataFrame(own | _probabilities(found), schema_overrides=types)
    index = getattr(texts, "index", None)
    return _pandas().DataFrame(own | _probabilities(found), index=None if callable(index) else index)


def rows_frame(rows: list[Any], columns: list[str]) -> "DataFrame":
    return _pandas().DataFrame(rows, columns=columns)


def _probabilities(found: Predictions) -> dict[str, Any]:
    return {f"p_{label}": column for label, column in zip(found.classes, found.probabilities.T, strict=True)}


def _pandas() -> Any:
    try:
        import pandas
    except ImportError as error:
        raise MissingLibraryError("A DataFrame needs pandas. Install it with: pip install pandas") from error
    return pandas
