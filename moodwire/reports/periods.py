"""Dividing time into periods that follow a zone's clock and calendar."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Self

import numpy as np
from numpy.typing import NDArray

from moodwire.errors import UsageError
from moodwire.export.counts import A_MONDAY, usual_span
from moodwire.times import UNITS, parse_duration

HOUR, DAY, WEEK = UNITS["h"], UNITS["d"], UNITS["w"]
MONTH = 2_629_746
"""The average month, in seconds."""
USUAL_SECONDS = (1, 5, 15, 60, 300, 900, HOUR, 6 * HOUR, DAY, WEEK, MONTH, 3 * MONTH, 12 * MONTH)
NAMES = {12 * MONTH: "year", MONTH: "month", WEEK: "week", DAY: "day", HOUR: "hour", 60: "minute", 1: "second"}
MOST_CHOSEN = 64
POSTS_A_CHOSEN_PERIOD = 40
FEWEST_CHOSEN = 14
MOST_PERIODS = 20_000


@dataclass(frozen=True)
class Period:
    seconds: int
    """A multiple of MONTH stands for that many calendar months."""
    zone: tzinfo = UTC

    @classmethod
    def parse(cls, text: str, zone: tzinfo = UTC) -> Self:
        if calendar := re.fullmatch(r"(\d{1,3}) ?(mo|y)", text.strip().lower()):
            seconds = int(calendar[1]) * (MONTH if calendar[2] == "mo" else 12 * MONTH)
        else:
            seconds = round(parse_duration(text))
        if not 1 <= seconds <= 120 * MONTH:
            raise UsageError("--every takes a second to ten years, as in 15m, 1h, 1d, 1w, 1mo or 1y.")
        return cls(seconds, zone)

    @classmethod
    def fitting(cls, times: NDArray[np.uint32], zone: tzinfo) -> Self:
        """The shortest usual period that gives a readable chart of these sorted times, with enough posts in each."""
        first, last = usual_span(times)
        most = min(max(len(times) // POSTS_A_CHOSEN_PERIOD, FEWEST_CHOSEN), MOST_CHOSEN)
        shortest = DAY if _are_only_dates(times, zone) else 1
        fitting = (seconds for seconds in USUAL_SECONDS if seconds >= shortest and (last - first) / seconds < most)
        return cls(next(fitting, USUAL_SECONDS[-1]), zone)

    @property
    def words(self) -> str:
        unit = next(unit for unit in NAMES if self.seconds % unit == 0)
        return NAMES[unit] if self.seconds == unit else f"{self.seconds // unit} {NAMES[unit]}s"

    def start(self, time: int) -> int:
        """The start of the period that holds a time. Weeks start on Monday."""
        local = datetime.fromtimestamp(time, self.zone)
        if self.seconds % MONTH == 0:
            months = local.year * 12 + local.month - 1
            year, month = divmod(months - months % (self.seconds // MONTH), 12)
            return int(datetime(year, month + 1, 1, tzinfo=self.zone).timestamp())
        on_the_clock = int(local.replace(tzinfo=UTC).timestamp())
        past = (on_the_clock - A_MONDAY) % self.seconds
        if self.seconds <= HOUR:  # An hour that the clock shows twice is two periods.
            return time - past
        return int((local - timedelta(seconds=past)).timestamp())

    def starts(self, times: NDArray[np.uint32]) -> list[int]:
        """The starts of the periods that hold any of these sorted times."""
        found: list[int] = []
        at = 0
        while at < len(times):
            found.append(self.start(int(times[at])))
            if len(found) > MOST_PERIODS:
                raise UsageError(f"One period every {self.words} makes over {MOST_PERIODS:,}. Give a longer --every.")
            at = bisect_right(times, found[-1], lo=at + 1, key=lambda time: self.start(int(time)))
        return sorted(set(found))

    def name(self, start: int) -> str:
        """The period's first day or, if it is no whole number of days long, its first instant."""
        local = datetime.fromtimestamp(start, self.zone)
        if self.seconds % DAY == 0 or self.seconds % MONTH == 0:
            return local.date().isoformat()
        return local.isoformat().replace("+00:00", "Z")


def _are_only_dates(times: NDArray[np.uint32], zone: tzinfo) -> bool:
    """A date with no time of day is at midnight: in this zone, or in UTC if it was read without one."""
    some = times[:: len(times) // 100 + 1].tolist()
    return any(all(Period(DAY, one).start(time) == time for time in some) for one in (zone, UTC))
