"""Answers GET /v1/results: a page of results, and the cursor from which the next one goes on.

A cursor has a position for each partition. A partition's results are only ever added at its end, and a result keeps its
row in its entry when others are erased. So paging neither skips nor repeats one.
"""

import heapq
import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from moodwire.analysis.filter import Filter, require_fields
from moodwire.errors import UsageError
from moodwire.export.output import json_tables
from moodwire.results import Results
from moodwire.store.log import Log
from moodwire.store.results import decode
from moodwire.store.store import Store
from moodwire.store.window import TrimWatch, Window
from moodwire.times import FIRST_ID, LAST_ID, Id, id_after, parse_id, show_id
from moodwire.web.bodies import RefusedError
from moodwire.web.schema import MAX_BODY_BYTES, Page, ResultsQuery
from moodwire.wire.plain import object_type


class Position(NamedTuple):
    """The first result of a partition that has not been given or passed over."""

    entry: Id
    row: int = 0


class Step(NamedTuple):
    """Moves a partition's position, past one wanted result or else past unwanted ones."""

    to: Position
    partition: int
    batch: Results | None = None
    place: int = 0


def results_page(store: Store, query: ResultsQuery) -> Page:
    """Gives the oldest results after the cursor that pass the filters. Only at the end does it give none."""
    store.refresh()
    bounds = {name: getattr(query, name) for name in ("min_confidence", "max_confidence", "no_reposts")}
    only = Filter.parse(query.label, query.where, query.topic, **bounds)
    window, columns = Window.parse(query.since or None, query.until or None), dict[str, None]()

    def wanted_keys(batches: list[Results]) -> set[str]:
        columns.update(dict.fromkeys(name for batch in batches for name in batch.posts.columns))
        return {
            key
            for batch in only.apply(batches)
            for key, arrival in zip(batch.posts.columns["key"], batch.posts.columns["entry"], strict=True)
            if window.is_everything or parse_id(arrival) in window
        }

    logs = [Log(partition, "results") for partition in store.partitions]
    positions, watch = _positions(query.after, logs, window), TrimWatch(store, "results", Window(LAST_ID, partial=True))
    readers = [_steps(log, start, wanted_keys, watch) for log, start in zip(logs, positions, strict=True)]
    found, size = list[tuple[Results, int]](), 0
    for step in heapq.merge(*readers, key=lambda step: step.to):
        positions[step.partition] = step.to
        if step.batch:
            found.append((step.batch, step.place))
            size += sum(len(str(column[step.place])) for column in step.batch.posts.columns.values())
        if len(found) == query.limit or size > MAX_BODY_BYTES:
            break
    if not query.partial and (watch.warning if query.after else query.since and watch.dropped):
        raise RefusedError(410, f"{watch.warning} To go on without them, add partial=true.")
    if not (found or query.after):  # the few posts after a cursor may well lack a column that others have
        require_fields(columns, only.fields)
    return Page(list(_objects(found)), "_".join(f"{show_id(entry)}.{row}" for entry, row in positions))


def _positions(after: str, logs: list[Log], window: Window) -> list[Position]:
    """Finds where to read from. With neither a cursor nor a start, that is the oldest result that is kept."""
    start = Position((window.since[0], 0))  # no result is older than its post
    if not after:
        cuts = [log.trimmed_to() if window.since == FIRST_ID else None for log in logs]
        return [Position(id_after(cut)) if cut else start for cut in cuts]
    parts = [re.fullmatch(r"(\d{1,19}-\d{1,19})\.(\d{1,9})", part, re.ASCII) for part in after.split("_")]
    if len(parts) != len(logs) or not all(parts):
        raise UsageError("`after` must be the `next` of an earlier answer from this pipeline.")
    return [max(start, Position(parse_id(part[1]), int(part[2]))) for part in parts if part]


def _steps(
    log: Log, start: Position, wanted_keys: Callable[[list[Results]], set[str]], watch: TrimWatch
) -> Iterator[Step]:
    """Yields one partition's steps, up to the end that it has now."""
    partition, unread_from = log.partition, start.entry
    for entries in log.forward(start.entry, log.last_id()):
        watch.check(partition, unread_from)
        # A filter is quick only on many results at once, but a position needs each result's own entry.
        wanted = wanted_keys(list(decode(entries, partition)))
        for entry in entries if wanted else ():
            at = parse_id(entry[0])
            for batch in decode([entry], partition):
                for place, key in enumerate(batch.posts.columns["key"]):
                    row = int(key.partition(".")[2] or 0)  # a plain result of release 0.1.0 has none in its key
                    if key in wanted and (at, row) >= start:
                        to = Position(id_after(at)) if place == len(batch) - 1 else Position(at, row + 1)
                        yield Step(to, partition.number, batch, place)
        unread_from = id_after(parse_id(entries[-1][0]))
        yield Step(Position(unread_from), partition.number)
    watch.check(partition, unread_from)


def _objects(found: list[tuple[Results, int]]) -> Iterator[Any]:
    """Gives the results as `export` writes them."""
    for _, run in groupby(found, lambda one: id(one[0])):
        batches, places = zip(*run, strict=True)
        [table] = json_tables([batches[0].take(list(places))])
        yield from map(object_type(tuple(table)), *table.values())
