"""One consumer's loop over one partition: read, classify, commit."""

import logging
import threading
import time
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial

from moodwire.connection.address import BLOCK_MS
from moodwire.connection.failures import NotSetUpError, StoppedError, Waiter
from moodwire.errors import MoodwireError, UnavailableError
from moodwire.posts import MENTIONS_FIELD
from moodwire.results import Predictions
from moodwire.store.pipeline import Partition, Store
from moodwire.store.retention import Retention
from moodwire.wire import entries
from moodwire.wire.entries import Decoded
from moodwire.worker.inbox import Batch, Inbox, ReadSize, Suspect
from moodwire.worker.labeller import Labeller
from moodwire.worker.loader import LiveModel, LiveTopics
from moodwire.worker.outbox import Outbox, Overtaken
from moodwire.worker.poison import Suspects, condemned_whole
from moodwire.worker.settings import WorkerSettings
from moodwire.worker.trimmer import Trimmer

log = logging.getLogger("moodwire")

DRAIN_BLOCK_MS = 20
LONGEST_ROUND_SECONDS = 1.0
"""In a round, each of the worker's lanes labels one batch."""
ROUNDS_A_CLAIM = 4
RENEWALS_A_CLAIM = 4
QUIET_SECONDS = 0.5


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
    def __init__(self, shared: Shared, partition: Partition, number: int, large_read: threading.Lock) -> None:
        """Of a partition's lanes, only the one that holds `large_read` risks a batch of many packed entries."""
        settings, consumer = shared.settings, f"{shared.name}/{number}"
        self._shared = shared
        self._partition = partition
        self._large_read = large_read
        self._inbox = Inbox(partition, consumer, settings.claim_after, DRAIN_BLOCK_MS if settings.drain else BLOCK_MS)
        self._outbox = Outbox(shared.store, partition, consumer, settings.plain_results)
        self._suspects = Suspects(partition, shared.store.first, shared.name)
        self._trimmer = Trimmer(Retention(shared.store, partition), shared.lanes)
        self._read_size = ReadSize(min(settings.claim_after / ROUNDS_A_CLAIM, LONGEST_ROUND_SECONDS) / shared.lanes)
        self._needs_repair = False
        self._spent = 0.0
        self.processed = 0
        self._claimed_at: float | None = None

    def run(self) -> None:
        waiter = Waiter(self._shared.stop)
        with suppress(StoppedError):
            while not self._shared.stop.is_set():
                try:
                    with self._large_read if self._read_size.may_be_large else nullcontext():
                        self._step()
                except UnavailableError as error:
                    self._needs_repair |= isinstance(error, NotSetUpError)
                    self._inbox.look_back()
                    self._read_size.forget()
                    waiter.wait(error, QUIET_SECONDS)
                else:
                    waiter.succeeded()
        with suppress(UnavailableError):
            self._suspects.withdraw()
            self._inbox.leave()

    def keep_claim(self) -> None:
        """Renews the claim on the batch in hand, if that is due. It is called from another thread."""
        claimed_at = self._claimed_at
        if claimed_at and time.monotonic() - claimed_at > self._shared.settings.claim_after / RENEWALS_A_CLAIM:
            with suppress(UnavailableError):
                self._inbox.renew()
                self._claimed_at = self._claimed_at and time.monotonic()

    def _step(self) -> None:
        if self._needs_repair:
            self._shared.store.repair(self._partition)
            self._needs_repair = False
        self._suspects.withdraw()
        self._trimmer.make_room()
        self._claimed_at = None
        batch = self._inbox.next_batch(self._read_size.count)
        self._claimed_at = time.monotonic()
        if isinstance(batch, Suspect):
            self._work_alone(batch.entry)
        elif batch.entries:
            self._work(batch)
        else:
            self._read_size.forget()
            if self._shared.settings.drain:
                self._shared.news.set()

    def _work(self, batch: Batch) -> None:
        try:
            while batch.entries:
                batch = self._finish(batch, self._decode(batch))
        except MoodwireError:
            raise
        except Exception as error:
            # The entries stay pending. If this happens again they become suspects, and are tried one at a time.
            log.warning("A batch failed, and will be tried again: %r", error, extra={"event": "batch_failed"})
            self._inbox.look_back()

    def _work_alone(self, entry: str) -> None:
        labeller = self._shared.labeller
        with labeller.turn:
            label = partial(labeller.label, self._shared.models.current)
            batch, decoded = self._suspects.examine(entry, lambda: self._inbox.held(1), self._decode, label)
            if not batch.entries:
                return
            try:
                self._finish(batch, decoded)
            except MoodwireError:
                raise
            except Exception as error:  # each post was labelled, so writing their results is what fails
                self._finish(batch, condemned_whole(batch, error))
            self._suspects.close(entry)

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
        outcome = self._outbox.commit(batch, decoded, self._classify(decoded))
        if isinstance(outcome, Overtaken):
            return Batch([entry for entry in batch.entries if entry[0] not in outcome.entries])
        self.processed += decoded.posts
        self._read_size.learn(len(batch.entries), decoded.posts, decoded.size, self._spent, outcome.packs_ahead)
        self._trimmer.saw(outcome.written)
        return Batch([])

    def _classify(self, decoded: Decoded) -> list[Predictions]:
        labeller, found = self._shared.labeller, []
        with labeller.turn:
            model, started = self._shared.models.current, time.monotonic()
            for parcel in decoded.parcels:
                parcel.add_topics(self._shared.topics.finder)
                found.append(labeller.label(model, parcel.posts))
                parcel.drop(MENTIONS_FIELD)
            self._spent = time.monotonic() - started
        return found
