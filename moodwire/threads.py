"""Work in other threads."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

WAKE_SECONDS = 0.25
"""The main thread must never wait for longer: a signal that reaches another thread is handled only when it wakes."""


def in_background(job: Callable[[], Outcome]) -> Future[Outcome]:
    """Unlike an executor's, this thread does not hold up the exit."""
    outcome: Future[Outcome] = Future()

    def run() -> None:
        try:
            outcome.set_result(job())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


def together(jobs: Iterable[Callable[[], object]]) -> None:
    """Returns when every job has ended, and raises as soon as one fails."""
    running = set(map(in_background, jobs))
    while running:
        ended, running = wait(running, WAKE_SECONDS, FIRST_EXCEPTION)
        for outcome in ended:
            outcome.result()


def overlapped(work: Callable[[Item], Outcome], items: Iterable[Item], threads: int) -> Iterator[tuple[Item, Outcome]]:
    """Each item with its outcome, in order. For work that lets go of the interpreter's lock, as kernels do."""
    started: deque[tuple[Item, Future[Outcome]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            started.append((item, pool.submit(work, item)))
            if len(started) > threads:
                oldest, outcome = started.popleft()
                yield oldest, outcome.result()
        yield from ((item, outcome.result()) for item, outcome in started)


def read_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Fetches the next item while the caller works on this one. No fetch may block for long, or give None."""
    with ThreadPoolExecutor(1) as fetcher:
        coming = fetcher.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = fetcher.submit(next, items, None)
            yield item
