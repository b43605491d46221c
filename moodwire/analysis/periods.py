"""Dividing time into periods that follow a zone's clock and calendar."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from moodwire.errors import UsageError
from moodwire.times import UNITS, parse_duration

if TYPE_CHECKING:
    import polars as pl

    from moodwire.analysis.frame import Frame

HOUR, DAY, WEEK = UNITS["h"], UNITS["d"], UNITS["w"]
MONTH = 2_629_746
"""The average month, in seconds."""
A_MONDAY = 4 * DAY
"""The first one of Unix time, which began on a Thursday."""
QUARTER_HOUR = 900
"""Every zone's clock is a whole number of these from UTC."""
USUAL_SECONDS = (1, 5, 15, 60, 300, 900, HOUR, 6 * HOUR, DAY, WEEK, MONTH, 3 * MONTH, 12 * MONTH)
NAMES = {12 * MONTH: "year", MONTH: "month", WEEK: "week", DAY: "day", HOUR: "hour", 60: "minute", 1: "second"}
FEWEST_CHOSEN, MOST_CHOSEN, POSTS_A_CHOSEN_PERIOD = 14, 64, 40
DAILY_FROM = 6 * DAY
"""A report of a week or more goes by days at the least, as its readers do."""
SAMPLED_TIMES = 20_000
STRAY_SHARE = 0.01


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
            raise UsageError(f"A period is a second to ten years, as in 15m, 1h, 1d, 1w, 1mo or 1y, and not {text}.")
        return cls(seconds, zone)

    @classmethod
    def fitting(cls, frame: "Frame", zone: tzinfo = UTC, most: int | None = None) -> Self:
        """Picks the shortest usual period that makes fewer than `most`, or so few that each has enough posts."""
        from moodwire.analysis.frame import sample

        times = sample(frame.lazy().select("time").drop_nulls(), SAMPLED_TIMES)["time"].sort().to_numpy()
        first, last = usual_span(times) if len(times) else (0, 0)
        is_daily = (len(np.unique(times % DAY)) == 1 and first < last) or (not most and last - first > DAILY_FROM)
        most = most or min(max(len(times) // POSTS_A_CHOSEN_PERIOD, FEWEST_CHOSEN), MOST_CHOSEN)
        shortest = DAY if is_daily or are_only_dates(times[:: len(times) // 100 + 1].tolist(), zone) else 1
        fitting = (seconds for seconds in USUAL_SECONDS if seconds >= shortest and (last - first) / seconds < most)
        return cls(next(fitting, USUAL_SECONDS[-1]), zone)

    @property
    def words(self) -> str:
        unit = next(unit for unit in NAMES if self.seconds % unit == 0)
        return NAMES[unit] if self.seconds == unit else f"{self.seconds // unit} {NAMES[unit]}s"

    def start(self, time: int) -> int:
        """Gives the start of the period that holds a time. Weeks start on Monday."""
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

    def end(self, time: int) -> int:
        """Gives the start of the next period."""
        # Half a period past the mean length is inside the next one, however long the months are.
        return self.start(self.start(time) + self.seconds + self.seconds // 2)

    def before(self, time: int) -> int:
        """Gives the time that is one period earlier. Days and months go by the calendar."""
        local = datetime.fromtimestamp(time, self.zone)
        if self.seconds % MONTH == 0:
            from dateutil.relativedelta import relativedelta

            return int((local - relativedelta(months=self.seconds // MONTH)).timestamp())
        return time - self.seconds if self.seconds % DAY else int((local - timedelta(seconds=self.seconds)).timestamp())

    def starts(self, frame: "Frame") -> list[int]:
        """Gives the starts of the periods that hold any of the posts, in order."""
        import polars as pl

        grain = QUARTER_HOUR if self.seconds % MONTH == 0 else math.gcd(self.seconds, QUARTER_HOUR)
        grains = frame.lazy().select(pl.col("time") // grain * grain).drop_nulls().unique().collect()
        return sorted(set(map(self.start, grains["time"])))

    def name(self, start: int) -> str:
        """Gives the period's first day or, if it is no whole number of days long, its first instant."""
        local = datetime.fromtimestamp(start, self.zone)
        if self.seconds % DAY == 0 or self.seconds % MONTH == 0:
            return local.date().isoformat()
        return local.isoformat().replace("+00:00", "Z")


def period_of(starts: Sequence[int]) -> "pl.Expr":
    """Gives the latest of these sorted starts that is not after a row's `time`, or null if there is none."""
    import polars as pl

    known, found = np.array(starts, np.int64), pl.Series([None, *starts], dtype=pl.Int64)

    def look_up(times: pl.Series) -> pl.Series:
        return found.gather(known.searchsorted(times.fill_null(-(2**63)).to_numpy(), "right"))

    return pl.col("time").map_batches(look_up, pl.Int64, is_elementwise=True)


def usual_span(times: NDArray[Any], counts: NDArray[Any] | None = None, margin: float = 0) -> tuple[int, int]:
    """Gives the first and last of these sorted times, apart from a few strays that lie far from all the others.

    `counts` says how many posts each time has. A time within `margin` of the others is never a stray.
    """
    total = len(times) if counts is None else int(counts.sum())
    suspects = max(int(total * STRAY_SHARE), 1) if total >= 10 else 0
    inner = [suspects, total - 1 - suspects]
    low, high = times[inner if counts is None else counts.cumsum().searchsorted(inner, "right")].tolist()
    reach = max(2 * (high - low), margin)
    return int(times[bisect_left(times, low - reach)]), int(times[bisect_right(times, high + reach) - 1])


def are_only_dates(times: Sequence[int], zone: tzinfo) -> bool:
    """Tells whether all these times are midnights: in this zone, or in UTC, as a date read with no zone is."""
    return any(all(Period(DAY, one).start(time) == time for time in times) for one in (zone, UTC))
