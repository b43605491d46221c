"""Reading results: a window of them, the latest, or each as it comes."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, islice
from operator import itemgetter

from moodwire.connection.address import BLOCK_MS
from moodwire.connection.failures import StoppedError, Waiter
from moodwire.errors import PayloadError, UnavailableError
from moodwire.results import Results
from moodwire.store import erased
from moodwire.store.pipeline import Partition, Store
from moodwire.store.window import TrimWatch, Window, last_id, numbered_pages, page
from moodwire.times import LAST_SEQUENCE, Id, parse_id, show_id
from moodwire.wire import packed, plain
from moodwire.wire.deletions import Deletions
from moodwire.wire.plain import Entry
from moodwire.wire.result_keys import keyed, keyed_if_old

log = logging.getLogger("moodwire")

Chooser = Callable[[Iterable[Results]], Iterator[Results]]

SEARCHED_POSTS = 20_000
"""How far back a partition is searched for the latest results of some kind."""
POLL_SECONDS = 0.05
"""One read cannot wait on several partitions, so those are polled."""
MOST_ENTRIES = 200
"""The most entries that one read asks for when their size is not known."""


def is_packed(entry: Entry) -> bool:
    return len(entry[1] or ()) == 2 and entry[1][0] == packed.FIELD


def decode(entries: Sequence[Entry], partition: Partition | None) -> Iterator[Results]:
    """The entries' results, in order, less any that are erased. One that another program wrote is passed over.

    `partition` is the one that they are from. None is for a temporary pipeline, which needs no keys and erases nothing.
    """
    runs = [(in_packs, list(alike)) for in_packs, alike in groupby(filter(itemgetter(1), entries), is_packed)]
    hidden = erased.current(partition) if partition and any(in_packs for in_packs, _ in runs) else Deletions()
    for in_packs, run in runs:
        for part in [[entry] for entry in run] if in_packs else [run]:
            for batch in _decode_or_pass_over(part, partition.number if partition else None):
                if not (gone := hidden.rows_in(batch.posts)):
                    yield batch
                elif len(gone) < len(batch):
                    yield batch.take([row for row in range(len(batch)) if row not in gone])


def _decode_or_pass_over(entries: list[Entry], partition: int | None) -> list[Results]:
    try:
        if is_packed(entries[0]):
            batch = packed.unpack_results(entries[0][1][1])
            return [batch if partition is None else keyed(batch, partition)]
        ids, batches = (entry[0] for entry in entries), plain.decode_results([entry[1] for entry in entries])
        return [keyed_if_old(batch, partition or 0, list(islice(ids, len(batch)))) for batch in batches]
    except PayloadError as error:
        if len(entries) > 1:
            return [batch for entry in entries for batch in _decode_or_pass_over([entry], partition)]
        log.warning("Passed over entry %s: %s", entries[0][0].decode(), error, extra={"event": "bad_result"})
        return []


def read(store: Store, window: Window, watch: TrimWatch | None = None) -> Iterator[Results]:
    """The results of the posts that arrived in the window. They may have been made at any later time."""
    for number, entries in numbered_pages(store, "results", Window((window.since[0], 0)), watch):
        yield from _arrived_in(window, decode(entries, store.partitions[number]))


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
    for number, partition in enumerate(store.partitions):
        end, found, searched, count = show_id(ends[number]) if ends else "+", 0, 0, 1
        while found < posts and searched < max(posts, SEARCHED_POSTS):
            if not (entries := partition.call("XREVRANGE", partition.keys.results, end, "-", "COUNT", count)):
                break
            batches = list(decode(entries[::-1], partition))
            searched += sum(map(len, batches))
            for batch in reversed(list(choose(batches))):
                newest.append((parse_id(entries[0][0]), batch))
                found += len(batch)
            count = 1 if any(map(is_packed, entries)) else min(4 * count, MOST_ENTRIES)
            end = f"({entries[-1][0].decode()}"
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
    ends = [last_id(partition, "results") for partition in store.partitions]
    for partition in store.partitions:
        erased.refresh(partition)  # so that decoding has them if Redis goes away
    # Reading from the end, only what is dropped from now on is missed.
    watch = TrimWatch(store, "results", window if last is None else replace(window, since=(LAST_SEQUENCE, 0)))
    if last is not None:
        yield from latest(store, last, choose, ends)
    cursors = [str(window.since[0]) if last is None else f"({show_id(end)}" for end in ends]
    waiter, warned = Waiter(stop), None
    while not stop.is_set():
        idle, failure = True, None
        for number, partition in enumerate(store.partitions):
            try:
                entries = page(partition, "results", cursors[number])
                if entries:
                    watch.check(partition, _first_wanted(cursors[number]))
                if watch.warning != warned:
                    log.warning(warned := watch.warning, extra={"event": "partial"})
                if not entries and len(cursors) == 1 and cursors[0].startswith("("):
                    key = partition.keys.results
                    partition.call("XREAD", "COUNT", 1, "BLOCK", BLOCK_MS, "STREAMS", key, cursors[0][1:])
                    idle = False
            except UnavailableError as error:
                entries, failure = [], error
            if entries:
                idle, cursors[number] = False, f"({entries[-1][0].decode()}"
                yield from _arrived_in(window, decode(entries, partition))
        rest(waiter, stop, idle, failure)


def _first_wanted(cursor: str) -> Id:
    milliseconds, sequence = parse_id(cursor.removeprefix("("))
    return (milliseconds, sequence + 1) if cursor.startswith("(") else (milliseconds, sequence)


def rest(waiter: Waiter, stop: threading.Event, idle: bool, failure: UnavailableError | None) -> None:
    if failure is None:
        waiter.succeeded()
    if idle and failure:
        with suppress(StoppedError):
            waiter.wait(failure)
    elif idle:
        stop.wait(POLL_SECONDS)
