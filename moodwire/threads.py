"""Work in threads that do not hold up the exit, as an executor's would."""

import threading
from collections.abc import Callable
from concurrent.futures import Future


def in_background(job: Callable[[], object]) -> Future[object]:
    outcome: Future[object] = Future()

    def run() -> None:
        try:
            outcome.set_result(job())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome
