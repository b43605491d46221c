"""Answers the page's questions about a selection: its figures, its chart, its topics and what its posts show.

Counts come from the rollups, at once, wherever those can give them. A search, a span that cuts through their buckets,
and a topic that they have not counted in full are counted from the cached results instead.
"""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

import polars as pl
from msgspec import Struct

from moodwire.dashboard import findings
from moodwire.dashboard.cache import ResultCache
from moodwire.dashboard.counts import Bars, Chart, Figures, Point, count, figures_of, summed
from moodwire.dashboard.findings import Analysis, Findings
from moodwire.dashboard.query import Query, Span
from moodwire.dashboard.selection import Selection
from moodwire.dashboard.timeline import Rollups, Timeline, posts_in
from moodwire.dashboard.view import newest_classes
from moodwire.store import labels, quotes
from moodwire.store.rollups import ALL, OTHER, Bucket, Series
from moodwire.store.store import Store

TOPICS_WITH_LINES = 6
KEPT_ANSWERS = 8
RESTS, SLOW_SECONDS = 10, 0.25
"""An answer that was slow to work out is kept for ten times as long as that took, even if new posts have come."""
UNUSED_SECONDS = 1800

Answer = TypeVar("Answer")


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


@dataclass
class _Kept(Generic[Answer]):
    answer: Answer
    state: object
    rested_at: float


class Memo(Generic[Answer]):
    """Keeps the latest answers of one kind, and works out one at a time."""

    def __init__(self) -> None:
        self._kept: dict[tuple[int, Hashable], _Kept[Answer]] = {}
        self._lock = threading.Lock()

    def peek(self, selection: Selection, name: Hashable) -> Answer | None:
        kept = self._kept.get((selection.generation, name))
        return kept.answer if kept else None

    def get(self, selection: Selection, name: Hashable, state: object, work_out: Callable[[], Answer]) -> Answer:
        """Returns the kept answer, unless it was for another `state` and has rested."""
        with self._lock:
            kept, started = self._kept.get(key := (selection.generation, name)), time.monotonic()
            if not kept or (kept.state != state and started >= kept.rested_at):
                answer, took = work_out(), time.monotonic() - started
                kept = _Kept(answer, state, time.monotonic() + RESTS * took * (took > SLOW_SECONDS))
            others = [item for item in self._kept.items() if item[0] != key]
            self._kept = dict([*others, (key, kept)][-KEPT_ANSWERS:])
            return kept.answer

    def keep_only(self, generation: int) -> None:
        self._kept = {key: kept for key, kept in self._kept.items() if key[0] == generation}


class Explorer:
    def __init__(self, store: Store) -> None:
        self.cache = ResultCache(store)
        self._store = store
        self._counts, self._analyses = Memo[tuple[Timeline, Series, Bucket]](), Memo[Analysis]()
        self._audits = Memo[Findings]()
        self.pages = Memo[tuple[pl.Series, int, int, bool]]()
        """For the list of posts."""
        self._used_at = math.inf

    def tidy(self) -> None:
        """Forgets the posts that have been erased, and everything once the page has not asked for a while."""
        try:
            if time.monotonic() - self._used_at > UNUSED_SECONDS:
                self.cache.clear()
            else:
                self.cache.refresh()
        finally:
            for memo in (self._counts, self._analyses, self._audits, self.pages):
                memo.keep_only(self.cache.generation)

    def select(self, query: Query) -> Selection:
        self._used_at, partitions = time.monotonic(), self._store.reachable()
        self.cache.refresh()
        return Selection(query, Rollups(partitions, time.time()), self.cache, newest_classes(partitions))

    def selected(self, selection: Selection, is_quick: bool = False) -> Selected:
        """With `is_quick`, findings are given only if they are at hand."""
        timeline, is_whole_window = selection.rollups.timeline_of(selection.window), selection.span == selection.window
        series, own = timeline.series, timeline.series if is_whole_window else selection.rollups.exactly(selection.span)
        counted = 1.0
        if series and own and not selection.query.search and not _uncounted_topics(selection, series):
            counts = summed(own.buckets.values())
        else:
            counted, rolled_up = selection.read(selection.window), timeline
            name, state = (selection.name, selection.range, counted == 1), selection.state(selection.window)
            timeline, series, counts = self._counts.get(
                selection, name, state, lambda: _recount(selection, rolled_up, own)
            )
        progress = min(counted, *(selection.read(span) for span in (selection.span, selection.before) if span))
        found = self._findings(selection, is_quick) if progress == 1 else None
        bars, topic = Bars(timeline, series), selection.query.topic
        return Selected(
            range=selection.range,
            span=timeline.span if is_whole_window else selection.span,
            figures=figures_of(counts.get(topic, Counter()), selection.classes),
            chart=bars.chart(topic, selection.classes),
            topics=_topics(selection, counts, bars),
            line_label=selection.focus,
            findings=found,
            progress=1 if found else min(progress, 0.99),
            is_partial=counted < 1,
            has_only_dates=self.cache.has_only_dates,
            generation=selection.generation,
        )

    def analysis(self, selection: Selection) -> Analysis:
        """While one of the themes is chosen, they are not fitted again."""
        name = selection.name, findings.themed_labels(selection)
        held = self._analyses.peek(selection, name) if selection.query.theme else None
        return held or self._analyses.get(selection, name, selection.state(), lambda: findings.analyse(selection))

    def _findings(self, selection: Selection, is_quick: bool) -> Findings | None:
        name = selection.name, findings.themed_labels(selection), quotes.changes(self._store)
        if is_quick:
            return self._audits.peek(selection, name)
        found = self.analysis(selection).findings
        return self._audits.get(
            selection, name, found, lambda: findings.audited(selection, found, labels.all_labels(self._store))
        )


def _uncounted_topics(selection: Selection, series: Series) -> set[str]:
    """Finds the topics that were added after some of these posts, and the chosen one if `(other)` may hide it."""
    late = (selection.cache.late_topics(first_ms) for first_ms, _ in series.stretches.values())
    may_be_hidden = selection.query.topic and any(OTHER in bucket for bucket in series.buckets.values())
    return set().union(*late, [selection.query.topic] if may_be_hidden else [])


def _recount(selection: Selection, timeline: Timeline, own: Series | None) -> tuple[Timeline, Series, Bucket]:
    """Counts the chart's bars and the selected span from the results."""
    series = _fullest(selection, timeline.series, selection.window, [slot.since for slot in timeline.slots])
    own = series if selection.span == selection.window else _fullest(selection, own, selection.span, [0])
    return timeline, series, summed(own.buckets.values())


def _fullest(selection: Selection, rolled_up: Series | None, span: Span, starts: list[int]) -> Series:
    """Takes each topic's counts from whichever has more of its posts: the results, or the rollups that outlast them."""
    counted = count(selection.posts(span, any_topic=True), starts)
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
    figures = {name: figures_of(counts.get(name, Counter()), selection.classes) for name in names}
    if OTHER in figures and not figures[OTHER].posts:
        del figures[OTHER]
    ranked = sorted(figures, key=lambda name: (name == OTHER, -figures[name].posts, name))
    lined = {*ranked[:TOPICS_WITH_LINES], selection.query.topic}
    return [
        ShownTopic(name, figures[name], bars.line(name, selection.focus) if name in lined else None) for name in ranked
    ]
