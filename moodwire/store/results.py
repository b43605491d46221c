"""Reading results: a window of them, the latest, or each as it comes, alone or as a consumer group."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from moodwire.connection.failures import Waiter
from moodwire.errors import UnavailableError, UsageError
from moodwire.results import Results
from moodwire.store.erasure import blocklist
from moodwire.store.log import Consumer, Cursor, Log
from moodwire.store.log import follow as follow_logs
from moodwire.store.status import Snapshot
from moodwire.store.store import Partition, Store
from moodwire.store.window import TrimWatch, Window, pages
from moodwire.times import FIRST_ID, LAST_ID, Id, id_after, id_before, parse_id
from moodwire.wire.deletions import Deletions
from moodwire.wire.plain import Entry
from moodwire.wire.results import decode_results, is_packed, split_by_form

log = logging.getLogger("moodwire")

Chooser = Callable[[Iterable[Results]], Iterator[Results]]

SEARCHED_POSTS = 20_000
"""How far back a partition is searched for the latest results of some kind."""


def decode(entries: Sequence[Entry], partition: Partition | None) -> Iterator[Results]:
    """The entries' results, in order, less any that are erased.

    `partition` is the one that they are from. None is for a temporary pipeline, which needs no keys and erases nothing.
    """
    hidden = blocklist.current(partition) if partition and any(map(is_packed, entries)) else Deletions()
    for batch in decode_results(entries, partition.number if partition else None):
        if not (gone := hidden.rows_in(batch.posts)):
            yield batch
        elif len(gone) < len(batch):
            yield batch.take([row for row in range(len(batch)) if row not in gone])


def read(store: Store, window: Window, watch: TrimWatch | None = None) -> Iterator[Results]:
    """The results of the posts that arrived in the window. They may have been made at any later time."""
    for partition, entries in pages(store, "results", Window((window.since[0], 0)), watch):
        yield from _arrived_in(window, decode(entries, partition))


def read_whole(store: Store, window: Window) -> Iterator[Results]:
    """The same, but raises if the cap has dropped any of them. For a partial window, that is logged instead."""
    watch = TrimWatch(store, "results", window)

    def batches() -> Iterator[Results]:
        yield from read(store, window, watch)
        if watch.warning:
            log.warning(watch.warning, extra={"event": "partial"})

    return batches()


def noting_dates(batches: Iterable[Results], window: Window) -> Iterator[Results]:
    """Passes the batches on, and warns once if the posts' own dates disagree with the window."""
    is_noted = window.is_everything
    for batch in batches:
        if not is_noted and (note := window.dates_note(batch.posts)):
            log.warning(note, extra={"event": "dates_disagree"})
            is_noted = True
        yield batch


def _arrived_in(window: Window, batches: Iterable[Results]) -> Iterator[Results]:
    for batch in batches:
        entries = batch.posts.columns["entry"]
        outside = set() if window.is_everything else {entry for entry in set(entries) if parse_id(entry) not in window}
        if not outside:
            yield batch
        elif rows := [row for row, entry in enumerate(entries) if entry not in outside]:
            yield batch.take(rows)


def latest(store: Store, posts: int, choose: Chooser = iter, ends: Sequence[Id] | None = None) -> list[Results]:
    """The newest results that `choose` keeps, oldest first, up to `ends` (an id for each partition)."""
    newest: list[tuple[Id, Results]] = []
    for partition in store.partitions:
        found = searched = 0
        for entries in Log(partition, "results").backward(last=ends[partition.number] if ends else LAST_ID):
            batches = list(decode(entries, partition))
            searched += sum(map(len, batches))
            for batch in reversed(list(choose(batches))):
                newest.append((parse_id(entries[-1][0]), batch))
                found += len(batch)
            if found >= posts or searched >= max(posts, SEARCHED_POSTS):
                break
    kept: list[Results] = []
    for _, batch in sorted(newest, key=lambda pair: pair[0], reverse=True):
        if posts > 0:
            kept.append(batch.take(range(max(len(batch) - posts, 0), len(batch))))
            posts -= len(batch)
    return kept[::-1]


def follow(
    store: Store, stop: threading.Event, window: Window, last: int | None = None, choose: Chooser = iter
) -> Iterator[Results]:
    """The window's results, or else the `last` ones, and then each as it comes, until `stop`. Waits out outages."""
    logs = [Log(partition, "results") for partition in store.partitions]
    starts = [id_before((window.since[0], 0)) if last is None else one.last_id() for one in logs]
    for partition in store.partitions:
        blocklist.refresh(partition)  # so that decoding has them if Redis goes away
    # Reading from the end, only what is dropped from now on is missed.
    watch, warned = TrimWatch(store, "results", window if last is None else replace(window, since=LAST_ID)), None
    if last:
        yield from latest(store, last, choose, starts)
    for page in follow_logs(list(map(Cursor, logs, starts)), stop):
        if page:
            number, entries = page
            partition = store.partitions[number]
            with suppress(UnavailableError):
                watch.check(partition, FIRST_ID if starts[number] == FIRST_ID else id_after(starts[number]))
            starts[number] = parse_id(entries[-1][0])
        if watch.warning != warned:
            log.warning(warned := watch.warning, extra={"event": "partial"})
        if page:
            yield from _arrived_in(window, decode(entries, partition))


class Delivery(NamedTuple):
    """One packed entry's results, or a run of plain ones."""

    batches: list[Results]
    acknowledge: Callable[[], None]
    ends_read: bool
    """Whether the reader holds no further results. Those that it holds may be erased before they are handed out."""


class GroupReader:
    """Reads results as a named consumer group, so that a reader that restarts misses none."""

    def __init__(self, store: Store, group: str, consumer: str = "reader", window: Window | None = None) -> None:
        """A new group starts at the window, or else at the oldest result that is kept."""
        if not group or not consumer:
            raise UsageError("A group and its consumer need names.")
        store.set_up()
        is_new = group not in Snapshot(store.first).readers
        if window and is_new and (warning := TrimWatch(store, "results", window).warning):
            log.warning(warning, extra={"event": "partial"})
        after = id_before(window.since) if window else FIRST_ID
        self.consumers = [Consumer(Log(one, "results"), group, consumer, after) for one in store.partitions]
        for one in self.consumers:
            one.join()
            blocklist.refresh(one.log.partition)  # so that decoding has them if Redis goes away

    def batches(self, stop: threading.Event, follow: bool = True) -> Iterator[Results]:
        """Yields the unacknowledged results. Each delivery is acknowledged when the caller asks for the next."""
        for delivery in filter(None, self.deliveries(stop, follow)):
            yield from delivery.batches
            delivery.acknowledge()

    def deliveries(self, stop: threading.Event, follow: bool = True) -> Iterator[Delivery | None]:
        """Yields the unacknowledged results, for the caller to acknowledge. None says that no more is waiting."""
        for page in follow_logs(self.consumers, stop, until_empty=not follow):
            if not page:
                yield None
                continue
            consumer, entries = self.consumers[page[0]], page[1]
            for part in split_by_form(entries):
                acknowledge = partial(Waiter(stop).persist, partial(consumer.acknowledge, [one[0] for one in part]))
                yield Delivery(list(decode(part, consumer.log.partition)), acknowledge, part[-1] is entries[-1])


def remove_group(store: Store, group: str) -> bool:
    """Stops keeping results and deletions for a group. Returns whether there was one."""
    if store.first.call("EXISTS", store.first.keys.deletions):
        store.first.call("XGROUP", "DESTROY", store.first.keys.deletions, group)
    return sum(part.call("XGROUP", "DESTROY", part.keys.results, group) for part in store.partitions) != 0
