"""How the rate grows with Redis servers, on plain entries, where Redis is the limit.

Two cores cannot keep several servers busy. So each is slowed to a small share of a core, by letting it run only
during its own turns, and the rest of the machine is left for the worker.
"""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import cycle

import moodwire
from benchmarks.harness import MOODWIRE, Bench, Row, execute, running
from benchmarks.worker import ours
from moodwire.threads import Background
from tests.support.servers import RedisProcess, wait_for

TITLE = "More Redis servers"
SERVERS = (1, 2, 4)
PARTITIONS_A_SERVER = 4
POSTS_A_SERVER = 100_000
TURNS, TURN_SECONDS = 8, 0.005
SLOTS = 16_384


@contextmanager
def cluster(bench: Bench, count: int) -> Iterator[list[RedisProcess]]:
    """`redis-cli` makes none of under three primaries, so the slots are dealt here."""
    options = "--cluster-enabled", "yes", "--appendonly", "yes", "--auto-aof-rewrite-percentage", "0"
    with ExitStack() as stack:
        nodes = [stack.enter_context(RedisProcess(bench.scratch, *options)) for _ in range(count)]
        for number, node in enumerate(nodes):
            first, end = number * SLOTS // count, (number + 1) * SLOTS // count
            node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", first, end - 1)
            node.client.execute_command("CLUSTER", "MEET", "127.0.0.1", nodes[0].port)
        wait_for(lambda: all(node.client.execute_command("CLUSTER INFO")["cluster_state"] == "ok" for node in nodes))
        yield nodes


def take_turns(pids: list[int], stop: threading.Event) -> None:
    """Lets each process run during one turn in TURNS."""
    for turn in cycle(range(TURNS)):
        for number, pid in enumerate(pids):
            os.kill(pid, signal.SIGCONT if number == turn else signal.SIGSTOP)
        if stop.wait(TURN_SECONDS):
            break
    for pid in pids:
        os.kill(pid, signal.SIGCONT)


def drain_rate(bench: Bench, servers: int, slowed: bool) -> float:
    count, stop = POSTS_A_SERVER * servers, threading.Event()
    with cluster(bench, servers) as nodes, moodwire.Pipeline(url := nodes[0].url) as pipeline:
        execute(MOODWIRE, "init", "--partitions", PARTITIONS_A_SERVER * servers, "--redis", url)
        for start in range(0, count, 1000):  # without ids, each call goes to the next partition
            pipeline.push([bench.tweets[row % len(bench.tweets)] for row in range(start, start + 1000)], plain=True)
        streams = [(node.client, key) for node in nodes for key in node.client.scan_iter("*:results")]
        with Background(stop) as background, running(*ours(url)):
            if slowed:
                background.start(partial(take_turns, [node.process.pid for node in nodes], stop))
            wait_for(lambda: sum(client.xlen(key) for client, key in streams) == count, 600)
        ends = [client.xinfo_stream(key)[end][0] for client, key in streams for end in ("first-entry", "last-entry")]
    times = [int(entry.split(b"-")[0]) / 1000 for entry in ends]
    return count / (max(times) - min(times))


def rows(bench: Bench) -> Iterator[Row]:
    for slowed, speed in ((True, f"each on 1/{TURNS} of a core"), (False, "at full speed")):
        one, *more = bench.in_turns(*(partial(drain_rate, bench, servers, slowed) for servers in SERVERS))
        for servers, rate in zip(SERVERS[1:], more, strict=True):
            yield Row(f"{servers} servers, {speed}", rate, "posts/s", "one server", one)
