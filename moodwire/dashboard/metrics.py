"""The pipelines' state, by Prometheus's conventions."""

from collections.abc import Iterator, Sequence

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from moodwire.dashboard.view import View
from moodwire.errors import MoodwireError
from moodwire.store.alerts import read_alerts
from moodwire.store.problems import STALLS
from moodwire.store.rollups import busiest_totals
from moodwire.store.state import Status
from moodwire.store.status import status

METRICS: dict[str, tuple[str, ...]] = {
    "redis_up": ("Whether Redis answers.",),
    "posts_total": ("Posts labelled.", "label"),
    "topic_posts_total": ("Posts labelled, for the 100 topics that have been busiest lately.", "topic", "label"),
    "dead_letters_total": ("Posts that became dead letters.",),
    "lost_posts_total": ("Posts that another client deleted before they were finished.",),
    "trimmed_posts_total": ("Posts dropped by retention.", "stream", "cause"),
    "backlog_posts": ("Posts that are unread or pending.",),
    "backlog_age_seconds": ("How long the oldest unfinished post has waited.",),
    "latency_seconds": ("From arrival to commit, for the last batch.",),
    "dead_letters": ("Dead letters that are kept.",),
    "workers": ("Workers that are alive.",),
    "stalled": ("Whether this holds the pipeline up.", "cause"),
    "reader_lag_seconds": ("The age of the oldest result that a consumer group has not acknowledged.", "group"),
    "stream_bytes": ("What a stream holds.", "stream"),
    "stream_cap_bytes": ("What a stream may hold.", "stream"),
    "redis_memory_bytes": ("Memory that Redis uses.",),
    "redis_max_memory_bytes": ("Redis's maxmemory, or 0.",),
    "alerts": ("Active alerts.", "kind"),
    "model_info": ("The models that workers use.", "model"),
}

Sample = tuple[str, float, *tuple[str, ...]]
"""A metric's name and value, and then the values of its labels."""


class Metrics(Collector):
    def __init__(self, views: Sequence[View]) -> None:
        self._views = views

    def collect(self) -> Iterator[Metric]:
        families: dict[str, CounterMetricFamily | GaugeMetricFamily] = {
            name: (CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily)(
                f"moodwire_{name}", about, labels=["pipeline", *labels]
            )
            for name, (about, *labels) in METRICS.items()
        }
        for view in self._views:
            try:
                samples = list(_samples(view))
            except MoodwireError:
                samples = [("redis_up", 0)]
            for name, value, *labels in samples:
                families[name].add_metric([view.store.name, *labels], value)
        yield from families.values()


def _samples(view: View) -> Iterator[Sample]:
    report = status(view.store)
    yield from _health(report)
    yield from _retention(report)
    for topic, counts in busiest_totals(view.reachable()).items():
        for label, count in counts.items():
            yield ("topic_posts_total", count, topic, label) if topic else ("posts_total", count, label)
    kinds = [alert.kind for alert in read_alerts(view.store).active.values()]
    for kind in ("mood", "viral", "stall"):
        yield "alerts", kinds.count(kind), kind


def _health(report: Status) -> Iterator[Sample]:
    yield "redis_up", 1
    yield "workers", len(report.workers)
    yield "backlog_posts", report.backlog
    yield "backlog_age_seconds", report.backlog_seconds
    yield "latency_seconds", report.latency_seconds
    yield "dead_letters", report.dead
    yield "dead_letters_total", report.dead_total
    yield "lost_posts_total", report.lost
    causes = {problem.cause for problem in report.problems}
    for cause in STALLS:
        yield "stalled", cause in causes, cause
    for reader in report.readers:
        yield "reader_lag_seconds", reader.behind_seconds, reader.group
    for model in {worker.model for worker in report.workers}:
        yield "model_info", 1, model


def _retention(report: Status) -> Iterator[Sample]:
    yield "redis_memory_bytes", report.memory.used
    yield "redis_max_memory_bytes", report.memory.max
    for name, stream in report.retention.items():
        yield "stream_bytes", stream.bytes, name
        yield "stream_cap_bytes", stream.cap, name
        yield "trimmed_posts_total", stream.trimmed_by_window, name, "window"
        yield "trimmed_posts_total", stream.trimmed_by_cap, name, "cap"
