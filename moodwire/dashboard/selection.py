"""A query that has been checked against its pipeline, and the posts that it selects."""

import time
from collections.abc import Hashable
from functools import lru_cache

import polars as pl

from moodwire.analysis.filter import Filter
from moodwire.dashboard import cache
from moodwire.dashboard.query import Query, Span
from moodwire.dashboard.timeline import Rollups
from moodwire.dashboard.view import View, newest_classes
from moodwire.errors import UsageError
from moodwire.results import UNKNOWN
from moodwire.store.rollups import ALL, OTHER
from moodwire.store.topics import naming_terms

READING_SECONDS = 0.4
"""How long one request reads results into the cache. The page asks again until all are there."""
NAMES_LISTED = 10


class Selection:
    """Lasts for one request."""

    def __init__(self, view: View, query: Query) -> None:
        self.view, self.query, self.cache = view, query, view.cache
        self.cache.used_at = time.monotonic()
        self.cache.refresh()
        self.generation, self.memos = self.cache.generation, self.cache.memos
        self.rollups = Rollups(view.store.reachable(), time.time())
        self.range, self.window, self.span = self.rollups.spans_of(query)
        counted = (label for counts in self.rollups.totals.values() for label in counts)
        self.classes = sorted({*counted, *newest_classes(self.rollups.partitions)} - {UNKNOWN})
        """The current model's labels are shown even if no post has them."""
        self.topics = {*self.rollups.totals, *(topic.name for topic in self.cache.topics)} - {ALL}
        self._deadline = time.monotonic() + READING_SECONDS
        self.locate = lru_cache(self.rollups.locate)
        if query.topic and OTHER not in self.topics:  # once that has posts, a topic can exist without being listed
            _require_known("topic", query.topic, sorted(self.topics))
        if query.label:
            _require_known("label", query.label, [*self.classes, UNKNOWN])

    @property
    def name(self) -> Hashable:
        """Stays the same while a range such as 15m moves on with the clock."""
        return self.range if self.span == self.window else self.span, self.query.topic, self.query.search

    @property
    def focus(self) -> str:
        """The label that topics are compared by."""
        return next((one for one in (self.query.label, "negative", *self.classes) if one in self.classes), "negative")

    @property
    def names(self) -> list[str]:
        """The topics' names and terms, and the words that were searched for. They make no themes."""
        themes = {topic.name for topic in self.cache.topics if topic.is_theme} - {self.query.topic}
        terms = naming_terms(self.cache.store)
        return [*sorted(self.topics - themes - {OTHER}), *terms, *Filter(search=self.query.search).words]

    @property
    def before(self) -> Span | None:
        """The span of the same length that ends where this one starts."""
        length = min(self.span.end(self.rollups.now), int(self.rollups.now) + 1) - self.span.since
        return Span(self.span.since - length, self.span.since) if 0 < length <= self.span.since else None

    def read(self, span: Span) -> float:
        """Reads more of a span into the cache, and returns the share of it that is there."""
        return self.cache.read(self.locate(span), self._deadline)

    def read_all(self) -> None:
        while self.cache.read(self.locate(self.span), time.monotonic() + READING_SECONDS) < 1:
            pass

    def segments(self, span: Span | None = None) -> list[cache.Segment]:
        return self.cache.segments(self.locate(span or self.span))

    def state(self, span: Span | None = None) -> object:
        """Gives something that changes when a span moves, or when its cached results do."""
        return span or self.span, [segment.ids for segment in self.segments(span)]

    def posts(self, span: Span | None = None, *, any_topic: bool = False, share: float = 1) -> pl.LazyFrame:
        """Gives the posts of every label, in the selected span or another. With a topic, labels are toward it."""
        rows = cache.frame(self.segments(span), "" if any_topic else self.query.topic, self.query.search, share)
        return rows.filter(during(span or self.span))


def during(span: Span) -> pl.Expr:
    return Filter(since=span.since, until=span.until).expr()


def _require_known(kind: str, name: str, known: list[str]) -> None:
    if name not in known:
        listed = ", ".join(known[:NAMES_LISTED]) + (" and more" if len(known) > NAMES_LISTED else "")
        raise UsageError(f"This pipeline has no {kind} {name[:80]!r}. It has {listed or 'none'}.")
