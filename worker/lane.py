"""One consumer's loop over one partition: read, classify, commit."""

import logging
import threading
import time
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial

from moodwire.connection.address import BLOCK_MS
from moodwire.connection.failures import StoppedError, Waiter
from moodwire.errors import MoodwireError, UnavailableError
from moodwire.posts import MENTIONS_FIELD
from moodwire.results import Predictions
from moodwire.store.health import rolling, slow_reader
from moodwire.store.retention import Retention
from moodwire.store.store import Partition, Store
from moodwire.store.workers import InputConsumer
from moodwire.wire import entries
from moodwire.wire.entries import Decoded
from moodwire.worker.commit import commit
from moodwire.worker.inbox import Batch, Inbox, Suspect, next_read_size
from moodwire.worker.labeller import Labeller
from moodwire.worker.live import LiveModel, LiveTopics
from moodwire.worker.poison import Suspects, condemned_whole
from moodwire.worker.settings import WorkerSettings

log = logging.getLogger("moodwire")

DRAIN_BLOCK_MS = 20
LONGEST_ROUND_SECONDS = 1.0
"""In a round, each of the worker's lanes labels one batch."""
ROUNDS_A_CLAIM = 4
RENEWALS_A_CLAIM = 4
QUIET_SECONDS = 0.5
REPORT_SECONDS = 300
TRIM_SECONDS = 1.0
TRIMS_A_CAP = 16


@dataclass(frozen=True)
class Shared:
    """What the lanes of one worker have in common."""

    name: str
    store: Store
    settings: WorkerSettings
    models: LiveModel
    stop: threading.Event
    lanes: int
    topics: LiveTopics
    labeller: Labeller
    news: threading.Event = field(default_factory=threading.Event)
    """Set when a draining lane finds nothing to read."""


class Lane:
    def __init__(self, shared: Shared, partition: Partition, number: int) -> None:
        settings = shared.settings
        self._shared = shared
        self._consumer = InputConsumer(partition, f"{shared.name}/{number}")
        self._inbox = Inbox(self._consumer, settings.claim_after, DRAIN_BLOCK_MS if settings.drain else BLOCK_MS)
        self._suspects = Suspects(partition, shared.name)
        self._trimmer = Trimmer(Retention(shared.store, partition), shared.lanes)
        self._seconds_a_batch = min(settings.claim_after / ROUNDS_A_CLAIM, LONGEST_ROUND_SECONDS) / shared.lanes
        self._read_size = 1
        self._spent = 0.0
        self._claimed_at: float | None = None
        self.processed = 0

    def run(self) -> None:
        waiter = Waiter(self._shared.stop)
        with suppress(StoppedError):
            while not self._shared.stop.is_set():
                try:
                    self._step()
                except UnavailableError as error:
                    self._consumer.may_have_pending, self._read_size = True, 1
                    waiter.wait(error, QUIET_SECONDS)
                else:
                    waiter.succeeded()
        with suppress(UnavailableError):
            self._suspects.withdraw()
            self._consumer.leave()

    def keep_claim(self) -> None:
        """Renews the claim on the batch in hand, if that is due. It is called from another thread."""
        claimed_at = self._claimed_at
        if claimed_at and time.monotonic() - claimed_at > self._shared.settings.claim_after / RENEWALS_A_CLAIM:
            with suppress(UnavailableError):
                self._consumer.renew()
                self._claimed_at = self._claimed_at and time.monotonic()

    def _step(self) -> None:
        self._suspects.withdraw()
        self._trimmer.make_room()
        self._claimed_at = None
        batch = self._inbox.next_batch(self._read_size)
        self._claimed_at = time.monotonic()
        if isinstance(batch, Suspect):
            self._work_alone(batch.entry)
        elif batch.runs:
            for part in batch.split():
                self._work(part)
        elif not self._consumer.may_have_pending:
            self._read_size = 1
            if self._shared.settings.drain:
                self._shared.news.set()

    def _work(self, batch: Batch) -> None:
        try:
            with self._shared.labeller.turn if batch.is_large else nullcontext():  # one at a time, to bound memory
                while batch.runs:
                    batch = self._finish(batch, self._decode(batch))
        except MoodwireError:
            raise
        except Exception as error:
            # The entries stay pending. If this happens again they become suspects, and are tried one at a time.
            log.warning("A batch failed, and will be tried again: %r", error, extra={"event": "batch_failed"})
            self._consumer.may_have_pending = True

    def _work_alone(self, entry: str) -> None:
        labeller = self._shared.labeller
        with labeller.turn:
            label = partial(labeller.label, self._shared.models.current)
            batch, decoded = self._suspects.examine(entry, self._oldest_pending, self._decode, label)
            if not batch.runs:
                return
            try:
                self._finish(batch, decoded)
            except MoodwireError:
                raise
            except Exception as error:  # each post was labelled, so writing their results is what fails
                self._finish(batch, condemned_whole(batch, error))
            self._suspects.close(entry)

    def _oldest_pending(self) -> Batch:
        return Batch(self._consumer.read_pending(1))

    def _decode(self, batch: Batch) -> Decoded:
        """Before any entry becomes a dead letter, it looks whether `init --text-field` has just made it readable."""
        store = self._shared.store
        text_field = store.settings.text_field
        decoded = entries.decode(batch.entries, text_field)
        if decoded.letters:
            store.refresh()
        return decoded if store.settings.text_field == text_field else self._decode(batch)

    def _finish(self, batch: Batch, decoded: Decoded) -> Batch:
        """Classify and commit. Returns what is left to do if another worker finished part of the batch first."""
        plain_results = self._shared.settings.plain_results or bool(self._shared.store.settings.plain_results)
        reply = commit(self._consumer, batch, decoded, self._classify(decoded), plain_results)
        if reply.finished_elsewhere:
            return batch.without(set(reply.finished_elsewhere))
        self.processed += decoded.posts
        self._read_size = next_read_size(sum(map(len, batch.runs)), decoded.posts, self._spent, self._seconds_a_batch)
        self._trimmer.saw(reply.written)
        return Batch([])

    def _classify(self, decoded: Decoded) -> list[Predictions]:
        labeller, found = self._shared.labeller, []
        for part in decoded.parts:
            part.add_topics(self._shared.topics.finder)
        with labeller.turn:
            model, started = self._shared.models.current, time.monotonic()
            for part in decoded.parts:
                found.append(labeller.label(model, part.posts))
                part.drop(MENTIONS_FIELD)
            self._spent = time.monotonic() - started
        return found


class Trimmer:
    """Decides when a lane trims its partition, and whether it must wait for a reader of results."""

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
