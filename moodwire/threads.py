"""Work in other threads. Every thread starts here, so that its failure always reaches the code that depends on it."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Self, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

WAKE_SECONDS = 0.25
"""The main thread must never wait for longer: a signal that reaches another thread is handled only when it wakes."""


def in_background(job: Callable[[], Outcome]) -> Future[Outcome]:
    """Starts a job whose outcome the caller will collect. Unlike an executor's, its thread does not delay the exit."""
    outcome: Future[Outcome] = Future()

    def run() -> None:
        try:
            outcome.set_result(job())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()  # noqa: TID251
    return outcome


async def in_thread(job: Callable[[], Outcome], stop: threading.Event | None = None) -> Outcome:
    """Awaits a job. If that is cancelled, it sets `stop` and waits for the job to end; with no `stop`, it leaves it."""
    import asyncio  # slow to import

    outcome = asyncio.wrap_future(in_background(job))
    try:
        return await asyncio.shield(outcome)
    except asyncio.CancelledError:
        if stop:
            stop.set()
            with suppress(Exception):
                await asyncio.shield(outcome)
        raise


class Background:
    """Jobs that run beside a `with` block. If one fails, `stop` is set, and leaving the block raises its error."""

    def __init__(self, stop: threading.Event, patience: float = math.inf) -> None:
        """Leaving the block sets `stop`, and waits up to `patience` seconds for the jobs to end."""
        self._stop = stop
        self._patience = patience
        self._jobs: list[Future[object]] = []
        self._failures: list[BaseException] = []

    def start(self, job: Callable[[], object]) -> None:
        def watched() -> None:
            try:
                job()
            except BaseException as error:
                self._failures.append(error)
                self._stop.set()

        self._jobs.append(in_background(watched))

    @property
    def is_running(self) -> bool:
        return not all(job.done() for job in self._jobs)

    def wait(self) -> None:
        """Waits for the jobs to end, but only briefly, so that the caller can keep watch in a loop."""
        wait(self._jobs, WAKE_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        self._stop.set()
        deadline = time.monotonic() + self._patience
        while self.is_running and time.monotonic() < deadline:
            self.wait()
        if self._failures and not raised:
            raise self._failures[0]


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


def read_ahead(items: Iterator[Item], count: int = 1) -> Iterator[Item]:
    """Fetches the next few items while the caller works on this one. No fetch may block for long, or give None."""
    with ThreadPoolExecutor(1) as fetcher:
        coming = deque(fetcher.submit(next, items, None) for _ in range(count))
        while (item := coming.popleft().result()) is not None:
            coming.append(fetcher.submit(next, items, None))
            yield item
