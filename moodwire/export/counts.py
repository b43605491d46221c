"""Labels counted by time bucket."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from moodwire.export.writers import Columns
from moodwire.grouping import moments, split_by_topic
from moodwire.results import UNKNOWN, Predictions, Results
from moodwire.times import UNITS, show_time

Times = TypeVar("Times", int, NDArray[np.int64])

WIDTHS = (1, 5, 15, 60, 300, 900, 3600, 21_600, 86_400, 604_800, 2_419_200, 31_449_600)
"""In seconds. Each divides the next, so buckets can be merged."""
MOST_KEPT = 2000
MOST_CHARTED = 90
A_MONDAY = 4 * UNITS["d"]
"""The first one of Unix time, which began on a Thursday."""
STRAY_SHARE = 0.01
ALL_TOPICS = "(all)"


class Bucket(Struct):
    start: int
    labels: dict[str, int]


class Course(Struct):
    seconds: int
    buckets: list[Bucket]


def bucket_start(seconds: Times, width: int) -> Times:
    """Weeks start on Monday."""
    origin = A_MONDAY if width % UNITS["w"] == 0 else 0
    return seconds - (seconds - origin) % width


def usual_span(times: NDArray[Any], counts: NDArray[Any] | None = None, margin: float = 0) -> tuple[int, int]:
    """The first and last of these sorted times, apart from a few strays that lie far from all the others.

    `counts` says how many posts each time has. A time within `margin` of the others is never a stray.
    """
    total = len(times) if counts is None else int(counts.sum())
    suspects = max(int(total * STRAY_SHARE), 1) if total >= 10 else 0
    inner = [suspects, total - 1 - suspects]
    low, high = times[inner if counts is None else counts.cumsum().searchsorted(inner, "right")].tolist()
    reach = max(2 * (high - low), margin)
    return int(times[bisect_left(times, low - reach)]), int(times[bisect_right(times, high + reach) - 1])


class Buckets:
    def __init__(self, width: int | None = None) -> None:
        """With no `width`, buckets grow wider as they grow many."""
        self._is_fixed = width is not None
        self._width = width or WIDTHS[0]
        self.counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
        """By each bucket's start."""

    def add(self, seconds: NDArray[np.float64], found: Predictions) -> None:
        known, labels = ~np.isnan(seconds), (*found.classes, UNKNOWN)
        cells = bucket_start(seconds[known].astype(np.int64), self._width) * len(labels) + found.positions[known]
        for cell, count in zip(*(part.tolist() for part in np.unique(cells, return_counts=True)), strict=True):
            start, position = divmod(cell, len(labels))
            self.counts[start][labels[position]] += count
        while not self._is_fixed and len(self.counts) > MOST_KEPT:
            self._widen()

    def course(self) -> Course:
        """In the finest buckets that keep a chart readable. A stray date does not make them wider."""
        while self.counts and self._width < WIDTHS[-1]:
            starts = sorted(self.counts)
            first, last = usual_span(np.array(starts), np.array([self.counts[start].total() for start in starts]))
            if (last - first) // self._width < MOST_CHARTED:
                break
            self._widen()
        return Course(self._width, [Bucket(start, dict(self.counts[start])) for start in sorted(self.counts)])

    def _widen(self) -> None:
        finer, self.counts, self._width = self.counts, defaultdict(Counter), WIDTHS[WIDTHS.index(self._width) + 1]
        for start, counts in finer.items():
            self.counts[bucket_start(start, self._width)] += counts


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
