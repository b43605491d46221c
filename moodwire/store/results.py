"""Reading results: a window of them, the latest, or each as it comes."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby

from moodwire.connection.address import BLOCK_MS
from moodwire.connection.failures import StoppedError, Waiter
from moodwire.errors import PayloadError, UnavailableError
from moodwire.results import Results
from moodwire.store.pipeline import Store
from moodwire.store.window import TrimWatch, Window, last_id, page, pages
from moodwire.times import Id, parse_id, show_id
from moodwire.wire import packed, plain
from moodwire.wire.plain import Entry

log = logging.getLogger("moodwire")

Chooser = Callable[[Iterable[Results]], Iterator[Results]]

SEARCHED_POSTS = 20_000
"""How far back a partition is searched for the latest results of some kind."""
POLL_SECONDS = 0.05
"""One read cannot wait on several partitions, so those are polled."""
MOST_ENTRIES = 200
"""For a read that cannot tell how large the entries will be."""


def is_packed(entry: Entry) -> bool:
    return len(entry[1] or ()) == 2 and entry[1][0] == packed.FIELD


def decode(entries: Sequence[Entry]) -> Iterator[Results]:
    """The entries' results, in order. One that another program wrote there is reported and passed over."""
    for in_packs, alike in groupby((entry for entry in entries if entry[1]), is_packed):
        run = list(alike)
        if not in_packs and len(run) > 1:
            try:
                batches = list(plain.decode_results([entry[1] for entry in run]))
            except PayloadError:
                pass
            else:
                yield from batches
                continue
        for entry, flat in run:
            try:
                yield from [packed.unpack_results(flat[1])] if in_packs else plain.decode_results([flat])
            except PayloadError as error:
                log.warning("Passed over entry %s: %s", entry.decode(), error, extra={"event": "bad_result"})


def read(store: Store, window: Window, watch: TrimWatch | None = None) -> Iterator[Results]:
    """The results of the posts that arrived in the window. They may have been made at any later time."""
    for entries in pages(store, "results", Window((window.since[0], 0)), watch):
        yield from _arrived_in(window, decode(entries))


def _arrived_in(window: Window, batches: Iterable[Results]) -> Iterator[Results]:
    for batch in batches:
        entries = batch.posts.columns["entry"]
        outside = set() if window == Window() else {entry for entry in set(entries) if parse_id(entry) not in window}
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
            batches = list(decode(entries[::-1]))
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
    store: Store, stop: threading.Event, since: Id | None = None, last: int = 0, choose: Chooser = iter
) -> Iterator[Results]:
    """Results from `since`, or the `last` ones and those to come, until `stop`. Waits out outages."""
    ends = [last_id(partition, "results") for partition in store.partitions]
    if since is None:
        yield from latest(store, last, choose, ends)
    cursors = [f"({show_id(end)}" if since is None else str(since[0]) for end in ends]
    waiter = Waiter(stop)
    while not stop.is_set():
        idle, failure = True, None
        for number, partition in enumerate(store.partitions):
            try:
                entries = page(partition, "results", cursors[number])
                if not entries and len(cursors) == 1 and cursors[0].startswith("("):
                    key = partition.keys.results
                    partition.call("XREAD", "COUNT", 1, "BLOCK", BLOCK_MS, "STREAMS", key, cursors[0][1:])
                    idle = False
            except UnavailableError as error:
                entries, failure = [], error
            if entries:
                idle, cursors[number] = False, f"({entries[-1][0].decode()}"
                yield from _arrived_in(Window(since or (0, 0)), decode(entries))
        rest(waiter, stop, idle, failure)


def rest(waiter: Waiter, stop: threading.Event, idle: bool, failure: UnavailableError | None) -> None:
    if failure is None:
        waiter.succeeded()
    if idle and failure:
        with suppress(StoppedError):
            waiter.wait(failure)
    elif idle:
        stop.wait(POLL_SECONDS)
