"""Several streams read as one."""

import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from moodwire.producer.feeds.feed import DroppedError, Frame
from moodwire.threads import in_background

LOOK_SECONDS = 0.25


def merged(addresses: Callable[[], set[str]], stream: Callable[[str], Iterator[Frame]]) -> Iterator[Frame]:
    """The frames of every address. Streams open and close as the addresses change, and if one ends, all do."""
    frames: queue.SimpleQueue[Frame] = queue.SimpleQueue()
    readers: dict[str, tuple[threading.Event, Future[None]]] = {}

    def read(address: str, unwanted: threading.Event) -> None:
        for frame in stream(address):
            frames.put(frame)
            if unwanted.is_set():
                return

    try:
        while not (ended := [reader for _, reader in readers.values() if reader.done()]):
            wanted = addresses()
            for address in readers.keys() - wanted:
                readers.pop(address)[0].set()
            for address in wanted - readers.keys():
                unwanted = threading.Event()
                readers[address] = unwanted, in_background(partial(read, address, unwanted))
            with suppress(queue.Empty):
                yield frames.get(timeout=LOOK_SECONDS)
        for _ in range(frames.qsize()):
            yield frames.get()
        raise ended[0].exception() or DroppedError("it closed the connection")
    finally:
        for unwanted, _ in readers.values():
            unwanted.set()
