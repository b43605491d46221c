"""What a post costs in CPU and bytes, and how that holds up with more workers, more posts and a small Redis."""

import time
from collections.abc import Iterator
from contextlib import ExitStack

import psutil

import moodwire
from benchmarks.commands import csv_file
from benchmarks.harness import MOODWIRE, Bench, Row, execute, peer, running, seconds
from benchmarks.reading import page_seconds
from benchmarks.worker import RESULTS, TWEETS, drain_rate, fill, ours
from moodwire.records import Posts
from moodwire.stream.rollups import Increments
from tests.support.servers import RedisProcess, wait_for

TITLE = "Capacity"


def cpu(*pids: int) -> float:
    return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)


def drained(pipeline: moodwire.Pipeline) -> None:
    while pipeline.status()["backlog"]:
        time.sleep(0.1)


def costs(bench: Bench, count: int, plain: bool, workers: int = 1) -> dict[str, float]:
    """For each post, from `push` to its result, with the workers started beforehand."""
    with bench.redis() as server, moodwire.Pipeline(server.url) as pipeline, ExitStack() as stack:
        pids = [stack.enter_context(running(*ours(server.url))).pid for _ in range(workers)]
        wait_for(lambda: len(pipeline.status()["workers"]) == workers, 300)
        before = cpu(*pids), cpu(server.process.pid)
        execute(MOODWIRE, "push", csv_file(bench, count), "--redis", server.url, "--plain" if plain else "--packed")
        drained(pipeline)
        found = {"worker": cpu(*pids) - before[0], "redis": cpu(server.process.pid) - before[1]}
        found = {name: spent / count * 1e6 for name, spent in found.items()}
        found |= {key: server.client.memory_usage(key, samples=0) / count for key in (TWEETS, RESULTS)}
        time.sleep(1.2)
        found["least"] = min(worker["processed"] for worker in pipeline.status()["workers"]) / count * workers
        return found


def cost_rows(bench: Bench) -> Iterator[Row]:
    for form, count in (("plain", 300_000), ("packed", 2_000_000)):
        found = costs(bench, count, form == "plain")
        yield Row(f"a {form} post, worker CPU", found["worker"], "µs")
        yield Row(f"a {form} post, Redis CPU from push to commit", found["redis"], "µs")
        yield Row(f"a {form} post in Redis, as input", found[TWEETS], "bytes")
        yield Row(f"a {form} post in Redis, as a result", found[RESULTS], "bytes")
    many = costs(bench, count, False, 16)
    yield Row("a packed post, CPU of 16 workers", many["worker"], "µs", "one worker", found["worker"])
    yield Row("the least busy of those, against an even share", 100 * many["least"], "%")
    posts = Posts({"text": bench.tweets[:1000], "entry": ["1800000000000-0"] * 1000})
    labelled = moodwire.load().predict(posts.texts)
    rolling = bench.median(lambda: seconds(lambda: [Increments().add(posts, labelled) for _ in range(1000)]))
    yield Row("rollups' part of a worker's CPU, packed", 100 * rolling / found["worker"], "%")


def knn_rows(bench: Bench) -> Iterator[Row]:
    model, texts = bench.scratch / "knn.model", csv_file(bench, 100_000)
    moodwire.train(*bench.labelled("labelled/semeval-train"), "knn").save(model)
    outputs = [bench.scratch / f"rate-{number}" for number in range(2)]
    with ExitStack() as stack:
        for process in [stack.enter_context(running(*peer("bare", model, texts, output))) for output in outputs]:
            process.wait()
    bare = sum(float(output.read_text()) for output in outputs)
    two = drain_rate(bench, lambda url: [*ours(url), "--processes", 2, "--model", model], 200_000, False)
    yield Row("two `knn` workers", two, "posts/s", "two bare `model.predict` processes", bare)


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
            execute(MOODWIRE, "push", csv_file(bench, 2_000_000), "--again", "--redis", server.url)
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
