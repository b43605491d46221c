"""From counts to what the page shows of them: shares, bars and each topic's line."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable

from moodwire.dashboard.answers import Bar, Chart, Figures, Point, Share
from moodwire.dashboard.timeline import Period, Timeline
from moodwire.results import UNKNOWN
from moodwire.store.rollups import Bucket, Series, labels_only, without_reposts

STEADY_POSTS, MOST_BORROWED_BARS = 60, 8
"""A line's point with fewer posts also counts those of the bars just before it, or the line would show only noise."""


def summed(buckets: Iterable[Bucket]) -> Bucket:
    total: Bucket = defaultdict(Counter)
    for bucket in buckets:
        for topic, counts in bucket.items():
            total[topic].update(counts)
    return total


def figures_of(counts: Counter[str], classes: list[str]) -> Figures:
    """As in a report, `unknown` is left out of the shares, and each share is also given without reposts."""
    everything, own = Counter(labels_only(counts)), Counter(without_reposts(counts))
    reposts, posts = everything.total() - own.total(), everything.total()
    unknown = everything.pop(UNKNOWN, 0)
    del own[UNKNOWN]
    shares = [
        Share(label, everything[label], _share(everything, label), _share(own, label) if reposts else None)
        for label in classes
    ]
    return Figures(posts, unknown, reposts, shares)


def _share(counts: Counter[str], label: str) -> float | None:
    return counts[label] / counts.total() if counts.total() else None


class Bars:
    """A series, gathered into the bars of a timeline."""

    def __init__(self, timeline: Timeline, series: Series) -> None:
        self._timeline = timeline
        starts = [period.since for period in timeline.periods]
        members: list[list[int]] = [[] for _ in starts]
        for start in series.buckets:
            members[max(bisect_right(starts, start) - 1, 0)].append(start)
        self._counts = [summed(series.buckets[start] for start in bar) for bar in members]
        self._models = [{model for start in bar for model in series.models.get(start, ())} for bar in members]

    def chart(self, topic: str, classes: list[str]) -> Chart:
        bars, earlier_models = [], set[str]()
        for period, counts, models in zip(self._timeline.periods, self._counts, self._models, strict=True):
            new_models = ", ".join(sorted(models - earlier_models)) if earlier_models or len(models) > 1 else ""
            bars.append(
                Bar(period.since, period.until, labels_only(counts[topic]), period.after_break, new_models or None)
            )
            earlier_models = models or earlier_models
        labels = [*classes, UNKNOWN] if any(UNKNOWN in bar.counts for bar in bars) else classes
        step = self._timeline.step
        return Chart(step.seconds, step.words, labels, bars, self._timeline.undrawn)

    def line(self, topic: str, label: str) -> list[Point | None]:
        """The line stops at a bar with no posts, and no point borrows from beyond one."""
        points: list[Point | None] = []
        run: list[tuple[Period, int, int]] = []
        for period, bucket in zip(self._timeline.periods, self._counts, strict=True):
            counts = bucket[topic]
            labelled = sum(labels_only(counts).values()) - counts[UNKNOWN]
            if period.after_break or not labelled:
                run = []
            if labelled:
                run = [*run[-MOST_BORROWED_BARS:], (period, counts[label], labelled)]
            points.append(_steadied(run) if run else None)
        return points


def _steadied(run: list[tuple[Period, int, int]]) -> Point:
    hits = posts = 0
    for period, own_hits, own_posts in reversed(run):
        since, hits, posts = period.since, hits + own_hits, posts + own_posts
        if posts >= STEADY_POSTS:
            break
    return Point(since, posts, hits / posts)
