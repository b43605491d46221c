"""What runs beside a feed: carrying out its deletes, and keeping its filter in step with the pipeline's topics."""

import logging
import threading
from contextlib import suppress

from moodwire.connection.failures import NotSetUpError, StoppedError, Waiter, backoff
from moodwire.errors import SourceError, UnavailableError
from moodwire.producer.feeds.listener import Listener
from moodwire.store.erasure.queue import Removals
from moodwire.store.pipeline import Store
from moodwire.store.topics import tracked_terms

log = logging.getLogger("moodwire")

ERASE_SECONDS = 2.0
TOPICS_SECONDS = 0.5
OUTAGE_QUIET_SECONDS = 5.0


class Erasing:
    """Carries out the queued deletes every few seconds, until the feed has ended and none is left."""

    def __init__(self, store: Store, halt: threading.Event) -> None:
        self._store, self._halt = store, halt
        self.all_queued = threading.Event()
        """Set when no more deletes will come."""
        self.is_finished = False
        self.erased = 0

    def run(self) -> None:
        with suppress(StoppedError):
            self._run()

    def _run(self) -> None:
        waiter, removals = Waiter(self._halt), Removals(self._store)
        while not self.is_finished and not self._halt.is_set():
            is_last = self.all_queued.is_set()
            try:
                count, was_all = removals.carry_out()
            except UnavailableError as error:
                waiter.wait(error, OUTAGE_QUIET_SECONDS)
                if isinstance(error, NotSetUpError):
                    waiter.persist(self._store.set_up)
                removals = Removals(self._store)  # Redis may have lost entries that the old one had listed
                continue
            waiter.succeeded()
            self.erased += count
            self.is_finished = was_all and is_last
            if was_all:
                self.all_queued.wait(ERASE_SECONDS)


class TopicFollower:
    """Gives a feed the pipeline's topics as they change, beside those of its own `--track`."""

    def __init__(self, store: Store, listener: Listener, halt: threading.Event) -> None:
        self._store, self._listener, self._halt = store, listener, halt
        self.trouble: str | None = None

    def look(self) -> None:
        feed = self._listener.feed
        own, shared = feed.options.track, tracked_terms(self._store)
        topics = {name: tuple(dict.fromkeys([*own.get(name, ()), *shared.get(name, ())])) for name in [*own, *shared]}
        if topics == feed.topics:
            return
        self._listener.track(topics)
        if topics:
            following = f"the pipeline's topics: {', '.join(shared)}" if shared else "only its own topics"
            log.info("%s follows %s.", feed.name, following, extra={"event": "topics"})
        else:
            log.warning(
                "%s has no topic left, and stores nothing until one is added.", feed.name, extra={"event": "topics"}
            )

    def run(self) -> None:
        """If the service refuses a change, the feed carries on with the old topics, and reports its trouble."""
        failures = 0
        while not self._halt.wait(backoff(failures, 5, 60) if failures else TOPICS_SECONDS):
            try:
                with suppress(UnavailableError):
                    self.look()
            except SourceError as error:
                failures, self.trouble = failures + 1, f"it cannot follow the pipeline's topics. {error}"
                log.warning("%s: %s", self._listener.feed.name, self.trouble, extra={"event": "topics_refused"})
            else:
                failures, self.trouble = 0, None
