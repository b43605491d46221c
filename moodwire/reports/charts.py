"""The geometry and colours of the pages' charts. Every position is a percentage, and the templates draw inline SVG."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from moodwire.analysis.figures import Slice, Theme
from moodwire.analysis.periods import DAY, MONTH, usual_span
from moodwire.results import UNKNOWN

COLOURS = {"negative": "#cf4f14", "neutral": "#b4b9c2", "positive": "#0072b2", UNKNOWN: "#5d6572"}
OTHER_COLOURS = (
    "#0072b2", "#cf4f14", "#00805e", "#e6a100", "#7e57c2", "#e88bbd", "#6ec3f0", "#8c5a3c", "#9bc94a", "#a3195b",
    "#1f3a63", "#3fc7b8",
)  # fmt: skip
PALE = {"#b4b9c2", "#e6a100", "#e88bbd", "#6ec3f0", "#9bc94a", "#3fc7b8"}
"""Text on these is dark."""
GOLDEN_ANGLE = 137.5
TICKS = 6
WIDEST_BAR = 12
FEWEST_PLOTTED = 5
"""The share of a period with fewer posts is only noise."""
GAP = 1.5
"""A line breaks where the next period starts this many periods later."""


def palette(labels: Sequence[str]) -> dict[str, str]:
    """Gives a different colour for every label."""
    fixed = {label: colour for label, colour in COLOURS.items() if label in labels or label == UNKNOWN}
    free = (colour for colour in OTHER_COLOURS if colour not in fixed.values())
    return fixed | {
        label: next(free, f"hsl({number * GOLDEN_ANGLE % 360:.0f} 55% {(30, 38, 45)[number % 3]}%)")
        for number, label in enumerate(labels)
        if label not in fixed
    }


class Segment(NamedTuple):
    label: str
    start: float
    size: float


def stacked(amounts: Mapping[str, float], whole: float) -> list[Segment]:
    starts = accumulate(amounts.values(), initial=0)
    return [
        Segment(label, round(100 * start / whole, 2), round(100 * amount / whole, 2))
        for (label, amount), start in zip(amounts.items(), starts, strict=False)
        if amount
    ]


def round_up(value: int) -> int:
    """Gives the top of an axis: a round number, whose half is round too."""
    power = int(10 ** (len(str(value)) - 1))
    tops = (power * tenths // 10 for tenths in (10, 12, 16, 20, 30, 40, 50, 60, 80, 100))
    return next(top for top in tops if top >= value and top % 2 == 0)


def sparkline(theme: Theme, themes: Sequence[Theme], periods: Sequence[str]) -> str:
    """Gives the points of a line of a theme's posts in these periods, on a scale that all the themes share."""
    top = max((count for one in themes for count in one.periods.values()), default=0) or 1
    heights = (100 - 100 * theme.periods.get(name, 0) / top for name in periods)
    return " ".join(f"{100 * at / (len(periods) - 1):.1f},{height:.0f}" for at, height in enumerate(heights))


class Point(NamedTuple):
    x: float
    y: float
    low: float
    high: float


@dataclass(frozen=True)
class TimeAxis:
    """Spans all periods but those of stray dates, which would squeeze the others into a corner."""

    first: int
    last: int
    seconds: int
    zone: tzinfo
    strays: int
    """The posts outside it."""

    @classmethod
    def over(cls, posts: Mapping[int, int], seconds: int, zone: tzinfo) -> "TimeAxis":
        """Makes the axis for some `posts`, which has their number by each period's start, in order."""
        first, last = usual_span(np.array(list(posts)), np.array(list(posts.values())), margin=10 * seconds)
        return cls(
            first, last, seconds, zone, sum(count for start, count in posts.items() if not first <= start <= last)
        )

    @property
    def width(self) -> float:
        """Of one period."""
        return 100 * self.seconds / (self.last + self.seconds - self.first)

    @property
    def bar(self) -> float:
        """The width of a period's column."""
        return round(min(0.84 * self.width, WIDEST_BAR), 3)

    def __contains__(self, start: int) -> bool:
        return self.first <= start <= self.last

    def middle(self, start: int) -> float:
        return round(((start - self.first) / self.seconds + 0.5) * self.width, 3)

    def ticks(self) -> list[tuple[float, str]]:
        count = round((self.last - self.first) / self.seconds) + 1
        step = next((step for step in (1, 2, 3, 4, 6, 7, 12, 14) if count <= step * TICKS), math.ceil(count / TICKS))
        starts = (self.first + number * self.seconds for number in range(step // 2, count, step))
        return [(self.middle(start), self._tick(start)) for start in starts]

    def _tick(self, start: int) -> str:
        # Months differ in length and clocks change, so read the calendar a little way into the period.
        if self.seconds >= MONTH:
            return datetime.fromtimestamp(start + MONTH / 2, self.zone).strftime(
                "%Y" if self.seconds >= 12 * MONTH else "%b %Y"
            )
        if self.seconds >= DAY:
            day = datetime.fromtimestamp(start + DAY / 2, self.zone)
            return f"{day.day} {day:%b %Y}" if self.last - self.first > 10 * MONTH else f"{day.day} {day:%b}"
        local = datetime.fromtimestamp(start, self.zone)
        clock = f"{local:%H:%M:%S}" if self.seconds < 60 else f"{local:%H:%M}"
        return f"{local.day} {local:%b} {clock}" if self.last - self.first >= DAY else clock

    def lines(
        self, periods: Mapping[str, Slice], starts: Mapping[str, int], label: str, top: float
    ) -> Iterator[list[Point]]:
        """Gives one label's share over time, in runs of neighbouring periods. `y` runs down from the share `top`."""
        run: list[Point] = []
        for name, one in periods.items():
            if starts[name] in self and one.labelled >= FEWEST_PLOTTED:
                own = one.labels[label]
                heights = (round(100 * max(1 - share / top, 0), 2) for share in (own.share, own.low, own.high))
                point = Point(self.middle(starts[name]), *heights)
                if run and point.x - run[-1].x > GAP * self.width:
                    yield run
                    run = []
                run.append(point)
        if run:
            yield run


def share_top(periods: Sequence[Slice], labels: Sequence[str]) -> float:
    """Gives the top of an axis of shares."""
    shares = (one.labels[label].share for one in periods for label in labels if one.labelled >= FEWEST_PLOTTED)
    return min(math.ceil(max(shares, default=1) * 5 + 0.25) / 5, 1)
