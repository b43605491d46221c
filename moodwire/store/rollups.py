"""Rollups: counts of posts by time bucket, topic and label. Each commit adds to them, and they outlast the results.

Every post is counted at each of several bucket widths, so that a chart of any span reads only a few buckets.
`increments.py` counts a batch, `lua/rollups.lua` stores the counts, and this module reads them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from moodwire.posts import MAX_TOPICS
from moodwire.store.pipeline import Partition
from moodwire.store.scripts import script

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
