"""When a worker trims its partition, and whether it must wait for a reader of results."""

import logging
import time

from moodwire.errors import UnavailableError
from moodwire.store.problems import rolling, slow_reader
from moodwire.store.retention import Retention

log = logging.getLogger("moodwire")

REPORT_SECONDS = 300
TRIM_SECONDS = 1.0
TRIMS_A_CAP = 16


class Trimmer:
    def __init__(self, retention: Retention, lanes: int) -> None:
        """With many lanes each trims less often, so that an idle worker stays idle."""
        self._seconds = max(TRIM_SECONDS, lanes / 2)
        self._retention = retention
        self._due_at = 0.0
        self._due_written = 0
        self._unreported = 0
        self._report_at = 0.0

    def saw(self, written: int) -> None:
        """At full speed a second's results could overrun a small cap, so bytes make a trim due as well."""
        if written >= self._due_written:
            self._due_at = 0.0

    def make_room(self) -> None:
        """Trim if it is time. Raises while unread results fill their cap."""
        if time.monotonic() < self._due_at:
            return
        trimmed = self._retention.trim()
        self._report(trimmed.unread)
        if trimmed.slow_reader is not None:
            raise UnavailableError(slow_reader(trimmed.slow_reader))
        caps = self._retention.caps()
        self._due_at = time.monotonic() + self._seconds
        self._due_written = trimmed.written + min(caps["tweets"], caps["results"]) // TRIMS_A_CAP

    def _report(self, dropped_unread: int) -> None:
        self._unreported += dropped_unread
        if self._unreported and time.monotonic() >= self._report_at:
            log.warning(rolling(self._unreported), extra={"event": "rolling"})
            self._unreported, self._report_at = 0, time.monotonic() + REPORT_SECONDS
