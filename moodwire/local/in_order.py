"""Sends posts through a temporary pipeline, and hands back their results in input order."""

import queue
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress

from moodwire.connection.failures import Waiter
from moodwire.connection.server import as_dict
from moodwire.errors import StreamError, UnavailableError
from moodwire.posts import Posts
from moodwire.producer.publish.publisher import MOST_ENTRY_POSTS, Publisher, PushSettings
from moodwire.results import Results
from moodwire.store import results
from moodwire.store.log import Cursor, Log
from moodwire.store.pushes import Input
from moodwire.store.status import Snapshot
from moodwire.store.store import Store
from moodwire.threads import in_background
from moodwire.times import FIRST_ID
from moodwire.wire.letters import Letter

ENTRIES_IN_FLIGHT = 64
"""Enough for the reading to go on while the workers start."""
LOOK_MS = 200
PATIENCE_SECONDS = 120
LETTERS_KEPT = 20
LEASE_SECONDS = 3600
RENEW_SECONDS = 60


class InOrder:
    """Reads as a consumer group, so retention drops no result, and keeps few entries in flight, so memory is flat."""

    def __init__(self, store: Store, checks: Sequence[Callable[[], object]]) -> None:
        """`checks` are called while waiting, and should raise if the workers or the server have failed."""
        self._store = store
        self._checks = checks
        [self._reader] = results.GroupReader(store, "run").consumers
        self._stop = threading.Event()
        self._waiter = Waiter(self._stop, PATIENCE_SECONDS)
        self._sent: queue.Queue[tuple[str, int] | Future[None]] = queue.Queue(ENTRIES_IN_FLIGHT)
        """Each entry that was sent, with its number of posts, and last the outcome of the sending."""
        self._arrived: dict[str, Results] = {}
        self._dead_by_entry = Counter[str]()
        self._dead = Cursor(Log(store.first, "dead"), FIRST_ID)
        self._renew_at = 0.0
        self.dead = 0
        self.letters: list[Letter] = []

    def results(self, batches: Iterable[Posts]) -> Iterator[Results]:
        in_background(lambda: self._produce(batches)).add_done_callback(self._sent.put)
        try:
            while sent := self._next_sent():
                entry, posts = sent
                while len(self._arrived.get(entry, ())) + self._dead_by_entry[entry] < posts:
                    self._waiter.persist(self._receive)
                self.dead += min(self._dead_by_entry.pop(entry, 0), posts)
                if found := self._arrived.pop(entry, None):
                    yield found
        finally:
            self._stop.set()

    def _produce(self, batches: Iterable[Posts]) -> None:
        def note(posts: Posts, entry: str) -> None:
            self._sent.put((entry, len(posts)))

        Publisher(Input(self._store), PushSettings(knows_repeats=False), self._stop, note).push(batches)

    def _next_sent(self) -> tuple[str, int] | None:
        while True:
            with suppress(UnavailableError):
                self._renew_lease()
            try:
                sent = self._sent.get(timeout=LOOK_MS / 1000)
            except queue.Empty:
                self._check()
                continue
            return sent.result() if isinstance(sent, Future) else sent

    def _renew_lease(self) -> None:
        """Keeps an expiry on the pipeline's keys, so that they go if this process is killed."""
        if time.monotonic() >= self._renew_at:
            self._store.expire(LEASE_SECONDS)
            self._renew_at = time.monotonic() + RENEW_SECONDS

    def _check(self) -> None:
        for check in self._checks:
            check()

    def _receive(self) -> None:
        self._check()
        if entries := self._reader.read(LOOK_MS):
            self._arrived |= {batch.posts.columns["entry"][0]: batch for batch in results.decode(entries, None)}
            self._waiter.persist(lambda: self._reader.acknowledge([entry[0] for entry in entries]))
            return
        self._renew_lease()
        for _, fields in self._dead.read():
            letter = Letter.from_fields(as_dict(fields))
            # Every post of a run has an id of its own, so a letter with none stands for its whole entry.
            self._dead_by_entry[letter.entry] += MOST_ENTRY_POSTS if letter.post_id == letter.entry else 1
            if len(self.letters) < LETTERS_KEPT:
                self.letters.append(letter)
        counts = Snapshot(self._store.first).numbers
        if counts["lost"] or counts["wipes"]:
            raise StreamError("Another client deleted posts of this run from Redis. Run it again.")
