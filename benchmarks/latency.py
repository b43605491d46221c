"""From XADD to the result's arrival at a reader, at a steady rate of plain posts."""

import select
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from benchmarks.harness import Bench, Row, peer, running
from benchmarks.worker import RESULTS, TWEETS, fill, ours
from tests.support.servers import RedisProcess, wait_for

TITLE = "Latency"
SECONDS = 5


def delays(bench: Bench, server: RedisProcess, rate: int) -> list[float]:
    """One thread sends on schedule and waits for results in between, so no thread's wait for another is measured."""
    pool = server.client.connection_pool
    sender, reader = pool.get_connection(), pool.get_connection()
    posts, sent, found = list(bench.posts(rate * SECONDS)), {}, []
    reader.send_command("XREAD", "BLOCK", 0, "STREAMS", RESULTS, "$")
    started = time.perf_counter() + 0.1
    while len(found) < len(posts):
        wait = started + len(sent) / rate - time.perf_counter() if len(sent) < len(posts) else 1
        if wait <= 0:
            post = posts[len(sent)]
            sent[post["id"].encode()] = time.perf_counter()
            sender.send_command("XADD", TWEETS, "*", "id", post["id"], "text", post["text"])
            sender.read_response()
        elif select.select([reader._sock], [], [], wait)[0]:
            entries = reader.read_response()[0][1]
            found += [time.perf_counter() - sent[fields[1]] for _, fields in entries]
            reader.send_command("XREAD", "BLOCK", 0, "STREAMS", RESULTS, entries[-1][0])
    return found


def p99(bench: Bench, command: Callable[[str], Sequence[object]], rate: int) -> float:
    with bench.redis() as server:
        fill(bench, server, 100, True)
        with running(*command(server.url)):
            wait_for(lambda: server.client.xlen(RESULTS) == 100)
            return statistics.quantiles(delays(bench, server, rate), n=100)[98] * 1000


def rows(bench: Bench) -> Iterator[Row]:
    for rate in (300, 1000):  # FastStream is near its limit at the second
        commands = ours, partial(peer, "fast_stream"), partial(peer, "relay")
        own, theirs, least = bench.in_turns(*(partial(p99, bench, command, rate) for command in commands))
        yield Row(f"p99 at {rate:,} posts/s", own, "ms", "FastStream, a message at a time, VADER", theirs)
        yield Row(f"p99 at {rate:,} posts/s", own, "ms", "a loop that only copies the entries", least)
