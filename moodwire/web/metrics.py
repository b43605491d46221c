"""Answers /metrics, by Prometheus's conventions: the pipelines' state, and this server's own requests."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response

from moodwire.errors import MoodwireError
from moodwire.store.alerts import read_alerts
from moodwire.store.health import STALLS, Status
from moodwire.store.rollups import ALL, busiest_totals
from moodwire.store.status import status
from moodwire.store.store import Store
from moodwire.threads import in_thread
from moodwire.web.bodies import refusal

Endpoint = Callable[[Request], Awaitable[Response]]

PATIENCE_SECONDS = 7
"""A pipeline that takes longer counts as down. Prometheus waits for 10 s, and a hung connection is given up after 5."""
LATENCY_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5)
REDIS_UP = "redis_up", "Whether Redis answers."


class Sample(NamedTuple):
    """One value of a pipeline's metric. It is a counter if its name ends in `_total`, and otherwise a gauge."""

    name: str
    about: str
    value: float
    labels: Mapping[str, str] = {}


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
        """Wraps an endpoint, so that its requests are counted and timed."""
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
        """Reads the pipelines side by side, so that several on a hung Redis take no longer than one."""
        found = await asyncio.gather(*map(_read_pipeline, pipelines.values()))
        text = generate_latest(_Pipelines(dict(zip(pipelines, found, strict=True)))) + generate_latest(self._registry)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Pipelines(Collector):
    def __init__(self, samples: Mapping[str, list[Sample]]) -> None:
        self._samples = samples

    def collect(self) -> Iterable[Metric]:
        families: dict[str, CounterMetricFamily | GaugeMetricFamily] = {}
        for pipeline, samples in self._samples.items():
            for name, about, value, labels in samples:
                kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
                family = families.setdefault(name, kind(f"moodwire_{name}", about, labels=["pipeline", *labels]))
                family.add_metric([pipeline, *labels.values()], value)
        return families.values()


async def _read_pipeline(open_store: Callable[[], Store]) -> list[Sample]:
    try:
        return await asyncio.wait_for(in_thread(lambda: list(_samples(open_store()))), PATIENCE_SECONDS)
    except (MoodwireError, TimeoutError):
        return [Sample(*REDIS_UP, 0)]


def _samples(store: Store) -> Iterator[Sample]:
    report, totals = status(store), busiest_totals(store.reachable())
    yield from _health(report)
    yield from _retention(report)
    for label, count in totals.pop(ALL, {}).items():
        yield Sample("posts_total", "Posts labelled.", count, {"label": label})
    about = "Posts labelled, for the 100 topics that have been busiest lately."
    for topic, counts in totals.items():
        for label, count in counts.items():
            yield Sample("topic_posts_total", about, count, {"topic": topic, "label": label})
    kinds = [alert.kind for alert in read_alerts(store).active.values()]
    for kind in ("mood", "viral", "stall"):
        yield Sample("alerts", "Active alerts.", kinds.count(kind), {"kind": kind})


def _health(report: Status) -> Iterator[Sample]:
    yield Sample(*REDIS_UP, 1)
    yield Sample("workers", "Workers that are alive.", len(report.workers))
    yield Sample("backlog_posts", "Posts that are unread or pending.", report.backlog)
    yield Sample("backlog_age_seconds", "How long the oldest unfinished post has waited.", report.backlog_seconds)
    yield Sample("latency_seconds", "From arrival to commit, for the last batch.", report.latency_seconds)
    yield Sample("dead_letters", "Dead letters that are kept.", report.dead)
    yield Sample("dead_letters_total", "Posts that became dead letters.", report.dead_total)
    yield Sample("lost_posts_total", "Posts that another client deleted before they were finished.", report.lost)
    causes = {problem.cause for problem in report.problems}
    for cause in STALLS:
        yield Sample("stalled", "Whether this holds the pipeline up.", cause in causes, {"cause": cause})
    for reader in report.readers:
        about = "The age of the oldest result that a consumer group has not acknowledged."
        yield Sample("reader_lag_seconds", about, reader.behind_seconds, {"group": reader.group})
        about = "The age of the oldest erasure that a sink has not applied."
        yield Sample("erasure_lag_seconds", about, reader.erasures_behind_seconds, {"group": reader.group})
    for model in {worker.model for worker in report.workers}:
        yield Sample("model_info", "The models that workers use.", 1, {"model": model})


def _retention(report: Status) -> Iterator[Sample]:
    yield Sample("redis_memory_bytes", "Memory that Redis uses.", report.memory.used)
    yield Sample("redis_max_memory_bytes", "Redis's maxmemory, or 0.", report.memory.max)
    for name, stream in report.retention.items():
        yield Sample("stream_bytes", "What a stream holds.", stream.bytes, {"stream": name})
        yield Sample("stream_cap_bytes", "What a stream may hold.", stream.cap, {"stream": name})
        for cause, posts in (("window", stream.trimmed_by_window), ("cap", stream.trimmed_by_cap)):
            yield Sample("trimmed_posts_total", "Posts dropped by retention.", posts, {"stream": name, "cause": cause})
