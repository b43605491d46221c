"""Counts a batch of results for the rollups, in the form that `lua/rollups.lua` takes."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodwire.grouping import moments, topic_labels
from moodwire.posts import MAX_TOPICS, TIME_FIELD, Posts
from moodwire.results import Predictions
from moodwire.store.rollups import DAY, EVER, KEPT
from moodwire.times import parse_id

FINEST = min(KEPT)
MOST_BUCKETS_A_BATCH = 250
"""A batch of old posts can touch thousands of short buckets, which would make its commit slow. If it touches more
than this many of a width under a day, only its recent posts are counted at that width, and the older buckets are
marked as incomplete. Charts then use a longer width."""


class Kind(NamedTuple):
    """Posts that the rollups do not tell apart."""

    label: str
    is_repost: bool
    topics: tuple[tuple[str, str], ...]
    """Each topic, with the label that the posts count as for it."""


class Increments:
    """What one commit adds."""

    def __init__(self) -> None:
        self._buckets: defaultdict[tuple[int, int], Counter[Kind]] = defaultdict(Counter)
        self._models: set[str] = set()
        self._skipped_until: dict[int, int] = {}

    def add(self, posts: Posts, found: Predictions) -> None:
        kinds, numbers = kinds_of(posts, found)
        self._models.add(found.model)
        for width, start, number, count in self._counted(posts, numbers, len(kinds)):
            self._buckets[width, start][kinds[number]] += count

    def plan(self) -> dict[str, Any]:
        topics = Counter[str]()
        for kind, count in self._buckets.get((EVER, 0), {}).items():
            for topic, _ in kind.topics:
                topics[topic] += count
        buckets = [
            (width, start, KEPT[width], _rows(counts), self._models) for (width, start), counts in self._buckets.items()
        ]
        return {
            "buckets": buckets,
            "skipped": list(self._skipped_until.items()),
            "topics": topics,
            "places": MAX_TOPICS,
        }

    def _counted(self, posts: Posts, numbers: NDArray[np.intp], kinds: int) -> Iterator[tuple[int, int, int, int]]:
        """Each width, bucket's start and kind's number that the posts have, with how many have it."""
        entries = posts.columns["entry"]
        first, last = (parse_id(entry)[0] // 1000 for entry in (entries[0], entries[-1]))
        seconds, arrival = None, last
        # Usually the posts have no dates and arrived together, so their times need not be looked at one by one.
        if TIME_FIELD in posts.columns or first // FINEST != last // FINEST or first >= EVER:
            seconds = moments(posts).astype(np.int64)
            first, last = int(seconds.min()), int(seconds.max())
        together = [(number, count) for number, count in enumerate(np.bincount(numbers).tolist()) if count]
        for width in KEPT:
            if seconds is None or first // width == last // width:
                yield from ((width, first - first % width, number, count) for number, count in together)
                continue
            cells, counts = np.unique(seconds // width * kinds + numbers, return_counts=True)
            starts = cells // kinds * width
            kept = self._within_limit(width, starts, arrival)
            columns = (column[kept].tolist() for column in (starts, cells % kinds, counts))
            yield from ((width, start, number, count) for start, number, count in zip(*columns, strict=True))

    def _within_limit(self, width: int, starts: NDArray[np.int64], arrival: int) -> NDArray[np.bool_] | slice:
        if width >= DAY or np.count_nonzero(np.diff(starts)) < MOST_BUCKETS_A_BATCH:
            return slice(None)
        is_recent = starts // width >= arrival // width - MOST_BUCKETS_A_BATCH
        self._skipped_until[width] = max(self._skipped_until.get(width, 0), int(starts[~is_recent].max(initial=0)))
        return is_recent


def _rows(counts: Counter[Kind]) -> list[tuple[str, bool, int, dict[str, str]]]:
    return [(kind.label, kind.is_repost, count, dict(kind.topics)) for kind, count in counts.items()]


def kinds_of(posts: Posts, found: Predictions) -> tuple[list[Kind], NDArray[np.intp]]:
    """The kinds of post in a batch, and for each post the number of its kind."""
    listings: list[Any] | None = posts.columns.get("topics")
    if listings and found.toward:
        listings = [(listed, *(own or {}).items()) for listed, own in zip(listings, found.toward, strict=True)]
    listing_count, listing_numbers = _numbered(listings)
    are_reposts = np.frombuffer(bytes(posts.reposts()), np.uint8)
    shape = listing_count, 2, len(found.classes) + 1
    cells = np.ravel_multi_index((listing_numbers, are_reposts, found.positions), shape)
    # Any one post of a cell shows what kind all its posts are.
    row_in_cell = np.full(cells.max() + 1, -1)
    row_in_cell[cells] = np.arange(len(cells))
    present = np.flatnonzero(row_in_cell >= 0)
    rows = row_in_cell[present].tolist()
    some, said = posts.take(rows), found.take(rows)
    kinds = map(Kind, said.labels, some.reposts(), topic_labels(some, said))
    return list(kinds), present.searchsorted(cells)


def _numbered(column: list[Any] | None) -> tuple[int, NDArray[np.intp] | int]:
    """How many different values a column has, and the number of each post's value."""
    numbers = {value: number for number, value in enumerate(set(column or [None]))}
    if not column or len(numbers) == 1:
        return 1, 0
    return len(numbers), np.fromiter(map(numbers.__getitem__, column), np.intp, len(column))
