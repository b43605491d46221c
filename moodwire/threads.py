"""Work in threads that do not hold up the exit, as an executor's would."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, Future, wait

WAKE_SECONDS = 0.25
"""The main thread must never wait for longer: a signal that reaches another thread is handled only when it wakes."""


def in_background(job: Callable[[], object]) -> Future[object]:
    outcome: Future[object] = Future()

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
