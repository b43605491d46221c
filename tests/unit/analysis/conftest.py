import numpy as np
import pytest

from moodwire.posts import Posts
from moodwire.results import NO_EVIDENCE, Predictions, Results

LABELS = ("negative", "neutral", "positive")


@pytest.fixture
def results():
    """Makes a batch from dicts. Each has a `text`, and may have the `said` label and the labels `toward` its topics."""

    def make(*rows):
        rows = [{"text": row} if isinstance(row, str) else dict(row) for row in rows]
        said = [row.pop("said", "negative") for row in rows]
        codes = np.array([LABELS.index(label) if label in LABELS else NO_EVIDENCE for label in said], np.int16)
        toward, chances = [row.pop("toward", None) for row in rows], np.where(codes[:, None] == np.arange(3), 0.8, 0.1)
        return Results(Posts.from_rows(rows), Predictions("m", LABELS, codes, chances, toward if any(toward) else None))

    return make
