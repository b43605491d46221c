"""Rollups: counts of posts by time bucket, topic and label. Each commit adds to them, and they outlast the results.

Every post is counted at each of several bucket widths, so that a chart of any span reads only a few buckets.
`Increments` counts a batch, `lua/rollups.lua` stores the counts, and `read` reads them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from moodwire.grouping import moments, topic_labels
from moodwire.posts import MAX_TOPICS, TIME_FIELD, Posts
from moodwire.results import Predictions
from moodwire.store.pipeline import Partition
from moodwire.store.scripts import script
from moodwire.times import parse_id

DAY = 86_400
EVER = 10**10
"""The width of the one bucket that holds the totals of all time."""
KEPT = {10: 400, 60: 1500, 3600: 1000, DAY: 50_000, EVER: 1}
"""For each width in seconds, how many of the newest buckets are kept. No day that a post can have is ever dropped."""
ALL = ""
"""The topic under which every post is counted."""
OTHER = "(other)"
"""Counts each post that has a topic with no place of its own, once."""
REPOSTS = "\t"
"""A label with this prefix counts how many of that label's posts are reposts."""
NOTES = "\n"
"""A stored bucket has its notes under this name, which no topic can have."""
BUCKETS_A_CALL = 250

Bucket = dict[str, Counter[str]]
"""Counts by topic and then by label."""
Stretch = tuple[int, int]
"""A part of a results stream: the milliseconds of its first id and of its last."""
WHOLE_STREAM = (0, 2**63)


@dataclass
class Series:
    """The buckets of one width."""

    buckets: dict[int, Bucket] = field(default_factory=dict)
    """By their start, in order."""
    complete_after: int = -1
    """Buckets that start at or before this time may lack posts, or have been dropped."""
    models: dict[int, set[str]] = field(default_factory=dict)
    """The models that labelled each bucket's posts."""
    stretches: dict[Partition, Stretch] = field(default_factory=dict)
    """Where the results of these buckets lie, in each partition that has any."""


class _Activity(msgspec.Struct):
    posts: dict[str, float]
    """Each topic's posts, with older ones counting for less."""
    busiest: dict[str, bool]


def read(partitions: Sequence[Partition], width: int, since: float = 0, until: float = EVER) -> Series:
    """The buckets that overlap the span, both ends included, summed over the partitions."""
    series = Series()
    buckets: defaultdict[int, Bucket] = defaultdict(lambda: defaultdict(Counter))
    for partition in partitions:
        for incomplete_until, page in _pages(partition, width, int(since) // width * width, int(until)):
            series.complete_after = max(series.complete_after, incomplete_until)
            for start, packed in page:
                stored = msgspec.msgpack.decode(packed)
                notes = stored.pop(NOTES, None)  # release 0.1.0 kept none
                first, last = (notes["first"], notes["last"]) if notes else WHOLE_STREAM
                earliest, latest = series.stretches.get(partition, (first, last))
                series.stretches[partition] = min(first, earliest), max(last, latest)
                series.models.setdefault(start, set()).update(notes["models"] if notes else ())
                for topic, counts in stored.items():
                    buckets[start][topic].update(counts)
    series.buckets = dict(sorted(buckets.items()))
    return series


@script("rollups.lua", effect="reads")
def read_buckets(
    partition: Partition, /, *, width: int, first: int, last: int, count: int
) -> tuple[int, list[tuple[int, bytes]]]:
    """The time up to which buckets of this width may be incomplete, and each bucket's start and content."""


def _pages(partition: Partition, width: int, since: int, until: int) -> Iterator[tuple[int, list[tuple[int, bytes]]]]:
    """A few buckets at a time, so that a long span never holds Redis up."""
    while True:
        incomplete_until, page = read_buckets(partition, width=width, first=since, last=until, count=BUCKETS_A_CALL)
        yield incomplete_until, page
        if len(page) < BUCKETS_A_CALL:
            return
        since = page[-1][0] + 1


def incomplete_until(partitions: Sequence[Partition]) -> dict[int, int]:
    """For each width, the time up to which its buckets may lack posts or have been dropped. It is -1 if none do."""
    times = dict.fromkeys(KEPT, -1)
    for partition in partitions:
        stored = partition.call("HMGET", partition.keys.rollups, *(f"gap:{width}" for width in KEPT))
        times = {width: max(times[width], int(own or -1)) for width, own in zip(KEPT, stored, strict=True)}
    return times


class Counted(NamedTuple):
    """How one result was counted."""

    key: str
    result_ms: int
    """The time of its entry in the results."""
    seconds: int
    label: str
    is_repost: bool
    topics: dict[str, str]


@script("rollups.lua", confirm=True)
def uncount(partition: Partition, /, *, results: Sequence[Counted], widths: list[int]) -> None: ...


def subtract(partition: Partition, results: Sequence[Counted]) -> None:
    """Takes erased results out of the counts. Each is taken out once, however often it is given."""
    for start in range(0, len(results), BUCKETS_A_CALL):
        uncount(partition, results=results[start : start + BUCKETS_A_CALL], widths=list(KEPT))


def labels_only(counts: Counter[str]) -> dict[str, int]:
    return {label: count for label, count in counts.items() if not label.startswith(REPOSTS)}


def without_reposts(counts: Counter[str]) -> dict[str, int]:
    return {label: count - counts[REPOSTS + label] for label, count in labels_only(counts).items()}


def totals(partitions: Sequence[Partition]) -> dict[str, dict[str, int]]:
    """All posts ever, by topic and label. A topic that has lost its place keeps the counts that it had."""
    return {topic: labels_only(counts) for topic, counts in read(partitions, EVER).buckets.get(0, {}).items()}


def busiest_totals(partitions: Sequence[Partition]) -> dict[str, dict[str, int]]:
    """The same, for all posts, `(other)` and the topics that have been busiest lately."""
    placed = Counter[str]()
    for partition in partitions:
        if stored := partition.call("HGET", partition.keys.rollups, "activity"):
            activity = msgspec.msgpack.decode(stored, type=_Activity)
            placed.update({topic: activity.posts[topic] for topic in activity.busiest})
    counts = totals(partitions)
    ranked = sorted(counts.keys() - {ALL, OTHER}, key=lambda topic: (topic not in placed, -placed[topic], topic))
    return {topic: counts[topic] for topic in (ALL, *ranked[:MAX_TOPICS], OTHER) if topic in counts}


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
