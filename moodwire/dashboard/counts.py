"""Counts a selection for the page: its figures, its chart, and each topic's line.

Counts come from the rollups, at once, wherever those can give them. A search, a span that cuts through their buckets,
and a topic that they have not counted in full are counted from the cached results instead.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable

import polars as pl
from msgspec import Struct

from moodwire.analysis.figures import Slice, labelled_in, share_of
from moodwire.analysis.frame import by_topic
from moodwire.analysis.periods import period_of
from moodwire.dashboard.findings import Findings, findings_of
from moodwire.dashboard.query import Span
from moodwire.dashboard.selection import Selection
from moodwire.dashboard.timeline import Timeline, posts_in
from moodwire.results import UNKNOWN
from moodwire.store.rollups import ALL, OTHER, REPOSTS, Bucket, Series, labels_only, without_reposts

TOPICS_WITH_LINES = 6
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


class ShownTopic(Struct):
    name: str
    figures: Figures
    line: list[Point | None] | None
    """A point for each bar that has posts. Only the busiest topics and the chosen one have a line."""


class Selected(Struct):
    range: str
    span: Span
    figures: Figures
    chart: Chart
    topics: list[ShownTopic]
    line_label: str
    findings: Findings | None
    progress: float
    """How far the reading of the posts is. Until it is 1, the page asks again at once."""
    is_partial: bool
    """Whether the figures or the chart wait for that reading too."""
    has_only_dates: bool
    generation: int


class Bars:
    """A series, gathered into the bars of a timeline."""

    def __init__(self, timeline: Timeline, series: Series) -> None:
        self.timeline = timeline
        starts = [slot.since for slot in timeline.slots]
        members: list[list[int]] = [[] for _ in starts]
        for start in series.buckets:
            members[max(bisect_right(starts, start) - 1, 0)].append(start)
        self._counts = [_summed(series.buckets[start] for start in bar) for bar in members]
        self._models = [{model for start in bar for model in series.models.get(start, ())} for bar in members]

    def chart(self, topic: str, classes: list[str]) -> Chart:
        bars, earlier_models = [], set[str]()
        for slot, counts, models in zip(self.timeline.slots, self._counts, self._models, strict=True):
            new_models = ", ".join(sorted(models - earlier_models)) if earlier_models or len(models) > 1 else ""
            bars.append(Bar(slot.since, slot.until, labels_only(counts[topic]), slot.after_break, new_models or None))
            earlier_models = models or earlier_models
        labels = [*classes, UNKNOWN] if any(UNKNOWN in bar.counts for bar in bars) else classes
        step = self.timeline.step
        return Chart(step.seconds, step.words, labels, bars, self.timeline.undrawn)

    def line(self, topic: str, label: str) -> list[Point | None]:
        """Gives a label's share at each bar. The line stops at a bar with no posts, and borrows from none beyond it."""
        points: list[Point | None] = []
        run: list[tuple[int, int, int]] = []
        for slot, bucket in zip(self.timeline.slots, self._counts, strict=True):
            posts = labelled_in(labels_only(bucket[topic]))
            earlier = [] if slot.after_break else run[:MOST_BORROWED_BARS]
            run = [(slot.since, bucket[topic][label], posts), *earlier] if posts else []
            points.append(_steadied(run) if run else None)
        return points


