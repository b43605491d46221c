"""What a post costs in CPU and bytes, and how that holds up with more workers, more posts and a small Redis."""

import os
import signal
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

import moodwire
from benchmarks.commands import csv_file
from benchmarks.harness import MOODWIRE, Bench, Row, execute, peer, running, seconds
from benchmarks.push import push_live
from benchmarks.reading import page_seconds
from benchmarks.worker import RESULTS, TWEETS, fill, ours
from moodwire.posts import Posts
from moodwire.store.rollups import Increments
from tests.support.servers import RedisProcess, wait_for

TITLE = "Capacity"


def cpu(*pids: int) -> float:
    return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)


def drained(pipeline: moodwire.Pipeline) -> None:
    while pipeline.status()["backlog"]:
        time.sleep(0.1)


@contextmanager
def held(pids: list[int]) -> Iterator[None]:
    """Workers that have started wait meanwhile, so that they then all meet a full stream."""
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    yield
    for pid in pids:
        os.kill(pid, signal.SIGCONT)


def costs_once(bench: Bench, count: int, plain: bool, workers: int, model: object) -> dict[str, float]:
    with bench.redis() as server, moodwire.Pipeline(server.url) as pipeline, ExitStack() as stack:
        pids = [stack.enter_context(running(*ours(server.url), "--model", model)).pid for _ in range(workers)]
        wait_for(lambda: len(pipeline.status()["workers"]) == workers, 300)
        pipeline.push(bench.posts(20_000 * workers if model == "default" else 1000), plain=plain)
        drained(pipeline)
        before = cpu(*pids), cpu(server.process.pid), pipeline.status()["processed"]
        with held(pids):
            execute(MOODWIRE, "push", csv_file(bench, count), "--redis", server.url, "--plain" if plain else "--packed")
        rate = count / seconds(lambda: drained(pipeline))
        spent = {"worker": cpu(*pids) - before[0], "redis": cpu(server.process.pid) - before[1]}
        sizes = {key: server.client.memory_usage(key, samples=0) / (count + before[2]) for key in (TWEETS, RESULTS)}
        time.sleep(1.2)  # for the workers' last reports
        least = min(worker["processed"] for worker in pipeline.status()["workers"]) / (count + before[2]) * workers
        return {name: part / count * 1e6 for name, part in spent.items()} | sizes | {"least": least, "rate": rate}


def costs(bench: Bench, count: int, plain: bool, workers: int = 1, model: object = "default") -> dict[str, float]:
    """For each post, from `push` to its result, with the workers started and warmed beforehand."""
    runs = [costs_once(bench, count, plain, workers, model) for _ in range(bench.runs)]
    return {name: statistics.median(run[name] for run in runs) for name in runs[0]}


def cost_rows(bench: Bench) -> Iterator[Row]:
    for form, count in (("plain", 300_000), ("packed", 2_000_000)):
        found = costs(bench, count, form == "plain")
        yield Row(f"a {form} post, worker CPU", found["worker"], "µs")
        yield Row(f"a {form} post, Redis CPU from push to commit", found["redis"], "µs", "its worker", found["worker"])
        yield Row(f"a {form} post in Redis, as input", found[TWEETS], "bytes")
        yield Row(f"a {form} post in Redis, as a result", found[RESULTS], "bytes")
    many = costs(bench, count, False, 16)
    yield Row("a packed post, CPU of 16 workers", many["worker"], "µs", "one worker", found["worker"])
    yield Row("the least busy of those, against an even share", 100 * many["least"], "%")
    posts = Posts({"text": bench.tweets[:1000], "entry": ["1800000000000-0"] * 1000})
    labelled = moodwire.load().predict(posts.texts)
    rolling = bench.median(lambda: seconds(lambda: [Increments().add(posts, labelled) for _ in range(1000)]))
    yield Row("rollups' part of a worker's CPU, packed", 100 * rolling / found["worker"], "%")


def bare_rate(bench: Bench, model: Path) -> float:
    """Of two processes side by side."""
    outputs, texts = [bench.scratch / f"rate-{number}" for number in range(2)], csv_file(bench, 100_000)
    with ExitStack() as stack:
        for process in [stack.enter_context(running(*peer("bare", model, texts, output))) for output in outputs]:
            process.wait()
    return sum(float(output.read_text()) for output in outputs)


def knn_rows(bench: Bench) -> Iterator[Row]:
    model = bench.scratch / "knn.model"
    moodwire.train(*bench.labelled("labelled/semeval-train"), "knn").save(model)
    one, two, many = (costs(bench, 200_000, False, workers, model) for workers in (1, 2, 16))
    bare = bench.median(lambda: bare_rate(bench, model))
    yield Row("two `knn` workers", two["rate"], "posts/s", "two bare `model.predict` processes", bare)
    yield Row("a post, CPU of 16 `knn` workers", many["worker"], "µs", "one worker", one["worker"])


def endurance_rows(bench: Bench) -> Iterator[Row]:
    with (
        RedisProcess(bench.scratch, "--maxmemory", "64mb") as server,
        moodwire.Pipeline(server.url) as pipeline,
        running(*ours(server.url)) as worker,
    ):
        fill(bench, server, 10_000, False)
        drained(pipeline)
        before, started = cpu(worker.pid), time.monotonic()
        time.sleep(10)
        yield Row("an idle worker, of a core", 100 * (cpu(worker.pid) - before) / (time.monotonic() - started), "%")
        early_page, sizes = page_seconds(bench, server.url), []
        for _ in range(5):
            push_live(
                server.url, (post["text"] for post in bench.posts(2_000_000))
            )  # a bulk push would stop at the cap
            drained(pipeline)
            sizes.append(psutil.Process(worker.pid).memory_info().rss / 2**20)
        assert pipeline.status()["processed"] == 10_010_000
        yield Row(
            "a worker after ten million posts through `maxmemory 64mb`", sizes[-1], "MB", "after two million", sizes[0]
        )
        yield Row(
            "the dashboard's requests, after those",
            1000 * page_seconds(bench, server.url),
            "ms",
            "after ten thousand",
            1000 * early_page,
        )


def takeover_seconds(bench: Bench) -> float:
    """How long past the claim time a dead consumer's entries are done."""
    with bench.redis() as server, moodwire.Pipeline(server.url) as pipeline:
        fill(bench, server, 2000, True)
        server.client.xreadgroup("workers", "dead", {TWEETS: ">"})
        with running(*ours(server.url), "--claim-after", 3):
            return seconds(lambda: drained(pipeline)) - 3


def rows(bench: Bench) -> Iterator[Row]:
    yield from cost_rows(bench)
    yield from knn_rows(bench)
    yield from endurance_rows(bench)
    yield Row(
        "a dead worker's entries are done, past the claim time", bench.median(lambda: takeover_seconds(bench)), "s"
    )
