"""Counts by time bucket, topic and label. Commits keep them, and they outlast the results."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from moodwire.grouping import moments, topic_names
from moodwire.posts import MAX_TOPICS, TIME_FIELD, Posts, is_repost
from moodwire.results import UNKNOWN, Predictions
from moodwire.store.pipeline import Partition
from moodwire.times import parse_id

EVER = 10**10
"""The width of the one bucket that holds everything."""
KEPT = {10: 400, 60: 1500, 3600: 1000, 86_400: 4000, EVER: 1}
"""By width in seconds, how many of the newest buckets are kept."""
FINEST, DAY = 10, 86_400
MOST_BUCKETS_A_BATCH = 250
"""Of a batch that is spread wider, a width counts only so many buckets before its arrival, and has a gap till then."""
ALL = ""
"""The topic under which every post is counted."""
REPOSTS = "\t"
"""Before a label: how many of that label's posts are reposts."""

Bucket = dict[str, Counter[str]]
"""Counts by topic and then by label."""


class Increments:
    """What one commit adds."""

    def __init__(self) -> None:
        self._buckets: defaultdict[tuple[int, int], Bucket] = defaultdict(lambda: defaultdict(Counter))
        self._gaps: dict[int, int] = {}

    def add(self, posts: Posts, found: Predictions) -> None:
        labels, (groups, kinds) = (*found.classes, UNKNOWN), _kinds(posts)
        cells, span = kinds * len(labels) + found.positions, len(groups) * len(labels)
        for width, counted in self._by_width(posts, cells, span):
            for cell, count in counted:
                (topics, reposted), label = groups[cell % span // len(labels)], labels[cell % len(labels)]
                bucket = self._buckets[width, cell // span * width]
                for topic in (ALL, *topics):
                    bucket[topic][label] += count
                    if reposted:
                        bucket[topic][REPOSTS + label] += count

    def plan(self) -> dict[str, Any]:
        """For `roll_up` in lua/commit.lua."""
        buckets = [(width, start, KEPT[width], counts) for (width, start), counts in self._buckets.items()]
        return {"buckets": buckets, "gaps": list(self._gaps.items()), "topics": MAX_TOPICS}

    def _by_width(self, posts: Posts, cells: NDArray[Any], span: int) -> Iterator[tuple[int, list[tuple[int, int]]]]:
        """For each width, the counts of `bucket * span + cell`."""
        entries = posts.columns["entry"]
        first, last = (parse_id(entry)[0] // 1000 for entry in (entries[0], entries[-1]))
        seconds, arrival = None, last
        if TIME_FIELD in posts.columns or first // FINEST != last // FINEST or first >= EVER:
            seconds = moments(posts).astype(np.int64)
            first, last = int(seconds.min()), int(seconds.max())
        plain = [(cell, count) for cell, count in enumerate(np.bincount(cells).tolist()) if count]
        for width in KEPT:
            if seconds is None or first // width == last // width:
                yield width, [(first // width * span + cell, count) for cell, count in plain]
                continue
            keys, counts = np.unique(seconds // width * span + cells, return_counts=True)
            if width < DAY and np.count_nonzero(np.diff(keys // span)) >= MOST_BUCKETS_A_BATCH:
                is_old = keys // span < arrival // width - MOST_BUCKETS_A_BATCH
                self._gaps[width] = max(self._gaps.get(width, 0), int(keys[is_old].max(initial=0)) // span * width)
                keys, counts = keys[~is_old], counts[~is_old]
            yield width, list(zip(keys.tolist(), counts.tolist(), strict=True))


def _kinds(posts: Posts) -> tuple[list[tuple[tuple[str, ...], bool]], Any]:
    """The different pairs of topics and being a repost, and each post's place among them."""
    groups: list[tuple[tuple[str, ...], bool]] = [((), False)]
    kinds: Any = 0
    if topics := posts.columns.get("topics"):
        places = {listed: place for place, listed in enumerate(set(topics))}
        groups = [(topic_names(listed), False) for listed in places]
        kinds = np.fromiter(map(places.__getitem__, topics), np.intp, len(topics)) if len(places) > 1 else 0
    if reposts := posts.columns.get("repost"):
        marks = {mark: len(groups) * is_repost(mark) for mark in set(reposts)}
        kinds = kinds + np.fromiter(map(marks.__getitem__, reposts), np.intp, len(reposts))
        groups += [(names, True) for names, _ in groups]
    return groups, kinds


@dataclass(frozen=True)
class Series:
    buckets: dict[int, Bucket]
    """By their start, in order."""
    complete_after: int
    """Buckets that start at or before this may lack posts, or be gone."""


def read(partitions: list[Partition], width: int, since: float = 0, until: float = EVER) -> Series:
    """The buckets that overlap the span, summed over the partitions."""
    buckets: defaultdict[int, Bucket] = defaultdict(lambda: defaultdict(Counter))
    gap = -1
    for partition in partitions:
        own_gap, *found = partition.run(
            "rollups", {"width": width, "since": int(since) // width * width, "until": int(until)}
        )
        gap = max(gap, own_gap)
        for start, packed in zip(found[::2], found[1::2], strict=True):
            for topic, counts in msgspec.msgpack.decode(packed).items():
                buckets[start][topic].update(counts)
    return Series(dict(sorted(buckets.items())), gap)


def labels_only(counts: Counter[str]) -> dict[str, int]:
    return {label: count for label, count in counts.items() if not label.startswith(REPOSTS)}


def totals(partitions: list[Partition]) -> dict[str, dict[str, int]]:
    """All posts ever, by topic and label."""
    return {topic: labels_only(counts) for topic, counts in read(partitions, EVER).buckets.get(0, {}).items()}
