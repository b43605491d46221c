"""Answers /metrics, by Prometheus's conventions: the pipelines' state, and this server's own requests."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from functools import cache, partial

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response

from moodwire.errors import MoodwireError
from moodwire.store.alerts import read_alerts
from moodwire.store.health import STALLS, Status
from moodwire.store.rollups import busiest_totals
from moodwire.store.status import status
from moodwire.store.store import Store
from moodwire.threads import in_thread
from moodwire.web.bodies import refusal

Endpoint = Callable[[Request], Awaitable[Response]]

PATIENCE_SECONDS = 7
"""A pipeline that takes longer counts as down. Prometheus waits for 10 s, and a hung connection is given up after 5."""
LATENCY_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5)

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
    "erasure_lag_seconds": ("The age of the oldest erasure that a sink has not applied.", "group"),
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


class Metrics:
    """One server's metrics."""

    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._requests = Histogram(
            "moodwire_http_request_seconds",
            "Requests to this server's API, and how long they took.",
            ["route", "status"],
            buckets=LATENCY_BUCKETS,
            registry=self._registry,
        )

    def counting(self, route: str, endpoint: Endpoint) -> Endpoint:
        """The same endpoint, with its requests counted and timed."""
        series = cache(partial(self._requests.labels, route))

        async def counted(request: Request) -> Response:
            started = time.perf_counter()
            try:
                response = await endpoint(request)
            except MoodwireError as error:
                response = refusal(error)
            series(response.status_code).observe(time.perf_counter() - started)
            return response

        return counted

    async def answer(self, pipelines: Mapping[str, Callable[[], Store]], _: Request) -> Response:
        """The pipelines are read side by side, so that several on a hung Redis take no longer than one."""
        found = await asyncio.gather(*map(_read_pipeline, pipelines.values()))
        text = generate_latest(_Pipelines(dict(zip(pipelines, found, strict=True)))) + generate_latest(self._registry)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Pipelines(Collector):
    def __init__(self, samples: Mapping[str, list[Sample]]) -> None:
        self._samples = samples

    def collect(self) -> Iterator[Metric]:
        for name, (about, *label_names) in METRICS.items():
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            family = kind(f"moodwire_{name}", about, labels=["pipeline", *label_names])
            for pipeline, samples in self._samples.items():
                for _, value, *labels in (sample for sample in samples if sample[0] == name):
                    family.add_metric([pipeline, *labels], value)
            yield family


async def _read_pipeline(open_store: Callable[[], Store]) -> list[Sample]:
    try:
        return await asyncio.wait_for(in_thread(lambda: list(_samples(open_store()))), PATIENCE_SECONDS)
    except (MoodwireError, TimeoutError):
        return [("redis_up", 0)]


def _samples(store: Store) -> Iterator[Sample]:
    report = status(store)
    yield from _health(report)
    yield from _retention(report)
    for topic, counts in busiest_totals(store.reachable()).items():
        for label, count in counts.items():
            yield ("topic_posts_total", count, topic, label) if topic else ("posts_total", count, label)
    kinds = [alert.kind for alert in read_alerts(store).active.values()]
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
        yield "erasure_lag_seconds", reader.erasures_behind_seconds, reader.group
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
