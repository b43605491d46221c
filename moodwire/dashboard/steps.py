"""The lengths that a chart's bars can have. Days, weeks, months and years are those of UTC."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from moodwire.store.rollups import DAY

MOST_BARS = 100
FIRST_MONDAY = 4 * DAY
MEAN_MONTH = 2_629_800


@dataclass(frozen=True)
class Step:
    name: str
    seconds: int
    """For a step of months, their mean length."""
    months: int = 0

    def start_of(self, time: int) -> int:
        """The start of the bar that holds a time."""
        if self.months:
            moment = datetime.fromtimestamp(time, UTC)
            year, month = divmod((moment.year * 12 + moment.month - 1) // self.months * self.months, 12)
            return int(datetime(year, month + 1, 1, tzinfo=UTC).timestamp())
        origin = FIRST_MONDAY if self.seconds == 7 * DAY else 0
        return time - (time - origin) % self.seconds

    def end_of(self, time: int) -> int:
        # Half a bar past the mean length is inside the next bar, however long the months are.
        return self.start_of(self.start_of(time) + self.seconds + self.seconds // 2)

    def bars(self, since: int, until: int) -> Iterator[tuple[int, int]]:
        """The start and end of each bar. The first and the last are cut to the span."""
        while since < until:
            end = self.end_of(since)
            yield since, min(end, until)
            since = end

    def fits(self, width: int) -> bool:
        """Whether every bar is made of whole buckets of this width."""
        return (DAY if self.months else self.seconds) % width == 0


STEPS = (
    Step("10 seconds", 10),
    Step("30 seconds", 30),
    Step("a minute", 60),
    Step("2 minutes", 120),
    Step("5 minutes", 300),
    Step("15 minutes", 900),
    Step("an hour", 3600),
    Step("3 hours", 10_800),
    Step("6 hours", 21_600),
    Step("12 hours", 43_200),
    Step("a day", DAY),
    Step("a week", 7 * DAY),
    Step("a month", MEAN_MONTH, months=1),
    Step("3 months", 3 * MEAN_MONTH, months=3),
    Step("a year", 12 * MEAN_MONTH, months=12),
)


def step_for(seconds: float, width: int = 1) -> Step:
    """The shortest step that keeps a chart of this length readable, and that fits buckets of this width."""
    return next((step for step in STEPS if step.fits(width) and seconds / step.seconds <= MOST_BARS), STEPS[-1])
