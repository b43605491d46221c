"""The sink's loop: read results as a consumer group, commit them, acknowledge them, then apply deletions."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from moodwire.connection.failures import StoppedError, Waiter
from moodwire.errors import UnavailableError
from moodwire.sink.database import Database
from moodwire.sink.rows import NAME_COLUMNS, OvertakenError, PipelineRows, group_prefix
from moodwire.sink.tables import Columns, table_columns
from moodwire.store.erasure import blocklist
from moodwire.store.erasure.announcements import DeletionReader
from moodwire.store.results import Delivery, GroupReader
from moodwire.store.status import Snapshot, await_backlog
from moodwire.store.store import Store
from moodwire.store.window import Window
from moodwire.threads import in_background

log = logging.getLogger("moodwire")

CONSUMER = "sink"
COMMIT_ROWS, COMMIT_CHARACTERS, COMMIT_SECONDS = 20_000, 8 << 20, 0.5
"""A transaction takes what is waiting, up to so many rows, so much text, or so much time spent reading."""
ROUND_SECONDS = 30


class Load:
    """What one transaction writes."""

    def __init__(self) -> None:
        self.batches: list[Columns] = []
        self.acknowledgements: list[Callable[[], None]] = []
        self._rows = self._characters = 0
        self._due_at = time.monotonic() + COMMIT_SECONDS

    def add(self, delivery: Delivery, store: Store) -> None:
        self.acknowledgements.append(delivery.acknowledge)
        for batch in delivery.batches:
            self.batches.append(table_columns(batch, store.name, store.settings.created))
            self._rows += len(batch)
            self._characters += sum(map(len, batch.posts.texts))

    @property
    def is_full(self) -> bool:
        return self._rows >= COMMIT_ROWS or self._characters >= COMMIT_CHARACTERS or time.monotonic() > self._due_at


class Sink:
    def __init__(self, store: Store, database: Database, stop: threading.Event) -> None:
        self._store = store
        self._database = database
        self._stop = stop
        self._waiter = Waiter(stop)
        self._group: str | None = None
        self.written = 0
        self.deleted = 0

    def follow(self) -> None:
        """Copies until a stop is requested. Outages of Redis and of the database are waited out."""
        self._copy_until(self._stop.is_set)

    def drain(self, wait: bool = False, partial: bool = False) -> None:
        """Copies until the posts that are in the pipeline now have been labelled and written."""
        window = Window(partial=partial)
        # Workers may be waiting for this sink to make room, so it cannot wait for them first.
        labelling = in_background(lambda: Waiter(self._stop).persist(lambda: await_backlog(self._store, window, wait)))
        self._copy_until(labelling.done)
        self._copy_until(lambda: False, follow=False)
        if self._stop.is_set():
            raise KeyboardInterrupt
        if left_out := labelling.result():
            log.warning(left_out, extra={"event": "partial"})

    def _copy_until(self, is_done: Callable[[], bool], follow: bool = True) -> None:
        with suppress(StoppedError):
            while not self._stop.is_set():
                try:
                    if self._round(is_done, follow):
                        return
                except OvertakenError:
                    continue
                except UnavailableError as error:
                    self._waiter.wait(error)

    def _round(self, is_done: Callable[[], bool], follow: bool) -> bool:
        """Copies for a while, and returns whether the work is done.

        Each round first reads again what the group has not acknowledged, which is how every failure is repaired.
        """
        rows, ends_at = PipelineRows(self._database, self._store.name), time.monotonic() + ROUND_SECONDS
        reader = GroupReader(self._store, rows.group, CONSUMER, Window(partial=True))
        deletions = DeletionReader(self._store, rows.group, CONSUMER)
        self._announce(rows)
        if not deletions.has_marked_all:
            deletions.mark_all(rows.names())
        for load in self._loads(reader.deliveries(self._stop, follow)):
            if load.batches:
                deletions.mark(name for one in load.batches for field in NAME_COLUMNS for name in one.get(field, ()))
                self.written += rows.write(load.batches)
            for acknowledge in load.acknowledgements:
                acknowledge()
            self._erase(deletions, rows)
            self._waiter.succeeded()
            if is_done():
                return True
            if time.monotonic() > ends_at:
                return False
        return True

    def _erase(self, reader: DeletionReader, rows: PipelineRows) -> None:
        """Applies the announced deletions. No results may be in hand, as only later reads lack the posts."""
        while deletions := reader.read():
            for partition in self._store.partitions:
                blocklist.current(partition)  # so that they stay hidden if Redis goes away just after a read
            self.deleted += rows.erase(deletions)
            reader.acknowledge()

    def _loads(self, deliveries: Iterable[Delivery | None]) -> Iterator[Load]:
        load = Load()
        for delivery in deliveries:
            if delivery:
                load.add(delivery, self._store)
            if not delivery or (delivery.ends_read and load.is_full):
                yield load
                load = Load()
        yield load

    def _announce(self, rows: PipelineRows) -> None:
        if rows.group == self._group:
            return
        self._group, name, shown = rows.group, self._store.name, self._database.shown
        log.info(
            "Writing the results of %s to %s, as the group %s.", name, shown, rows.group, extra={"event": "started"}
        )
        for other in Snapshot(self._store.first).readers if rows.is_new else ():
            if other != rows.group and other.startswith(group_prefix(self._database)):
                log.warning(
                    "Results are also kept for another database of this name. If that one is gone, remove its group, "
                    "or workers will wait for it at the cap: moodwire tail --pipeline %s --group %s --remove",
                    *(name, other),
                    extra={"event": "other_sink"},
                )
