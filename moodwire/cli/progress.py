"""Progress on standard error: a bar on a terminal, and otherwise a line now and then."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from moodwire.threads import Background

DELAY_SECONDS = 0.4
LINE_SECONDS = 5.0

Describe = Callable[[], tuple[str, float | None]]
"""Says what has been done so far, and what share of the whole that is, if known."""


@contextmanager
def progress(describe: Describe, draw: bool = True) -> Iterator[None]:
    """Work that ends quickly shows nothing. `draw` is false when results go to the same terminal."""
    done = threading.Event()
    show = _draw if draw and sys.stderr.isatty() else _log
    with Background(done) as background:
        background.start(lambda: show(describe, done))
        yield


def _log(describe: Describe, done: threading.Event) -> None:
    started, pause = time.monotonic(), LINE_SECONDS
    while not done.wait(pause):
        text, share = describe()
        logging.getLogger("moodwire").info(
            text if share is None else f"{text} ({share:.0%})", extra={"event": "progress"}
        )
        pause = min(max(pause, (time.monotonic() - started) / 4), 300)


def _draw(describe: Describe, done: threading.Event) -> None:
    if done.wait(DELAY_SECONDS):
        return
    from rich import progress as bars
    from rich.console import Console

    columns = bars.BarColumn(), bars.TaskProgressColumn(), bars.TextColumn("{task.description}", markup=False)
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False) as display:
        task = display.add_task("", total=None)
        while not done.wait(0.1):
            text, share = describe()
            display.update(task, description=text, total=None if share is None else 1, completed=share or 0)
            display.refresh()
