"""Log lines on standard error: sentences for people, or JSON for collectors."""

import logging
import sys
import time
from contextlib import suppress

from moodwire.cli.terminal import printable


class _Lines(logging.Handler):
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


def set_up(style: str = "bare", quiet: bool = False) -> None:
    log = logging.getLogger("moodwire")
    log.handlers = [_Lines(style)]
    log.setLevel(logging.INFO)
    log.filters = [lambda record: getattr(record, "event", "") not in ("started", "stopped")] if quiet else []
    log.propagate = False
