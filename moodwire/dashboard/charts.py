"""Sentiment over time, from the rollups alone, so that it costs the same however many posts there have been."""

from collections import Counter, defaultdict
from typing import Any

from moodwire.results import UNKNOWN
from moodwire.store import rollups
from moodwire.store.pipeline import Partition
from moodwire.store.rollups import ALL, EVER, KEPT, labels_only

RANGES = {"15m": 900, "1h": 3600, "6h": 21_600, "24h": 86_400, "7d": 604_800, "30d": 2_592_000, "all": None}
STEPS = (10, 30, 60, 300, 900, 3600, 10_800, 21_600, 86_400, 604_800, 2_592_000, 31_536_000)
MOST_POINTS = 100
TOPICS_SHOWN = 12
WIDTHS = [width for width in KEPT if width != EVER]


def chart(partitions: list[Partition], span: str, now: float) -> dict[str, Any]:
    """`auto` is the last quarter of an hour if anything happened in it, and otherwise everything."""
    if span == "auto":
        span = "15m" if rollups.read(partitions, 60, now - 900, now).buckets else "all"
    seconds = RANGES[span]
    since, until = (now - seconds, now) if seconds else _extent(partitions, now)
    step, series = _finest(partitions, since, until)
    if not seconds and series.buckets:
        since, until = min(series.buckets), max(series.buckets)
    times = list(range(int(since) // step * step, int(until) + 1, step))
    points: defaultdict[str, defaultdict[int, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for start, bucket in series.buckets.items():
        for topic, counts in bucket.items():
            points[topic][start - start % step].update(labels_only(counts))
    sums = {topic: sum(by_time.values(), Counter[str]()) for topic, by_time in points.items()}
    labels = sorted(sums.get(ALL, ()), key=lambda label: (label == UNKNOWN, label))
    busiest = sorted(sums, key=lambda topic: (topic != ALL, -sums[topic].total()))[: TOPICS_SHOWN + 1]
    topics = [
        {
            "name": topic,
            "totals": sums[topic],
            "series": {label: [points[topic][at][label] for at in times] for label in labels},
        }
        for topic in sorted(busiest)
    ]
    return {
        "range": span,
        "step": step,
        "times": times,
        "labels": labels,
        "topics": topics,
        "more_topics": len(sums) - len(busiest),
    }


def _extent(partitions: list[Partition], now: float) -> tuple[float, float]:
    """From the first post to the last, narrowed width by width while the span is short."""
    since, until = 0.0, float(EVER)
    for width in reversed(WIDTHS):
        series = rollups.read(partitions, width, since, until)
        if not series.buckets or (width != WIDTHS[-1] and series.complete_after >= since):
            break
        since, until = min(series.buckets), max(series.buckets) + width - 1
        if until - since > 3 * width:
            break
    return (since, until) if until < EVER else (now - 900, now)


def _finest(partitions: list[Partition], since: float, until: float) -> tuple[int, rollups.Series]:
    """The shortest step that keeps the chart readable, at a width that lacks no post of the span."""
    for step in STEPS:
        if (until - since) / step <= MOST_POINTS or step == STEPS[-1]:
            width = max(width for width in WIDTHS if step % width == 0)
            start = since // step * step
            series = rollups.read(partitions, width, start, until)
            if series.complete_after < start or width == WIDTHS[-1]:
                break
    return step, series
