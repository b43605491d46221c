"""A worker: its lanes, its heartbeat, and when it ends."""

import logging
import os
import secrets
import socket
import threading
import time
from contextlib import suppress

from moodwire.connection.failures import Waiter
from moodwire.errors import MoodwireError, UnavailableError
from moodwire.models.classifier import Classifier
from moodwire.store.registry import Registry
from moodwire.store.status import Snapshot
from moodwire.store.store import Store
from moodwire.store.workers import beat, sign_off
from moodwire.threads import WAKE_SECONDS, Background
from moodwire.worker.labeller import Labeller
from moodwire.worker.lane import Lane, Shared
from moodwire.worker.live import LiveModel, LiveTopics
from moodwire.worker.settings import WorkerSettings

log = logging.getLogger("moodwire")

BEAT_SECONDS = 1.0
FEWEST_LANES = 5
"""Redis answers all the lanes that wait for it at once. With fewer, it would then idle while they classify."""
STUCK_SECONDS = 300.0


class Worker:
    def __init__(self, store: Store, settings: WorkerSettings, stop: threading.Event, model: Classifier | None = None):
        Waiter(stop).persist(store.set_up)
        self._store = store
        self._stop = stop
        self._created = store.settings.created
        partitions = store.partitions * max(FEWEST_LANES // len(store.partitions), 1)
        name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}"
        models = Waiter(stop).persist(lambda: LiveModel(Registry(store), model))
        topics, labeller = Waiter(stop).persist(lambda: LiveTopics(store)), Labeller(settings.claim_after)
        self._shared = Shared(name, store, settings, models, stop, len(partitions), topics, labeller)
        self._lanes = [Lane(self._shared, one, number) for number, one in enumerate(partitions)]
        self._last_beat = (time.monotonic(), 0)

    @property
    def processed(self) -> int:
        return sum(lane.processed for lane in self._lanes)

    def run(self) -> None:
        """Work until a stop is requested or, when draining, until nothing is left. Batches in hand are finished."""
        name, model = self._shared.name, self._shared.models.current.id
        log.info("Worker %s reads %s with model %s.", name, self._store.name, model, extra={"event": "started"})
        self._beat()
        with Background(self._stop, patience=0) as background:
            for job in (self._keep_beating, *(lane.run for lane in self._lanes)):
                background.start(job)
            while not self._stop.is_set() and not self._drained():
                self._keep_watch()
            self._stop.set()
            while background.is_running:
                background.wait()
                self._keep_watch()
        log.info("Worker %s labelled %d posts.", name, self.processed, extra={"event": "stopped"})

    def _drained(self) -> bool:
        if self._shared.news.wait(WAKE_SECONDS):
            self._shared.news.clear()
            with suppress(UnavailableError):
                return all(Snapshot(partition).drained for partition in self._store.partitions)
        return False

    def _keep_watch(self) -> None:
        """A worker that is slow keeps its entries. One that is stuck loses them, and in the end exits."""
        if (seconds := self._shared.labeller.seconds_in_slice) is None:
            return
        claim_after = self._shared.settings.claim_after
        if seconds > (limit := max(STUCK_SECONDS, 2 * claim_after)):
            raise MoodwireError(
                f"The model has not answered for {limit:.0f} s, so this worker gives up. Start it again."
            )
        if seconds < claim_after:
            for lane in self._lanes:
                lane.keep_claim()

    def _keep_beating(self) -> None:
        while not self._stop.wait(BEAT_SECONDS):
            self._beat()
        with suppress(UnavailableError):
            sign_off(self._store, self._shared.name)

    def _beat(self) -> None:
        """Lanes report and repair outages, so a beat that fails is only skipped."""
        now, processed = time.monotonic(), self.processed
        rate = (processed - self._last_beat[1]) / max(now - self._last_beat[0], BEAT_SECONDS)
        self._last_beat = now, processed
        report = {"model": self._shared.models.current.id, "processed": processed, "rate": round(rate, 1)}
        with suppress(UnavailableError):
            self._store.refresh()
            created = self._store.settings.created
            live = beat(self._store, self._shared.name, report, wiped=created != self._created)
            if created != self._created:
                log.error(
                    "Another client deleted the pipeline's keys; what they held is lost.", extra={"event": "wiped"}
                )
                self._created = created
            self._shared.topics.follow()
            self._shared.models.follow(live)
