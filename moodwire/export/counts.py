"""Labels counted by time bucket."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.export.writers import Columns
from moodwire.grouping import moments, split_by_topic
from moodwire.results import UNKNOWN, Predictions, Results
from moodwire.times import show_time

WIDTHS = (1, 5, 15, 60, 300, 900, 3600, 21_600, 86_400, 604_800, 2_419_200, 31_449_600)
"""In seconds. Each divides the next, so buckets can be merged."""
MOST_BUCKETS = 90
ALL_TOPICS = "(all)"


class Buckets:
    def __init__(self, width: int | None = None) -> None:
        """With no `width`, the finest that keeps a chart readable."""
        self._fixed = width is not None
        self.width = width or WIDTHS[0]
        self.counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
        """By each bucket's start."""

    def add(self, seconds: NDArray[np.float64], found: Predictions) -> None:
        known = ~np.isnan(seconds)
        if not known.any():
            return
        if not self._fixed:
            self._fit(min([seconds[known].min(), *self.counts]), max([seconds[known].max(), *self.counts]))
        labels = (*found.classes, UNKNOWN)
        cells = seconds[known].astype(np.int64) // self.width * len(labels) + found.positions[known]
        for cell, count in zip(*(part.tolist() for part in np.unique(cells, return_counts=True)), strict=True):
            self.counts[cell // len(labels) * self.width][labels[cell % len(labels)]] += count

    def as_dict(self) -> dict[str, Any]:
        return {
            "seconds": self.width,
            "buckets": [{"start": start, "labels": dict(self.counts[start])} for start in sorted(self.counts)],
        }

    def _fit(self, first: float, last: float) -> None:
        width = next(
            (width for width in WIDTHS if width >= self.width and last // width - first // width < MOST_BUCKETS),
            WIDTHS[-1],
        )
        if width != self.width:
            finer, self.counts, self.width = self.counts, defaultdict(Counter), width
            for start, counts in finer.items():
                self.counts[start - start % width] += counts


def count_tables(batches: Iterable[Results], width: int) -> Iterator[Columns]:
    """A row for each time bucket and topic, and one for all of the bucket's posts."""
    topics: defaultdict[str, Buckets] = defaultdict(lambda: Buckets(width))
    labels: dict[str, None] = {}
    for batch in batches:
        labels |= dict.fromkeys(batch.predictions.classes)
        seconds = moments(batch.posts)
        topics[ALL_TOPICS].add(seconds, batch.predictions)
        for topic, (rows, found) in split_by_topic(batch.posts, batch.predictions).items():
            topics[topic].add(seconds[rows], found)
    keys = sorted((start, topic != ALL_TOPICS, topic) for topic, buckets in topics.items() for start in buckets.counts)
    counts = [topics[topic].counts[start] for start, _, topic in keys]
    own: Columns = {
        "time": [show_time(start * 1000) for start, _, _ in keys],
        "topic": [topic for _, _, topic in keys],
        "posts": [count.total() for count in counts],
    }
    yield own | {
        f"label_{label}" if label in own else label: [count[label] for count in counts] for label in (*labels, UNKNOWN)
    }
