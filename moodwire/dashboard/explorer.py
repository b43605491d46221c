"""The figures, chart, topics and findings of a selection.

Counts come from the rollups, at once, wherever those can give them. A search, a span that cuts through their buckets,
and a topic that they may have counted under `(other)` are counted from the results instead.
"""

import time
from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache

from msgspec.structs import replace as replace_fields

from moodwire.dashboard.answers import Findings, Selected, Topic
from moodwire.dashboard.digest import Digest
from moodwire.dashboard.figures import Bars, figures_of, summed
from moodwire.dashboard.query import Query
from moodwire.dashboard.scans import Scan, Scans
from moodwire.dashboard.scope import Scope
from moodwire.dashboard.spans import Rollups, Spans, spans_of
from moodwire.dashboard.timeline import Timeline, timeline_of
from moodwire.errors import UsageError
from moodwire.results import UNKNOWN
from moodwire.store import labels, quotes, rollups, topics
from moodwire.store.browsing import is_trimmed, reaches
from moodwire.store.pipeline import Store
from moodwire.store.rollups import ALL, OTHER, Bucket, Series, labels_only

WORK_SECONDS = 0.3
"""How long one request reads results."""
TOPICS_WITH_LINES = 12
NAMES_LISTED = 10


@dataclass(frozen=True)
class Asked:
    """A query that has been checked against its pipeline, as of one request."""

    query: Query
    counts: Rollups
    spans: Spans
    totals: dict[str, dict[str, int]]
    tracked: dict[str, topics.Topic]

    @property
    def scope(self) -> Scope:
        return Scope(self.spans.selected, self.query.topic, self.query.words, self.query.label)

    @property
    def terms(self) -> list[str]:
        """The words that were searched for and those of the tracked topics, which make no themes."""
        return [*self.query.words, *(term for topic in self.tracked.values() for term in topic.terms)]

    @property
    def classes(self) -> list[str]:
        return sorted({label for counts in self.totals.values() for label in counts} - {UNKNOWN})


