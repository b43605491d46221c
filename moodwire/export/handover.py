"""Hands a consumer group's results to the program that reads standard output, and decides when it has them.

Bytes that were written to a pipe may still lie in its buffer, or in the program's own. So a result is acknowledged
only when the program has read far past it, or has come back for the last line and then stayed alive for a while.
"""

import fcntl
import os
import select
import stat
import sys
import termios
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from io import BytesIO
from typing import BinaryIO

from moodwire.errors import MoodwireError
from moodwire.export.output import write_results
from moodwire.store.results import Chooser, Delivery

READ_AHEAD_BYTES = 1 << 20
"""More than a pipe and the input buffers of the usual programs hold together."""
GRACE_SECONDS = 1.0
LOOK_MS = 2


class ReaderGoneError(MoodwireError):
    def __init__(self) -> None:
        super().__init__(
            "The program that reads the results has stopped. Those that it may not have handled stay in the group, "
            "and come again on the next run; their `key` tells repeats."
        )


@dataclass
class Owed:
    acknowledge: Callable[[], None]
    end: int
    """How many bytes had been taken for the pipe when this delivery ended."""
    due_at: float | None = None


def hand_over(deliveries: Iterable[Delivery | None], choose: Chooser, out: BinaryIO, stop: threading.Event) -> None:
    """Writes JSON Lines. A file or a terminal has a result as soon as it is written."""
    mode = os.fstat(out.fileno()).st_mode
    if not (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)):
        for delivery in filter(None, deliveries):
            write_results(out, choose(delivery.batches))
            delivery.acknowledge()
        return
    pipe = Pipe(out, stop)
    try:
        for waiting in deliveries:
            if waiting:
                write_results(lines := BytesIO(), choose(waiting.batches))
                pipe.write(lines.getvalue(), waiting.acknowledge)
            else:
                pipe.settle()
        pipe.close()
    except (BrokenPipeError, ConnectionResetError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), out.fileno())  # or Python's own flush at exit would fail too
        raise ReaderGoneError from None


class Pipe:
    def __init__(self, out: BinaryIO, stop: threading.Event) -> None:
        self._out = out
        self._stop = stop
        self._owed: deque[Owed] = deque()
        self._taken = 0
        self._last_line = b""
        """Held back. A program that reads it has handled all that it had read before."""
        self._hang_up = select.poll()
        self._hang_up.register(out, 0)

    def write(self, lines: bytes, acknowledge: Callable[[], None]) -> None:
        self._taken += len(lines)
        self._owed.append(Owed(acknowledge, self._taken))
        if lines:
            start = lines.rfind(b"\n", 0, -1) + 1
            self._send(self._last_line + lines[:start])
            self._last_line = lines[start:]
        self._acknowledge_due()

    def settle(self) -> None:
        """Sends the held line, and starts the wait before acknowledging. Call it when no results are waiting."""
        if self._wait_until_read() and self._last_line:
            self._send(self._last_line)
            self._last_line = b""
        if self._wait_until_read():
            for owed in self._owed:
                owed.due_at = owed.due_at or time.monotonic() + GRACE_SECONDS
        self._acknowledge_due()

    def close(self) -> None:
        self.settle()
        if self._taken and self._owed and (due_at := self._owed[-1].due_at):
            self._watch(max(due_at - time.monotonic(), 0) * 1000)
        for owed in self._owed:
            if owed.due_at:
                owed.acknowledge()

    def _send(self, data: bytes) -> None:
        self._out.write(data)
        self._out.flush()

    def _acknowledge_due(self) -> None:
        self._watch(0)
        while self._owed and self._is_due(self._owed[0]):
            self._owed.popleft().acknowledge()

    def _is_due(self, owed: Owed) -> bool:
        is_far_behind = self._taken - len(self._last_line) - owed.end >= READ_AHEAD_BYTES
        return is_far_behind or (owed.due_at is not None and owed.due_at <= time.monotonic())

    def _wait_until_read(self) -> bool:
        """Waits for the pipe to empty. It returns False if that does not happen soon after a request to stop."""
        patience_ms = GRACE_SECONDS * 1000
        while self._unread_bytes():
            self._watch(LOOK_MS)
            if self._stop.is_set() and (patience_ms := patience_ms - LOOK_MS) < 0:
                return False
        return True

    def _unread_bytes(self) -> int:
        is_pipe = stat.S_ISFIFO(os.fstat(self._out.fileno()).st_mode)
        request = termios.TIOCOUTQ if sys.platform == "linux" and not is_pipe else termios.FIONREAD
        return int.from_bytes(fcntl.ioctl(self._out, request, bytes(4)), sys.byteorder)

    def _watch(self, milliseconds: float) -> None:
        if self._hang_up.poll(milliseconds):
            raise BrokenPipeError
