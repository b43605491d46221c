"""Reading a selection's results, a moment at each request.

No thread does this. Each request carries the reading on for a limited time, and the page asks again until it is done.
So a reading stops when nobody looks at it, and Redis is only ever asked for one page of results.
"""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

import numpy as np

from moodwire.dashboard.digest import Digest
from moodwire.dashboard.scope import Scope
from moodwire.dashboard.timeline import Timeline
from moodwire.grouping import moments
from moodwire.results import Results
from moodwire.store.browsing import Reach
from moodwire.store.rollups import ALL, REPOSTS, Series, kinds_of

MOST_KEPT = 8
UNUSED_SECONDS = 60
SHORTEST_REST_SECONDS, RESTS_A_SCAN = 5, 10
"""A scan is repeated for new posts only after a rest, of ten times what it took, so that it never hogs a core."""


class Scan:
    """Counts the scope's posts as the rollups would, for every topic. A `digest` gets those of the scope's topic."""

    def __init__(self, reaches: list[Reach], scope: Scope, timeline: Timeline | None, digest: Digest | None) -> None:
        self.scope = scope
        self.timeline = timeline
        self.digest = digest
        self.series = Series(defaultdict(lambda: defaultdict(Counter)), models=defaultdict(set))
        self.progress = 0.0
        self.seconds = 0.0
        self._starts = np.array([period.since for period in timeline.periods] if timeline else [scope.span.since])
        self._steps = self._read(reaches)

    @property
    def is_done(self) -> bool:
        return self.progress == 1

    def advance(self, deadline: float) -> None:
        started = time.monotonic()
        for progress in self._steps:
            self.progress = progress
            if time.monotonic() > deadline:
                break
        self.seconds += time.monotonic() - started

    def close(self) -> None:
        if self.digest:
            self.digest.close()

    def _read(self, reaches: list[Reach]) -> Iterator[float]:
        for done, reach in enumerate(reaches):
            for page in reach.forward():
                for batch in page.batches:
                    self._add(self.scope.in_span(batch), page.reach)
                yield min((done + reach.share_up_to(page.reach.last)) / len(reaches), 0.99)
        if self.digest:
            self.digest.finish(reaches, list({topic for bucket in self.series.buckets.values() for topic in bucket}))
        yield 1

    def _add(self, in_span: Results, page: Reach) -> None:
        if len(matching := self.scope.with_words(in_span)):
            self._count(matching)
        if self.digest:
            self.digest.add(self.scope.about_topic(matching), page, len(in_span))

    def _count(self, batch: Results) -> None:
        kinds, numbers = kinds_of(batch.posts, batch.predictions)
        bars = np.maximum(self._starts.searchsorted(moments(batch.posts), "right") - 1, 0)
        cells, counts = np.unique(bars * len(kinds) + numbers, return_counts=True)
        for cell, count in zip(cells.tolist(), counts.tolist(), strict=True):
            bar, number = divmod(cell, len(kinds))
            kind, start = kinds[number], int(self._starts[bar])
            self.series.models[start].add(batch.predictions.model)
            for topic, label in ((ALL, kind.label), *kind.topics):
                self.series.buckets[start][topic][label] += count
                if kind.is_repost:
                    self.series.buckets[start][topic][REPOSTS + label] += count


@dataclass
class _Kept:
    shown: Scan
    newest: Scan
    state: object
    """What the newest scan's results were when it began."""
    rested_at: float = 0.0
    used_at: float = 0.0


class Scans:
    """The recent scans of one pipeline. Hold `lock` while using one."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._kept: dict[Hashable, _Kept] = {}

    def advance(self, key: Hashable, state: object, begin: Callable[[], Scan], deadline: float) -> Scan:
        """The scan to show. If `state` has changed, a new one is begun, and the old is shown until that is done."""
        self._drop_unused(key)
        kept = self._kept.get(key)
        if kept is None:
            scan = begin()
            kept = self._kept[key] = _Kept(scan, scan, state)
        elif kept.newest.is_done and state != kept.state and time.monotonic() >= kept.rested_at:
            kept.newest, kept.state = begin(), state
        if not kept.newest.is_done:
            try:
                kept.newest.advance(deadline)
            except BaseException:  # a reading that was cut off must not pass for a whole one
                self._kept.pop(key).newest.close()
                raise
            kept.rested_at = time.monotonic() + max(SHORTEST_REST_SECONDS, RESTS_A_SCAN * kept.newest.seconds)
        if kept.newest.is_done:
            kept.shown = kept.newest
        kept.used_at = time.monotonic()
        return kept.shown

    def _drop_unused(self, wanted: Hashable) -> None:
        latest_first = sorted(self._kept, key=lambda key: (key != wanted, -self._kept[key].used_at))
        for place, key in enumerate(latest_first):
            if place >= MOST_KEPT or time.monotonic() - self._kept[key].used_at > UNUSED_SECONDS:
                self._kept.pop(key).newest.close()