class Explorer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._scans = Scans()
        self._audited = lru_cache(maxsize=8)(self._with_audit)

    def check(self, query: Query, counts: Rollups, classes: tuple[str, ...]) -> Asked:
        """`classes` are the current model's labels, which are shown even if no post has them."""
        totals = rollups.totals(counts.partitions)
        totals[ALL] = dict.fromkeys(classes, 0) | totals.get(ALL, {})
        tracked = {topic.name: topic for topic in topics.tracked(self._store)}
        asked = Asked(query, counts, spans_of(query, counts), totals, tracked)
        # Once `(other)` has posts, a topic can exist without being listed.
        if query.topic and OTHER not in totals:
            _require_known("topic", query.topic, sorted({*totals, *asked.tracked} - {ALL}))
        if query.label:
            _require_known("label", query.label, [*asked.classes, UNKNOWN])
        return asked

    def selected(self, asked: Asked) -> Selected:
        deadline, spans = time.monotonic() + WORK_SECONDS, asked.spans
        timeline = timeline_of(spans.window, asked.counts)
        is_whole_window = spans.selected == spans.window
        exact = timeline.series if is_whole_window else asked.counts.exactly(spans.selected)
        chart_series, own_series = _usable(timeline.series, asked), _usable(exact, asked)
        with self._scans.lock:
            scans = [self._scan(asked, timeline if is_whole_window else None, exact, deadline)]
            if chart_series is None:
                if not is_whole_window:
                    scans.append(self._window_scan(asked, timeline, deadline))
                timeline, chart_series = scans[-1].timeline or timeline, scans[-1].series
            bars, counts = Bars(timeline, chart_series), summed((own_series or scans[0].series).buckets.values())
            waited_for = [scan for scan in scans if scan.series is chart_series or own_series is None]
            digest = scans[0].digest
            findings = self._audited(digest, scans[0].scope, quotes.changes(self._store)) if scans[0].is_done else None
        line_label = asked.query.label if asked.query.label in asked.classes else _leading(asked.classes)
        return Selected(
            range=spans.range,
            span=timeline.span if is_whole_window else spans.selected,
            figures=figures_of(counts[asked.query.topic], asked.classes),
            chart=bars.chart(asked.query.topic, asked.classes),
            topics=_topics(asked, counts, bars, line_label),
            line_label=line_label,
            findings=findings,
            progress=min(scan.progress for scan in scans),
            is_partial=not all(scan.is_done for scan in waited_for),
        )

    def digest(self, asked: Asked) -> tuple[Digest, float]:
        """The selection's digest, and how far it is."""
        spans = asked.spans
        timeline = timeline_of(spans.window, asked.counts) if spans.selected == spans.window else None
        with self._scans.lock:
            scan = self._scan(asked, timeline, asked.counts.exactly(spans.selected), time.monotonic() + WORK_SECONDS)
        assert scan.digest
        return scan.digest, scan.progress

    def _scan(self, asked: Asked, timeline: Timeline | None, exact: Series | None, deadline: float) -> Scan:
        scope = replace(asked.scope, label="")
        stretches = asked.counts.locate(scope.span)

        def begin() -> Scan:
            counted = sum(labels_only(summed(exact.buckets.values())[ALL]).values()) if exact else 0
            return Scan(reaches(self._store, stretches), scope, timeline, Digest(scope, counted, asked.terms))

        # A range such as 15m moves on with the clock, and is still the same selection.
        key = asked.spans.range if timeline else scope.span, scope.topic, scope.words
        return self._scans.advance(key, (scope.span, stretches, self._removals(asked)), begin, deadline)

    def _window_scan(self, asked: Asked, timeline: Timeline, deadline: float) -> Scan:
        scope, stretches = Scope(asked.spans.window, words=asked.query.words), asked.counts.locate(asked.spans.window)

        def begin() -> Scan:
            return Scan(reaches(self._store, stretches), scope, timeline, None)

        state = scope.span, stretches, self._removals(asked)
        return self._scans.advance((asked.spans.range, scope.words), state, begin, deadline)

    def _removals(self, asked: Asked) -> object:
        """Something that changes whenever results are trimmed or erased."""
        first = self._store.first
        trimmed = [one.call("HGET", one.keys.state, "results_trimmed_to") for one in asked.counts.partitions]
        return trimmed, first.call("XREVRANGE", first.keys.deletions, "+", "-", "COUNT", 1)

    def _with_audit(self, digest: Digest, scope: Scope, label_changes: int) -> Findings | None:
        """`label_changes` only tells the cache when to work this out again."""
        findings = digest.findings
        if not (findings and label_changes and digest.is_whole):
            return findings
        drawn = digest.sample.speaking_for(scope, labels.all_labels(self._store))
        audited = digest.sample.audited(drawn) if len(drawn) >= findings.labels_needed else {}
        return replace_fields(findings, random_labels=len(drawn), audited=audited)


def _require_known(kind: str, name: str, known: list[str]) -> None:
    if name not in known:
        listed = ", ".join(known[:NAMES_LISTED]) + (" and more" if len(known) > NAMES_LISTED else "")
        raise UsageError(f"This pipeline has no {kind} {name[:80]!r}. It has {listed or 'none'}.")


def _usable(series: Series | None, asked: Asked) -> Series | None:
    if series is None or asked.query.words:
        return None
    may_be_hidden = asked.query.topic and any(OTHER in bucket for bucket in series.buckets.values())
    return None if may_be_hidden and not is_trimmed(series.stretches) else series


def _leading(classes: list[str]) -> str:
    return "negative" if "negative" in classes or not classes else classes[0]


def _topics(asked: Asked, counts: Bucket, bars: Bars, line_label: str) -> list[Topic]:
    """Every topic, also one with no posts in the selection. The busiest come first."""
    names = {*counts, *asked.totals, *asked.tracked, asked.query.topic} - {ALL}
    figures = {name: figures_of(counts.get(name, Counter()), asked.classes) for name in names}
    if OTHER in figures and not figures[OTHER].posts:
        del figures[OTHER]
    ranked = sorted(figures, key=lambda name: (name == OTHER, -figures[name].posts, name))
    lined = {*ranked[:TOPICS_WITH_LINES], asked.query.topic}
    return [
        Topic(name, figures[name], bars.line(name, line_label) if name in lined else None, asked.tracked.get(name))
        for name in ranked
    ]
