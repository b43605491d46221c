"""Turns a query into spans of time and a chart's bars, and reads what the rollups know of them.

The page names each span as it comes from here, so a figure is always that of the span beside it. Days, weeks, months
and years are those of UTC.
"""

from dataclasses import dataclass
from datetime import UTC
from itertools import pairwise
from typing import NamedTuple

from moodwire.analysis.periods import DAY, HOUR, MONTH, WEEK, Period, are_only_dates
from moodwire.dashboard.query import EVERYTHING, RANGES, Query, Span
from moodwire.grouping import CLOCK_SLACK_SECONDS
from moodwire.store import rollups
from moodwire.store.log import Log
from moodwire.store.rollups import ALL, EVER, WHOLE_STREAM, Series, Stretch, labels_only
from moodwire.store.store import Partition

MOST_BARS = 100
STEPS = (10, 30, 60, 120, 300, 900, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, WEEK, MONTH, 3 * MONTH, 12 * MONTH)
LIVE_RANGE, LIVE_MINUTES = "15m", 3
"""A pipeline counts as live if so many different minutes of that range have posts."""
CONTEXT_SECONDS = 900
"""The least that a chart shows before and after a selected span."""
MOST_BREAKS, BREAK_SHARE = 4, 1 / 3
"""A time with no posts is left out of the chart if it would take this much of its width."""
SHORTEST_BREAK_SECONDS, SHORTEST_BREAK_BUCKETS = 900, 12
FEWEST_BUCKETS = MOST_BARS // 4
"""With fewer than these to draw, a finer width is worth reading."""

Stretches = dict[Partition, Stretch]


class Slot(NamedTuple):
    """The time that one bar covers."""

    since: int
    until: int
    after_break: bool = False


@dataclass(frozen=True)
class Timeline:
    span: Span
    step: Period
    slots: list[Slot]
    series: Series | None
    """None if the rollups are too coarse for these bars, which must then be counted from the results."""
    undrawn: int = 0
    """Posts whose day release 0.1.0 dropped from its rollups."""


