"""Rollups: counts of posts by time bucket, topic and label. Each commit adds to them, and they outlast the results.

Every post is counted at each of several bucket widths, so that a chart of any span reads only a few buckets.
`Increments` counts a batch, `lua/rollups.lua` stores the counts, and `read` reads them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from moodwire.grouping import moments, topic_names
from moodwire.posts import MAX_TOPICS, TIME_FIELD, Posts
from moodwire.results import UNKNOWN, Predictions
from moodwire.store.scripts import script
from moodwire.store.store import Partition
from moodwire.times import parse_id

Numbers = NDArray[np.intp]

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


Kind = tuple[str, str, bool]
"""What one count of a bucket stands for: a topic, the label toward it, and whether the posts are reposts."""


class Increments:
    """What one commit adds."""

    def __init__(self) -> None:
        self._buckets: defaultdict[tuple[int, int], list[str | int]] = defaultdict(list)
        """By width and start: kinds, each followed by its count."""
        self._topics = Counter[str]()
        self._with_topics: list[tuple[list[int], list[str], list[bool], list[tuple[str, ...]]]] = []
        self._models: set[str] = set()
        self._skipped_until: dict[int, int] = {}

    def add(self, posts: Posts, found: Predictions) -> None:
        reposts, topics = posts.reposts(), _topics_of(posts)
        self._count(posts, *_kinds(found, reposts, topics))
        self._models.add(found.model)
        if topics:
            self._with_topics.append((moments(posts).astype(np.int64).tolist(), found.labels, reposts, topics))

    def plan(self) -> dict[str, Any]:
        return {
            "buckets": [
                (width, start, KEPT[width], counts, self._models) for (width, start), counts in self._buckets.items()
            ],
            "skipped": list(self._skipped_until.items()),
            "topics": self._topics,
            "places": MAX_TOPICS,
            "with_topics": msgspec.json.encode(self._with_topics).decode(),
        }

    def _count(self, posts: Posts, kinds: list[Kind], rows: Numbers, numbers: Numbers) -> None:
        """Counts the post in each of `rows` as the kind of that number, in its bucket of each width."""
        entries = posts.columns["entry"]
        first, last = (parse_id(entry)[0] // 1000 for entry in (entries[0], entries[-1]))
        seconds, arrival = None, last
        # Usually the posts have no dates and arrived together, so their times need not be looked at one by one.
        if TIME_FIELD in posts.columns or first // FINEST != last // FINEST or first >= EVER:
            seconds = moments(posts).astype(np.int64)[rows]
            first, last = int(seconds.min()), int(seconds.max())
        totals = list(zip(kinds, np.bincount(numbers).tolist(), strict=True))
        for (topic, _, _), count in totals:
            if topic != ALL:
                self._topics[topic] += count
        together = [part for kind, count in totals for part in (*kind, count)]
        for width in KEPT:
            if seconds is None or first // width == last // width:
                self._buckets[width, first - first % width] += together
                continue
            cells, counts = np.unique(seconds // width * len(kinds) + numbers, return_counts=True)
            starts = cells // len(kinds) * width
            kept = self._within_limit(width, starts, arrival)
            columns = (column[kept].tolist() for column in (starts, cells % len(kinds), counts))
            for start, number, count in zip(*columns, strict=True):
                self._buckets[width, start] += (*kinds[number], count)

    def _within_limit(self, width: int, starts: NDArray[np.int64], arrival: int) -> NDArray[np.bool_] | slice:
        if width >= DAY or np.count_nonzero(np.diff(starts)) < MOST_BUCKETS_A_BATCH:
            return slice(None)
        is_recent = starts // width >= arrival // width - MOST_BUCKETS_A_BATCH
        self._skipped_until[width] = max(self._skipped_until.get(width, 0), int(starts[~is_recent].max(initial=0)))
        return is_recent


def _topics_of(posts: Posts) -> list[tuple[str, ...]]:
    """Each post's topics, or nothing if none has any."""
    if not any(listings := posts.columns.get("topics", ())):
        return []
    names = {listed: topic_names(listed) for listed in set(listings)}
    return list(map(names.__getitem__, listings))


def _kinds(
    found: Predictions, reposts: list[bool], topics: list[tuple[str, ...]]
) -> tuple[list[Kind], Numbers, Numbers]:
    """The kinds in a batch, and for each time that a post counts, its row and the number of its kind.

    A post counts once under ALL, and once for each of its topics, with the label toward that topic if it has one.
    """
    labels, named = (*found.classes, UNKNOWN), list(chain.from_iterable(topics))
    names = list(dict.fromkeys([ALL, *named]))
    lengths = np.fromiter(map(len, topics), np.intp, len(topics))
    rows = np.concatenate([np.arange(len(found)), np.arange(len(topics)).repeat(lengths)])
    topic_numbers = np.concatenate([np.zeros(len(found), np.intp), _places(named, names)])
    label_numbers = found.positions[rows]
    if found.toward and topics:
        own = list(chain.from_iterable(map(dict.values, filter(None, found.toward))))  # in the order of the topics
        is_judged = np.frombuffer(bytes(map(bool, found.toward)), np.bool_).repeat(lengths)
        label_numbers[len(found) :][is_judged] = _places(own, labels)
    shape = len(names), len(labels), 2
    cells = np.ravel_multi_index((topic_numbers, label_numbers, np.frombuffer(bytes(reposts), np.uint8)[rows]), shape)
    present = np.flatnonzero(np.bincount(cells))
    parts = np.transpose(np.unravel_index(present, shape)).tolist()
    kinds = [(names[topic], labels[label], is_repost == 1) for topic, label, is_repost in parts]
    return kinds, rows, present.searchsorted(cells)


def _places(values: list[str], among: Sequence[str]) -> Numbers:
    places = {value: place for place, value in enumerate(among)}
    return np.fromiter(map(places.__getitem__, values), np.intp, len(values))
