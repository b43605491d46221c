"""Divides a chart's window into bars, and reads their counts from the rollups where those have them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from moodwire.dashboard.query import Span
from moodwire.dashboard.spans import Rollups
from moodwire.dashboard.steps import MOST_BARS, Step, step_for
from moodwire.store import rollups
from moodwire.store.browsing import is_trimmed
from moodwire.store.rollups import ALL, DAY, Series, labels_only

MOST_BREAKS = 4
BREAK_SHARE = 1 / 3
"""A stretch with no posts is left out of the chart if it would take this much of its width."""
SHORTEST_BREAK_SECONDS, SHORTEST_BREAK_BUCKETS = 900, 12
FEWEST_BUCKETS = MOST_BARS // 4
"""With fewer than these to draw, a finer width is worth reading."""


class Period(NamedTuple):
    since: int
    until: int
    after_break: bool = False


@dataclass(frozen=True)
class Timeline:
    span: Span
    step: Step
    periods: list[Period]
    series: Series | None
    """None if the rollups are too coarse for these bars, which must then be counted from the results."""
    undrawn: int = 0
    """Posts whose day release 0.1.0 dropped from its rollups."""


def timeline_of(window: Span, counts: Rollups) -> Timeline:
    if window == Span():
        return _everything(counts)
    length = window.end(counts.now) - window.since
    step = step_for(length)
    if not counts.exact_width(window, step) and is_trimmed(counts.locate(window)):
        step = step_for(length, counts.complete_widths(window.since)[0])
    width = counts.exact_width(window, step)
    end = window.until or step.end_of(window.end(counts.now) - 1)
    periods = [Period(*bar) for bar in step.bars(window.since, end)]
    return Timeline(window, step, periods, counts.read(window, width) if width else None)


def _everything(counts: Rollups) -> Timeline:
    """From the first post to the last, with breaks, so that a few stray dates do not squash all the rest."""
    total = sum(rollups.totals(counts.partitions).get(ALL, {}).values())
    width, series = DAY, counts.read(Span(), DAY)
    runs = _runs(list(series.buckets) or [int(counts.now) // DAY * DAY], width)
    while _length(runs) / width <= FEWEST_BUCKETS and series.buckets:
        finer = max((one for one in counts.complete_widths(runs[0].since) if one < width), default=None)
        if finer is None or not (finer_series := counts.read(Span(), finer)).buckets:
            break
        width, series, runs = finer, finer_series, _runs(list(finer_series.buckets), finer)
    step = step_for(_length(runs), width)
    drawn = sum(sum(labels_only(bucket[ALL]).values()) for bucket in series.buckets.values())
    periods = _periods(runs, step)
    end = periods[-1].until
    return Timeline(
        Span(periods[0].since, end if end < counts.now else None), step, periods, series, max(total - drawn, 0)
    )


def _runs(starts: list[int], width: int) -> list[Period]:
    """The stretches of time that are drawn, given the starts of the buckets that have posts."""
    gaps = sorted(
        (Period(one + width, other) for one, other in pairwise(starts)), key=lambda gap: gap.since - gap.until
    )
    drawn, edges = starts[-1] + width - starts[0], [starts[0], starts[-1] + width]
    for gap in gaps[:MOST_BREAKS]:
        if _length([gap]) < max(BREAK_SHARE * drawn, SHORTEST_BREAK_SECONDS, SHORTEST_BREAK_BUCKETS * width):
            break
        drawn -= _length([gap])
        edges += [gap.since, gap.until]
    edges.sort()
    return [Period(since, until) for since, until in zip(edges[::2], edges[1::2], strict=True)]


def _length(runs: list[Period]) -> int:
    return sum(run.until - run.since for run in runs)


def _periods(runs: list[Period], step: Step) -> list[Period]:
    periods: list[Period] = []
    for run in runs:
        drawn_until = periods[-1].until if periods else 0
        start = max(step.start(run.since), drawn_until)
        for since, until in step.bars(start, step.end_of(run.until - 1)):
            periods.append(Period(since, until, after_break=bool(periods) and since > periods[-1].until))
    return periods