class Rollups:
    """The rollups of the partitions that answer, as of one request."""

    def __init__(self, partitions: list[Partition], now: float) -> None:
        self.partitions = partitions
        self.now = now
        self.totals = rollups.totals(partitions)
        self._incomplete_until = rollups.incomplete_until(partitions)

    def spans_of(self, query: Query) -> tuple[str, Span, Span]:
        """Returns a name by which the page can ask for the same chart again, the chart's span, and the selected one."""
        selected = query.selected and self._countable(query.selected)
        wanted = query.range
        if not wanted and not selected:
            wanted = LIVE_RANGE if self._is_live() else EVERYTHING
        window = _window(wanted, self.now)
        if selected and not (window and window.covers(selected)):
            wanted = window = _around(selected, self.now)
        window = self._countable(window or Span())
        return wanted.name if isinstance(wanted, Span) else wanted, window, selected or window

    def timeline_of(self, window: Span) -> Timeline:
        if window == Span():
            return self._whole_timeline()
        length = window.end(self.now) - window.since
        step = step_for(length)
        if not self._exact_width(window, step) and is_trimmed(self.locate(window)):
            step = step_for(length, self._complete_widths(window.since)[0])
        end = window.until or step.end(window.end(self.now) - 1)
        return Timeline(window, step, _slots(step, window.since, end), self.exactly(window, step))

    def exactly(self, span: Span, step: Period | None = None) -> Series | None:
        """Reads the buckets that make up exactly this span, and each of its bars, if there are such buckets."""
        width = self._exact_width(span, step)
        return self._read(span, width) if width else None

    def locate(self, span: Span) -> Stretches:
        """Finds where in the results streams a span's posts lie."""
        if span.since <= self._incomplete_until[DAY]:
            return dict.fromkeys(self.partitions, WHOLE_STREAM)
        if span == Span():
            return rollups.read(self.partitions, EVER).stretches
        length = span.end(self.now) - span.since
        few = (width for width in self._complete_widths(span.since) if length / width <= MOST_BARS)
        return self._read(span, next(few, DAY)).stretches

    def _read(self, span: Span, width: int) -> Series:
        return rollups.read(self.partitions, width, span.since, span.until - 1 if span.until else EVER)

    def _complete_widths(self, since: int) -> list[int]:
        """Lists the widths that have counted every post from this time on, finest first. Days are the last resort."""
        finer = [width for width, until in self._incomplete_until.items() if until < since - since % width]
        return [*(width for width in finer if width < DAY), DAY]

    def _exact_width(self, span: Span, step: Period | None = None) -> int | None:
        has_ended = span.until and span.until <= self.now + CLOCK_SLACK_SECONDS
        ends = [span.since, span.until] if span.until and has_ended else [span.since]
        widths = (width for width in self._complete_widths(span.since) if step is None or _fits(step.seconds, width))
        return max((width for width in widths if all(end % width == 0 for end in ends)), default=None)

    def _countable(self, span: Span) -> Span:
        """Keeps a span if rollups or retained results can count it, or else gives the nearest that rollups can."""
        if self._exact_width(span) or not is_trimmed(self.locate(span)):
            return span
        return span.widened_to(self._complete_widths(span.since)[0])

    def _is_live(self) -> bool:
        """Tells whether posts are flowing. One stray recent post does not make an old file's pipeline live."""
        minutes = rollups.read(self.partitions, 60, self.now - RANGES[LIVE_RANGE] + 60)
        return len(minutes.buckets) >= LIVE_MINUTES or posts_in(minutes) >= sum(self.totals.get(ALL, {}).values())

    def _whole_timeline(self) -> Timeline:
        """Goes from the first post to the last, with breaks, so that a few stray dates do not squash all the rest."""
        width, series = DAY, self._read(Span(), DAY)
        runs = _runs(list(series.buckets) or [int(self.now) // DAY * DAY], width)
        while _length(runs) / width <= FEWEST_BUCKETS and series.buckets:
            finer = max((one for one in self._complete_widths(runs[0].since) if one < width), default=None)
            if finer is None or not (finer_series := self._read(Span(), finer)).buckets:
                break
            if len(finer_series.buckets) > 1 and are_only_dates(list(finer_series.buckets), UTC):
                break
            width, series, runs = finer, finer_series, _runs(list(finer_series.buckets), finer)
        step, slots = step_for(_length(runs), width), list[Slot]()
        for run in runs:
            start = max(step.start(run.since), slots[-1].until if slots else 0)
            for slot in _slots(step, start, step.end(run.until - 1)):
                slots.append(slot._replace(after_break=bool(slots) and slot.since > slots[-1].until))
        span = Span(slots[0].since, slots[-1].until if slots[-1].until < self.now else None)
        return Timeline(span, step, slots, series, max(sum(self.totals.get(ALL, {}).values()) - posts_in(series), 0))


def posts_in(series: Series, topic: str = ALL) -> int:
    return sum(sum(labels_only(bucket[topic]).values()) for bucket in series.buckets.values() if topic in bucket)


def is_trimmed(stretches: Stretches) -> bool:
    """Tells whether retention has dropped any part of these stretches."""
    cuts = ((Log(partition, "results").trimmed_to(), first_ms) for partition, (first_ms, _) in stretches.items())
    return any(cut and cut[0] >= first_ms for cut, first_ms in cuts)


def step_for(seconds: float, width: int = 1) -> Period:
    """Chooses the shortest bar that keeps a chart of this length readable, and that fits buckets of this width."""
    return Period(next((step for step in STEPS if _fits(step, width) and seconds / step <= MOST_BARS), STEPS[-1]))


def _fits(step: int, width: int) -> bool:
    return (DAY if step >= MONTH else step) % width == 0


def _slots(step: Period, since: int, until: int) -> list[Slot]:
    """Divides a span into bars. The first and the last are cut to the span."""
    edges = [since]
    while edges[-1] < until:
        edges.append(min(step.end(edges[-1]), until))
    return [Slot(*ends) for ends in pairwise(edges)]


def _window(wanted: str | Span, now: float) -> Span | None:
    if isinstance(wanted, Span):
        return wanted
    if seconds := RANGES.get(wanted):
        return Span(step_for(seconds).end(int(now) - seconds))
    return Span() if wanted == EVERYTHING else None


def _around(selected: Span, now: float) -> Span:
    margin = max(2 * (selected.end(now) - selected.since), CONTEXT_SECONDS)
    since, until = max(selected.since - margin, 0), selected.end(now) + margin
    step = step_for(min(until, max(now, selected.end(now))) - since)
    return Span(max(step.start(since), 0), step.end(until) if until < now else None)


def _runs(starts: list[int], width: int) -> list[Slot]:
    """Finds the parts of the time that are drawn, given the starts of the buckets that have posts."""
    gaps = sorted((Slot(one + width, other) for one, other in pairwise(starts)), key=lambda gap: gap.since - gap.until)
    drawn, edges = starts[-1] + width - starts[0], [starts[0], starts[-1] + width]
    for gap in gaps[:MOST_BREAKS]:
        if _length([gap]) < max(BREAK_SHARE * drawn, SHORTEST_BREAK_SECONDS, SHORTEST_BREAK_BUCKETS * width):
            break
        drawn -= _length([gap])
        edges += [gap.since, gap.until]
    edges.sort()
    return [Slot(since, until) for since, until in zip(edges[::2], edges[1::2], strict=True)]


def _length(runs: list[Slot]) -> int:
    return sum(run.until - run.since for run in runs)
