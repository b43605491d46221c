"""The pipelines' state, by Prometheus's conventions."""

from collections.abc import Iterator, Sequence
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from moodwire.alerts.book import read_book
from moodwire.dashboard.view import View
from moodwire.errors import MoodwireError
from moodwire.store.problems import STALLS
from moodwire.store.rollups import totals
from moodwire.store.status import status

METRICS: dict[str, tuple[str, ...]] = {
    "redis_up": ("Whether Redis answers.",),
    "posts_total": ("Posts labelled.", "label"),
    "topic_posts_total": ("Posts labelled, by topic.", "topic", "label"),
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
FROM_STATUS = {
    "dead_letters_total": "dead_total",
    "lost_posts_total": "lost",
    "backlog_posts": "backlog",
    "backlog_age_seconds": "backlog_seconds",
    "latency_seconds": "latency_seconds",
    "dead_letters": "dead",
}

Sample = tuple[str, float, *tuple[str, ...]]


class Metrics(Collector):
    def __init__(self, views: Sequence[View]) -> None:
        self._views = views

    def collect(self) -> Iterator[Metric]:
        families: dict[str, Any] = {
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
    yield from ((name, getattr(report, field)) for name, field in FROM_STATUS.items())
    yield from [("redis_up", 1), ("workers", len(report.workers))]
    yield from [("redis_memory_bytes", report.memory.used), ("redis_max_memory_bytes", report.memory.max)]
    for topic, counts in totals(view.reachable(report)).items():
        for label, count in counts.items():
            yield ("topic_posts_total", count, topic, label) if topic else ("posts_total", count, label)
    for stream, kept in report.retention.items():
        yield from [("stream_bytes", kept.bytes, stream), ("stream_cap_bytes", kept.cap, stream)]
        yield from (
            ("trimmed_posts_total", getattr(kept, f"trimmed_by_{cause}"), stream, cause) for cause in ("window", "cap")
        )
    causes = {problem.cause for problem in report.problems}
    yield from (("stalled", cause in causes, cause) for cause in STALLS)
    yield from (("reader_lag_seconds", reader.behind_seconds, reader.group) for reader in report.readers)
    kinds = [alert.kind for alert in read_book(view.store).active.values()]
    yield from (("alerts", kinds.count(kind), kind) for kind in ("mood", "viral", "stall"))
    yield from (("model_info", 1, model) for model in {worker.model for worker in report.workers})