def selected(selection: Selection) -> Selected:
    timeline, is_whole_window = selection.rollups.timeline_of(selection.window), selection.span == selection.window
    series, own = timeline.series, timeline.series if is_whole_window else selection.rollups.exactly(selection.span)
    counted = 1.0
    if series and own and not selection.query.search and not _uncounted_topics(selection, series):
        bars, counts = Bars(timeline, series), _summed(own.buckets.values())
    else:
        counted = selection.read(selection.window)
        name, state = (selection.name, selection.range, counted == 1), selection.state(selection.window)
        bars, counts = selection.memos["counts"].get(name, state, lambda: _recount(selection, timeline, own))
    progress = min(counted, *(selection.read(span) for span in (selection.span, selection.before) if span))
    findings = findings_of(selection) if progress == 1 else None
    return Selected(
        range=selection.range,
        span=bars.timeline.span if is_whole_window else selection.span,
        figures=_figures(counts.get(selection.query.topic, Counter()), selection.classes),
        chart=bars.chart(selection.query.topic, selection.classes),
        topics=_topics(selection, counts, bars),
        line_label=selection.focus,
        findings=findings,
        progress=1 if findings else min(progress, 0.99),
        is_partial=counted < 1,
        has_only_dates=selection.cache.has_only_dates,
        generation=selection.generation,
    )


def _uncounted_topics(selection: Selection, series: Series) -> set[str]:
    """Finds the topics that were added after some of these posts, and the chosen one if `(other)` may hide it."""
    late = (selection.cache.late_topics(first_ms) for first_ms, _ in series.stretches.values())
    may_be_hidden = selection.query.topic and any(OTHER in bucket for bucket in series.buckets.values())
    return set().union(*late, [selection.query.topic] if may_be_hidden else [])


def _recount(selection: Selection, timeline: Timeline, own: Series | None) -> tuple[Bars, Bucket]:
    """Counts the chart's bars and the selected span from the results."""
    series = _fullest(selection, timeline.series, selection.window, [slot.since for slot in timeline.slots])
    own = series if selection.span == selection.window else _fullest(selection, own, selection.span, [0])
    return Bars(timeline, series), _summed(own.buckets.values())


def _fullest(selection: Selection, rolled_up: Series | None, span: Span, starts: list[int]) -> Series:
    """Takes each topic's counts from whichever has more of its posts: the results, or the rollups that outlast them."""
    counted = _count(selection.posts(span, any_topic=True), starts)
    if not rolled_up or selection.query.search:
        return counted
    uncounted = _uncounted_topics(selection, rolled_up)
    fuller = {topic for topic in uncounted if posts_in(counted, topic) > posts_in(rolled_up, topic)}
    buckets = {
        start: {topic: counts for topic, counts in bucket.items() if topic not in fuller}
        for start, bucket in rolled_up.buckets.items()
    }
    for start, bucket in counted.buckets.items():
        buckets.setdefault(start, {}).update({topic: bucket[topic] for topic in fuller & bucket.keys()})
    return Series(buckets, models=rolled_up.models)


def _topics(selection: Selection, counts: Bucket, bars: Bars) -> list[ShownTopic]:
    """Lists every topic, also one with no posts in the selection. The busiest come first."""
    names = {*counts, *selection.topics, selection.query.topic} - {ALL}
    figures = {name: _figures(counts.get(name, Counter()), selection.classes) for name in names}
    if OTHER in figures and not figures[OTHER].posts:
        del figures[OTHER]
    ranked = sorted(figures, key=lambda name: (name == OTHER, -figures[name].posts, name))
    lined = {*ranked[:TOPICS_WITH_LINES], selection.query.topic}
    return [
        ShownTopic(name, figures[name], bars.line(name, selection.focus) if name in lined else None) for name in ranked
    ]


def _count(frame: pl.LazyFrame, starts: list[int]) -> Series:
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


def _summed(buckets: Iterable[Bucket]) -> Bucket:
    total: Bucket = defaultdict(Counter)
    for bucket in buckets:
        for topic, counts in bucket.items():
            total[topic].update(counts)
    return total


def _figures(counts: Counter[str], classes: list[str]) -> Figures:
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


def _steadied(latest_first: list[tuple[int, int, int]]) -> Point:
    """Sums as many bars as a point needs. Each has its start, its posts with the label, and all its labelled posts."""
    hits = posts = 0
    for start, own_hits, own_posts in latest_first:
        since, hits, posts = start, hits + own_hits, posts + own_posts
        if posts >= STEADY_POSTS:
            break
    return Point(since, posts, share_of(hits, posts))
