"""What signals do."""

import _thread
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from moodwire.threads import in_background

STOPPING = (signal.SIGINT, signal.SIGTERM)


def interrupt_on_sigterm() -> None:
    """So that a command that is told to stop cleans up as it does for Ctrl-C."""
    for number in STOPPING:
        signal.signal(number, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # under nohup it stays ignored
        signal.signal(signal.SIGHUP, _hang_up)


def _hang_up(*_: object) -> None:
    """A closed terminal counts as one SIGTERM, although the shell and the kernel may each send a SIGHUP."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.raise_signal(signal.SIGTERM)


@contextmanager
def stop_request() -> Iterator[threading.Event]:
    """An event that the first SIGINT or SIGTERM sets. A second one exits at once."""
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
    """A supervisor holds this process's standard input open for as long as it lives."""

    def watch() -> None:
        try:
            os.read(sys.stdin.fileno(), 1)
        finally:
            os._exit(1)

    in_background(watch)
