"""How a command's process logs, and what signals do to it."""

import _thread
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from moodwire.cli.terminal import printable
from moodwire.threads import in_background


class _Lines(logging.Handler):
    """Writes to standard error: sentences for people, or JSON for collectors."""

    def __init__(self, style: str) -> None:
        super().__init__()
        self._style = style

    def emit(self, record: logging.LogRecord) -> None:
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
        if self._style == "json":
            import json

            event = getattr(record, "event", "message")
            fields = {"time": stamp, "level": record.levelname.lower(), "event": event, "pid": record.process}
            line = json.dumps(fields | {"message": record.getMessage()})
        else:
            line = (f"{stamp} " if self._style == "text" else "") + printable(record.getMessage())
        with suppress(OSError):  # a closed log must not stop the work
            sys.stderr.write(line + "\n")  # looked up each time: a progress bar puts its own in place


def set_up_logs(style: str = "bare", quiet: bool = False) -> None:
    log = logging.getLogger("moodwire")
    log.handlers = [_Lines(style)]
    log.setLevel(logging.INFO)
    log.filters = [lambda record: getattr(record, "event", "") not in ("started", "stopped")] if quiet else []
    log.propagate = False


STOPPING = (signal.SIGINT, signal.SIGTERM)


def interrupt_on_sigterm() -> None:
    """Makes a command that is told to stop clean up as it does for Ctrl-C."""
    for number in STOPPING:
        signal.signal(number, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # under nohup it stays ignored
        signal.signal(signal.SIGHUP, _hang_up)


def _hang_up(*_: object) -> None:
    """Counts a closed terminal as one SIGTERM, although the shell and the kernel may each send a SIGHUP."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.raise_signal(signal.SIGTERM)


@contextmanager
def stop_request() -> Iterator[threading.Event]:
    """Yields an event that the first SIGINT or SIGTERM sets. A second one exits at once."""
    stop = threading.Event()
    received: list[int] = []

    def handle(number: int, _: object) -> None:
        if received:
            os._exit(128 + number)
        received.append(number)
        _thread.start_new_thread(stop.set, ())  # the interrupted code may hold the event's lock

    for number in STOPPING:
        signal.signal(number, handle)
    try:
        yield stop
    finally:
        interrupt_on_sigterm()


def exit_with_parent() -> None:
    """Exits when standard input closes, which a supervisor holds open for as long as it lives."""

    def watch() -> None:
        try:
            os.read(sys.stdin.fileno(), 1)
        finally:
            os._exit(1)

    in_background(watch)
