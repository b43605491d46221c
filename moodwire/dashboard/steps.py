"""The lengths that a chart's bars can have. Days, weeks, months and years are those of UTC."""

from collections.abc import Iterator

from moodwire.analysis.periods import DAY, HOUR, MONTH, WEEK, Period

MOST_BARS = 100
LENGTHS = (10, 30, 60, 120, 300, 900, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, WEEK, MONTH, 3 * MONTH, 12 * MONTH)


class Step(Period):
    """The period of one bar."""

    def end_of(self, time: int) -> int:
        # Half a bar past the mean length is inside the next bar, however long the months are.
        return self.start(self.start(time) + self.seconds + self.seconds // 2)

    def bars(self, since: int, until: int) -> Iterator[tuple[int, int]]:
        """The start and end of each bar. The first and the last are cut to the span."""
        while since < until:
            end = self.end_of(since)
            yield since, min(end, until)
            since = end

    def fits(self, width: int) -> bool:
        """Whether every bar is made of whole buckets of this width."""
        return (DAY if self.seconds >= MONTH else self.seconds) % width == 0


STEPS = [Step(seconds) for seconds in LENGTHS]


def step_for(seconds: float, width: int = 1) -> Step:
    """The shortest step that keeps a chart of this length readable, and that fits buckets of this width."""
    return next((step for step in STEPS if step.fits(width) and seconds / step.seconds <= MOST_BARS), STEPS[-1])
