"""From counts to what the page draws: shares, bars and each topic's line."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable

import polars as pl
from msgspec import Struct

from moodwire.analysis.figures import Slice
from moodwire.analysis.frame import by_topic
from moodwire.analysis.periods import period_of
from moodwire.dashboard.timeline import Slot, Timeline
from moodwire.results import UNKNOWN
from moodwire.store.rollups import ALL, REPOSTS, Bucket, Series, labels_only, without_reposts

STEADY_POSTS, MOST_BORROWED_BARS = 60, 8
"""A line's point with fewer posts also counts those of the bars just before it, or the line would show only noise."""


class LabelCount(Struct):
    label: str
    count: int
    share: float | None
    """None if no post got a label."""
    without_reposts: float | None
    """None if there are no reposts, or nothing else."""


class Figures(Struct):
    posts: int
    unknown: int
    reposts: int
    shares: list[LabelCount]


class Bar(Struct):
    since: int
    until: int
    counts: dict[str, int]
    after_break: bool
    new_model: str | None


class Chart(Struct):
    step: int
    step_name: str
    labels: list[str]
    bars: list[Bar]
    undrawn: int


class Point(Struct):
    """A share of the posts from `since` to the end of the point's bar."""

    since: int
    posts: int
    share: float


def count(frame: pl.LazyFrame, starts: list[int]) -> Series:
    """Counts a frame's posts as the rollups do, in buckets with these starts."""
    series = Series(defaultdict(lambda: defaultdict(Counter)), models=defaultdict(set))
    posts, kind = frame.with_columns(start=period_of(starts)), ("start", "label", "repost", "model")
    whole = posts.group_by(kind).len().with_columns(topic=pl.lit(ALL))
    topics = by_topic(posts.select(*kind, "topics")).group_by(*kind, "topic").len()
    for cells in (whole, topics):
        for start, label, is_repost, model, topic, size in cells.select(*kind, "topic", "len").collect().iter_rows():
            series.models[start].add(model)
            series.buckets[start][topic].update({label: size, REPOSTS + label: size * is_repost})
    return series


def summed(buckets: Iterable[Bucket]) -> Bucket:
    total: Bucket = defaultdict(Counter)
    for bucket in buckets:
        for topic, counts in bucket.items():
            total[topic].update(counts)
    return total


def figures_of(counts: Counter[str], classes: list[str]) -> Figures:
    whole, own = Slice.of_counts(labels_only(counts), classes), Slice.of_counts(without_reposts(counts), classes)
    reposts = whole.posts - own.posts
    shares = [
        LabelCount(
            label,
            whole.labels[label].count,
            whole.labels[label].share if whole.labelled else None,
            own.labels[label].share if reposts and own.labelled else None,
        )
        for label in classes
    ]
    return Figures(whole.posts, whole.unknown, reposts, shares)


class Bars:
    """A series, gathered into the bars of a timeline."""

    def __init__(self, timeline: Timeline, series: Series) -> None:
        self._timeline = timeline
        starts = [slot.since for slot in timeline.slots]
        members: list[list[int]] = [[] for _ in starts]
        for start in series.buckets:
            members[max(bisect_right(starts, start) - 1, 0)].append(start)
        self._counts = [summed(series.buckets[start] for start in bar) for bar in members]
        self._models = [{model for start in bar for model in series.models.get(start, ())} for bar in members]

    def chart(self, topic: str, classes: list[str]) -> Chart:
        bars, earlier_models = [], set[str]()
        for slot, counts, models in zip(self._timeline.slots, self._counts, self._models, strict=True):
            new_models = ", ".join(sorted(models - earlier_models)) if earlier_models or len(models) > 1 else ""
            bars.append(Bar(slot.since, slot.until, labels_only(counts[topic]), slot.after_break, new_models or None))
            earlier_models = models or earlier_models
        labels = [*classes, UNKNOWN] if any(UNKNOWN in bar.counts for bar in bars) else classes
        step = self._timeline.step
        return Chart(step.seconds, step.words, labels, bars, self._timeline.undrawn)

    def line(self, topic: str, label: str) -> list[Point | None]:
        """Gives a label's share at each bar. The line stops at a bar with no posts, and borrows from none beyond it."""
        points: list[Point | None] = []
        run: list[tuple[Slot, int, int]] = []
        for slot, bucket in zip(self._timeline.slots, self._counts, strict=True):
            labelled = Slice.of_counts(labels_only(bucket[topic])).labelled
            if slot.after_break or not labelled:
                run = []
            if labelled:
                run = [*run[-MOST_BORROWED_BARS:], (slot, bucket[topic][label], labelled)]
            points.append(_steadied(run) if run else None)
        return points


def _steadied(run: list[tuple[Slot, int, int]]) -> Point:
    hits = posts = 0
    for slot, own_hits, own_posts in reversed(run):
        since, hits, posts = slot.since, hits + own_hits, posts + own_posts
        if posts >= STEADY_POSTS:
            break
    return Point(since, posts, hits / posts)
