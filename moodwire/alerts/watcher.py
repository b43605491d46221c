"""The loop that keeps a pipeline's alerts. Of several watchers, leases in Redis let one act at a time."""

import logging
import secrets
import threading
import time
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from moodwire.alerts.evidence import Evidence
from moodwire.alerts.rises import HISTORY_MINUTES
from moodwire.alerts.rules import MoodReview, Stalls
from moodwire.alerts.webhook import Webhook
from moodwire.connection.failures import NotSetUpError
from moodwire.errors import MoodwireError, UnavailableError
from moodwire.store import alerts, rollups
from moodwire.store.alerts import AlertLog
from moodwire.store.health import STALLS, Problem, Status
from moodwire.store.status import status
from moodwire.store.store import Store

logger = logging.getLogger("moodwire")

LOOK_SECONDS = 2.0
MOOD_SECONDS = 10.0
NEW_WEBHOOK_SECONDS = 600
"""A webhook that is given for the first time also gets the events of the last so many seconds."""


class Watcher:
    def __init__(self, store: Store, stall_after: float, webhook_url: str | None) -> None:
        self._store = store
        self._webhook = Webhook(webhook_url, store.name) if webhook_url else None
        self._owner = secrets.token_hex(8)
        self._moods_at = 0.0
        self._stalls = Stalls(stall_after)
        # Redis cannot keep the alert about its own absence, so that one has a log in this process.
        self._outage_log, self._outages = AlertLog(), Stalls(stall_after)

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            self.look(time.time())
            stop.wait(LOOK_SECONDS)
        with suppress(MoodwireError):
            self._lease(alerts.LOG_NAME, ms=0)
            if self._webhook:
                self._lease(self._webhook.name, ms=0)

    def look(self, now: float) -> None:
        outage = []
        try:
            report = status(self._store)
            with suppress(NotSetUpError):  # Redis is there, and has no pipeline to watch
                self._review(report, now)
        except MoodwireError as error:
            outage = [Problem("redis_away", str(error))]
        self._report_outage(outage, now)
        if self._webhook and not outage:
            with suppress(MoodwireError):
                self._deliver(self._webhook, now)

    def _report_outage(self, outage: list[Problem], now: float) -> None:
        log = self._outage_log
        known = log.last_number
        self._outages.review(log, outage, now)
        _log_events(log, after=known)
        while log.events and (not self._webhook or self._webhook.send(log.events[0])):
            del log.events[0]

    def _review(self, report: Status, now: float) -> None:
        if (stored := self._lease(alerts.LOG_NAME)) is None:
            return
        if (log := alerts.parse_alerts(stored)) is None:
            logger.error("The log of alerts in Redis is damaged, so it starts afresh.", extra={"event": "alerts_reset"})
            alerts.save(self._store, alerts.LOG_NAME, self._owner, log := AlertLog())
        known, evidence = log.last_number, Evidence(self._store)
        self._stalls.review(log, [problem for problem in report.problems if problem.cause in STALLS], now)
        if now - self._moods_at >= MOOD_SECONDS:
            self._moods_at = now
            with suppress(UnavailableError):  # an unreachable partition is a stall, and has its own alert
                series = rollups.read(self._store.partitions, 60, now - 60 * HISTORY_MINUTES, now)
                MoodReview(log, series, now, evidence).run()
        if log.last_number != known and alerts.save_alerts(self._store, log, self._owner, evidence.sources):
            _log_events(log, after=known)

    def _deliver(self, webhook: Webhook, now: float) -> None:
        """Sends the events that a webhook has not had. Its lease's document has the number of the last one sent."""
        if (stored := self._lease(webhook.name)) is None:
            return
        try:
            sent = msgspec.json.decode(stored, type=_Delivery).sent
        except msgspec.DecodeError:  # a new webhook has no such number
            alerts.save(self._store, webhook.name, self._owner, _Delivery(sent := (now - NEW_WEBHOOK_SECONDS) * 1000))
        for event in alerts.read_alerts(self._store).events:
            if event.number <= sent:
                continue
            if not webhook.send(replace(event, alert=alerts.with_texts(self._store, event.alert))):
                return
            if not alerts.save(self._store, webhook.name, self._owner, _Delivery(event.number)):
                return

    def _lease(self, name: str, ms: int = alerts.LEASE_MS) -> bytes | None:
        return alerts.renew_lease(self._store.first, name=name, owner=self._owner, ms=ms)


class _Delivery(msgspec.Struct):
    sent: float


def _log_events(log: AlertLog, after: int) -> None:
    for event in log.events:
        if event.number > after:
            logger.warning("Alert %s: %s", event.state, event.alert.message, extra={"event": f"alert_{event.state}"})
