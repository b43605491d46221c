"""The HTTP API on kept connections, each of which sends its next request when it has its answer."""

import json
import re
import selectors
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import cycle

import httpx

from benchmarks.harness import MOODWIRE, Bench, Row, execute, peer, running
from benchmarks.worker import fill
from tests.support.servers import free_port, wait_for

TITLE = "The HTTP API"
SECONDS = 3.0
PAGED_POSTS = 50_000
HEAD = b"POST /v1/classify HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"


def requests_of(texts: list[str], size: int, **more: str) -> list[bytes]:
    bodies = (json.dumps({"texts": texts[at : at + size]} | more).encode() for at in range(0, len(texts) - size, size))
    return [HEAD % len(body) + body for body in bodies]


def is_whole(answer: bytearray) -> bool:
    head = re.match(rb"HTTP/1.1 (\d+).*?content-length: (\d+).*?\r\n\r\n", answer, re.DOTALL)
    assert not head or head[1] == b"200", answer
    return bool(head) and len(answer) == head.end() + int(head[2])


def request_rate(port: int, requests: list[bytes], connections: int) -> float:
    """The client is bare sockets, as an HTTP library would cost more than either server."""
    coming, answered = cycle(requests), 0
    with ExitStack() as stack, selectors.DefaultSelector() as selector:
        started = time.perf_counter()
        for _ in range(connections):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            selector.register(connection, selectors.EVENT_READ, bytearray())
            connection.sendall(next(coming))
        while (spent := time.perf_counter() - started) < SECONDS:
            for (connection, _, _, answer), _ in selector.select(60):
                answer += connection.recv(1 << 16)
                if is_whole(answer):
                    answer.clear()
                    answered += 1
                    connection.sendall(next(coming))
    return answered / spent


@contextmanager
def listening(*command: object) -> Iterator[int]:
    """The command's last argument is the port, which is added here."""

    def answers() -> bool:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True
        return False

    with running(*command, port := free_port()):
        wait_for(answers, 300)
        yield port


def paging_rate(port: int) -> float:
    count, after, started = 0, "", time.perf_counter()
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"Authorization": "Bearer t"}, timeout=60) as client:
        while (page := client.get("/v1/results", params={"after": after, "limit": 1000}).json())["results"]:
            count, after = count + len(page["results"]), page["next"]
    assert count == PAGED_POSTS
    return count / (time.perf_counter() - started)


def rows(bench: Bench) -> Iterator[Row]:
    with listening(MOODWIRE, "serve", "--model", "default", "--port") as ours, listening(*peer("fast_api")) as theirs:
        for size in (1, 100):
            requests = requests_of(bench.tweets, size)
            for connections in (1, 16):
                rates = bench.in_turns(*(partial(request_rate, port, requests, connections) for port in (ours, theirs)))
                job = f"`/v1/classify`, {size} text(s) a request, {connections} connection(s)"
                yield Row(job, rates[0], "requests/s", "FastAPI, uvicorn and VADER", rates[1])
        [rate] = bench.in_turns(partial(request_rate, ours, requests_of(bench.tweets, 100, toward="the"), 16))
        yield Row("`/v1/classify` with `toward`, 100 texts a request, 16 connections", rate, "requests/s")
    for form in ("packed", "plain"):
        with bench.redis() as server:
            fill(bench, server, PAGED_POSTS, form == "plain")
            execute(MOODWIRE, "worker", "--drain", "--redis", server.url)
            with listening(MOODWIRE, "serve", "--redis", server.url, "--token", "t", "--port") as port:
                rate = bench.median(partial(paging_rate, port))
            yield Row(f"`/v1/results`, 1,000 {form} results a page", rate, "posts/s")
