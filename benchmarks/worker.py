"""One worker draining a full stream. The rate is taken between its first and last result, so start-up is left out."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import msgpack

import moodwire
from benchmarks.harness import MOODWIRE, Bench, Row, execute, peer, running
from benchmarks.peers import bayes
from tests.support.servers import RedisProcess, wait_for

TITLE = "One worker"
TWEETS, RESULTS = "moodwire:{main}:tweets", "moodwire:{main}:results"


def fill(bench: Bench, server: RedisProcess, count: int, plain: bool) -> None:
    with moodwire.Pipeline(server.url) as pipeline:
        pipeline.push(bench.posts(count), plain=plain)


def result_rate(server: RedisProcess, count: int) -> float:
    info = server.client.xinfo_stream(RESULTS)
    assert info["length"] == server.client.xinfo_stream(TWEETS)["entries-added"], "some posts have no result"
    first, last = (int(info[end][0].split(b"-")[0]) for end in ("first-entry", "last-entry"))
    return count * (1 - 1 / info["length"]) / (last - first) * 1000


def drain_rate(bench: Bench, command: Callable[[str], Sequence[object]], count: int, plain: bool) -> float:
    with bench.redis() as server:
        fill(bench, server, count, plain)
        entries = server.client.xlen(TWEETS)
        with running(*command(server.url)):
            wait_for(lambda: server.client.xlen(RESULTS) >= entries, 600)
        return result_rate(server, count)


def add_packed(server: RedisProcess, entries: int, texts: list[str]) -> None:
    """As another producer would, who keeps no list of them."""
    for _ in range(entries):
        server.client.xadd(TWEETS, {"packed": msgpack.packb({"v": 1, "columns": {"text": texts}})})


def backlog_rate(bench: Bench, packed_entries: int, count: int = 200_000) -> float:
    with bench.redis() as server:
        fill(bench, server, count, True)
        for _ in range(packed_entries):
            fill(bench, server, 2, False)
        execute(*ours(server.url), "--drain")
        return result_rate(server, count)


def redis_share(bench: Bench, count: int) -> float:
    """Of its one core, while a worker drains plain entries. At 100%, Redis alone sets the rate."""
    with bench.redis() as server:
        fill(bench, server, count, True)
        with running(*ours(server.url)):
            marks = []
            for done in (count // 10, count * 9 // 10):
                wait_for(lambda done=done: server.client.xlen(RESULTS) >= done)
                spent = server.client.info("cpu")
                marks.append((spent["used_cpu_sys_main_thread"] + spent["used_cpu_user_main_thread"], time.monotonic()))
    return 100 * (marks[1][0] - marks[0][0]) / (marks[1][1] - marks[0][1])


def ours(url: str) -> list[object]:
    return [MOODWIRE, "worker", "--redis", url]


def bayes_model(bench: Bench) -> Path:
    return bayes.saved(bench.scratch / "bayes.joblib", *bench.labelled("labelled/semeval-train"))


def rows(bench: Bench) -> Iterator[Row]:
    model, loop = bayes_model(bench), "redis-py and scikit-learn loop"
    own, theirs = bench.in_turns(
        partial(drain_rate, bench, ours, 2_000_000, False),
        partial(drain_rate, bench, lambda url: peer("loop", url, model, "packed"), 300_000, False),
    )
    yield Row("packed entries", own, "posts/s", loop, theirs)
    peers = {
        loop: (lambda url: peer("loop", url, model, "plain"), 100_000),
        "FastStream, batches, scikit-learn": (lambda url: peer("fast_stream", url, model), 60_000),
        "FastStream, a message at a time, VADER": (lambda url: peer("fast_stream", url), 8000),
    }
    jobs = (ours, 300_000), *peers.values()
    own, *others = bench.in_turns(*(partial(drain_rate, bench, *job, True) for job in jobs))
    for name, theirs in zip(peers, others, strict=True):
        yield Row("plain entries", own, "posts/s", name, theirs)
    yield Row("Redis's share of a core, plain entries", bench.median(lambda: redis_share(bench, 300_000)), "%")
    alone, mixed = bench.in_turns(*(partial(backlog_rate, bench, packed) for packed in (0, 1)))
    yield Row("a plain backlog in front of a packed entry", mixed, "posts/s", "the same alone", alone)
    for name, entries, texts in (("1 MB", 100, bench.tweets[:10_000]), ("8 MB", 36, ["a long post " * 66] * 10_000)):
        with bench.redis() as server:
            fill(bench, server, 100_000, True)
            add_packed(server, entries, texts)
            peak = execute(*ours(server.url), "--drain").megabytes
            yield Row(f"peak memory, another producer's entries of {name} behind plain ones", peak, "MB")
