"""Turns a query into the spans that are counted, and finds what the rollups know of a span.

The page names each span as it comes from here, so a figure is always that of the span beside it.
"""

from dataclasses import dataclass

from moodwire.dashboard.query import EVERYTHING, RANGES, Query, Span
from moodwire.dashboard.steps import Step, step_for
from moodwire.grouping import CLOCK_SLACK_SECONDS
from moodwire.store import rollups
from moodwire.store.browsing import is_trimmed
from moodwire.store.pipeline import Partition
from moodwire.store.rollups import ALL, DAY, EVER, WHOLE_STREAM, Series, Stretch, labels_only

LIVE_RANGE = "15m"
LIVE_MINUTES = 3
"""A pipeline counts as live if so many different minutes of that range have posts."""
CONTEXT_SECONDS = 900
"""The least that a chart shows before and after a selected span."""
MOST_LOCATING_BUCKETS = 100


@dataclass(frozen=True)
class Spans:
    range: str
    """The name under which the page can ask for this window again."""
    window: Span
    """What the chart shows."""
    selected: Span


class Rollups:
    """The rollups of the partitions that answer, as of one request."""

    def __init__(self, partitions: list[Partition], now: float) -> None:
        self.partitions = partitions
        self.now = now
        self._incomplete_until = rollups.incomplete_until(partitions)

    def complete_widths(self, since: int) -> list[int]:
        """The widths that have counted every post from this time on, finest first. Days are the last resort."""
        finer = [width for width, until in self._incomplete_until.items() if until < since - since % width]
        return [*(width for width in finer if width < DAY), DAY]

    def read(self, span: Span, width: int) -> Series:
        return rollups.read(self.partitions, width, span.since, span.until - 1 if span.until else EVER)

    def exact_width(self, span: Span, step: Step | None = None) -> int | None:
        """The longest width whose buckets make up exactly this span, and each of its bars."""
        ends = [span.since]
        if span.until and span.until <= self.now + CLOCK_SLACK_SECONDS:
            ends.append(span.until)
        widths = (width for width in self.complete_widths(span.since) if step is None or step.fits(width))
        return max((width for width in widths if all(end % width == 0 for end in ends)), default=None)

    def exactly(self, span: Span) -> Series | None:
        width = self.exact_width(span)
        return self.read(span, width) if width else None

    def locate(self, span: Span) -> dict[Partition, Stretch]:
        """Where in the results streams a span's posts lie."""
        if span.since <= self._incomplete_until[DAY]:
            return dict.fromkeys(self.partitions, WHOLE_STREAM)
        if span == Span():
            return rollups.read(self.partitions, EVER).stretches
        length = span.end(self.now) - span.since
        few = (width for width in self.complete_widths(span.since) if length / width <= MOST_LOCATING_BUCKETS)
        return self.read(span, next(few, DAY)).stretches

    def countable(self, span: Span) -> Span:
        """The span itself if rollups or retained results can count it, or else the nearest that rollups can."""
        if self.exact_width(span) or not is_trimmed(self.locate(span)):
            return span
        return span.widened_to(self.complete_widths(span.since)[0])


def spans_of(query: Query, counts: Rollups) -> Spans:
    selected = query.selected and counts.countable(query.selected)
    wanted = query.range
    if not wanted and not selected:
        wanted = LIVE_RANGE if _is_live(counts) else EVERYTHING
    window = _window(wanted, counts.now)
    if selected and not (window and window.covers(selected)):
        wanted = window = _around(selected, counts.now)
    window = counts.countable(window or Span())
    return Spans(wanted.name if isinstance(wanted, Span) else wanted, window, selected or window)


def _window(wanted: str | Span, now: float) -> Span | None:
    if isinstance(wanted, Span):
        return wanted
    if seconds := RANGES.get(wanted):
        return Span(step_for(seconds).end_of(int(now) - seconds))
    return Span() if wanted == EVERYTHING else None


def _is_live(counts: Rollups) -> bool:
    """One stray recent post does not make an old file's pipeline live."""
    minutes = rollups.read(counts.partitions, 60, counts.now - RANGES[LIVE_RANGE] + 60).buckets
    recent = sum(sum(labels_only(bucket[ALL]).values()) for bucket in minutes.values())
    return len(minutes) >= LIVE_MINUTES or recent >= sum(rollups.totals(counts.partitions).get(ALL, {}).values())


def _around(selected: Span, now: float) -> Span:
    margin = max(2 * (selected.end(now) - selected.since), CONTEXT_SECONDS)
    since, until = max(selected.since - margin, 0), selected.end(now) + margin
    step = step_for(min(until, max(now, selected.end(now))) - since)
    return Span(max(step.start(since), 0), step.end_of(until) if until < now else None)
