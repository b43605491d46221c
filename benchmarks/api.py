"""POST /v1/classify on kept connections, each of which sends its next request when it has its answer."""

import json
import re
import selectors
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import cycle

from benchmarks.harness import MOODWIRE, Bench, Row, peer, running
from tests.support.servers import free_port, wait_for

TITLE = "The HTTP API"
SECONDS = 3.0
HEAD = b"POST /v1/classify HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"


def requests_of(texts: list[str], size: int) -> list[bytes]:
    bodies = (json.dumps({"texts": texts[at : at + size]}).encode() for at in range(0, len(texts) - size, size))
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


def rows(bench: Bench) -> Iterator[Row]:
    with listening(MOODWIRE, "serve", "--model", "default", "--port") as ours, listening(*peer("fast_api")) as theirs:
        for size in (1, 100):
            requests = requests_of(bench.tweets, size)
            for connections in (1, 16):
                rates = bench.in_turns(*(partial(request_rate, port, requests, connections) for port in (ours, theirs)))
                job = f"`/v1/classify`, {size} text(s) a request, {connections} connection(s)"
                yield Row(job, rates[0], "requests/s", "FastAPI, uvicorn and VADER", rates[1])
