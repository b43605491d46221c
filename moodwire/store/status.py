"""A pipeline's state, summed over its partitions, and waiting for its backlog. Every count is in posts."""

import logging
import time
from collections import Counter
from typing import Any

import msgspec
from msgspec.structs import replace

from moodwire.connection.server import as_dict
from moodwire.errors import IncompleteError, UnavailableError
from moodwire.store.erasure.queue import Removals
from moodwire.store.feeds import feed_states
from moodwire.store.health import (
    STALLS,
    Memory,
    PartitionState,
    ReaderState,
    Status,
    StreamState,
    WorkerState,
    problems,
)
from moodwire.store.keys import GROUP
from moodwire.store.log import Log
from moodwire.store.records import Record
from moodwire.store.retention import Retention, ServerMemory
from moodwire.store.rollups import ALL, totals
from moodwire.store.scripts import script
from moodwire.store.store import Partition, Store
from moodwire.store.window import Window
from moodwire.times import FIRST_ID, LAST_ID, Id, id_after, parse_id, show_id, show_time

log = logging.getLogger("moodwire")

SILENT_SECONDS = 5
"""A worker beats every second. One that has been silent for this long counts as gone."""
STREAM_NAMES = {"tweets": "input", "results": "results", "dead": "dead"}
FULL_SHARE = 0.98

LOOK_SECONDS = 0.1
QUIET_SECONDS = 1.0
START_SECONDS = 10.0
"""How long posts may wait for a first worker, which may be starting."""
STUCK_SECONDS = 45.0
"""How long living workers may finish nothing. It is past the default claim time, which a dead worker's posts wait."""

Pairs = list[Any]
"""Alternating names and values."""


@script("status.lua", effect="reads")
def read_status(partition: Partition, /) -> tuple[Pairs, Pairs, Pairs, bytes | None, Pairs, Pairs]:
    """A partition's measures, its `state`, the workers' heartbeats, the live model, and the readers of two streams."""


class Snapshot:
    """One partition at one moment."""

    def __init__(self, partition: Partition) -> None:
        measures, state, beats, live, readers, deletion_readers = read_status(partition)
        self.partition = partition
        self.state: dict[str, bytes] = as_dict(state)
        self.numbers = Counter({name: int(value) for name, value in self.state.items() if value.isdigit()})
        self.numbers.update(as_dict(measures))
        self.live: str | None = live.decode() if live else None
        self.readers: dict[str, int] = as_dict(readers)
        self.deletion_readers: dict[str, int] = as_dict(deletion_readers)
        self._beats = {name: Record.parse(beat) for name, beat in as_dict(beats).items() if name}

    @property
    def drained(self) -> bool:
        return not (self.numbers["unread"] or self.numbers["pending"])

    def workers(self, silent_seconds: float = SILENT_SECONDS) -> list[WorkerState]:
        living = []
        for name, beat in sorted(self._beats.items()):
            if (silent := (self.numbers["now"] - beat.at_ms) / 1000) < silent_seconds:
                report = msgspec.json.decode(beat.value, type=WorkerState)
                living.append(replace(report, name=name, seen_seconds=silent))
        return living


def status(store: Store) -> Status:
    store.refresh()
    snapshots, unreachable = [Snapshot(store.first)], []
    for partition in store.partitions[1:]:
        try:
            snapshots.append(Snapshot(partition))
        except UnavailableError:
            unreachable.append(partition.keys.tweets)
    total = sum((snapshot.numbers for snapshot in snapshots), Counter[str]())
    workers = snapshots[0].workers()
    newest = max(snapshots, key=lambda snapshot: snapshot.numbers["committed_at"])
    report = Status(
        pipeline=store.name,
        exists=store.exists,
        redis=store.server.address.shown,
        processed=total["results_posts"],
        labels=dict(sorted(totals([snapshot.partition for snapshot in snapshots]).get(ALL, {}).items())),
        dead=total["dead"],
        dead_total=total["dead_posts"],
        skipped=total["skipped"],
        pending=total["pending"],
        unread=total["unread"],
        backlog=total["unread"] + total["pending"],
        backlog_seconds=max(snapshot.numbers["backlog_ms"] for snapshot in snapshots) / 1000,
        latency_seconds=newest.numbers["latency_ms"] / 1000,
        lost=total["lost"],
        wipes=total["wipes"],
        models_dropped=total["models_dropped"],
        rate=sum(worker.rate for worker in workers),
        workers=workers,
        live_model=snapshots[0].live,
        readers=_readers(snapshots),
        feeds=feed_states(store, snapshots[0].numbers["now"]),
        retention=_retention(store, snapshots, total),
        memory=_memory(snapshots),
        settings=store.settings,
        partitions=[_partition(snapshot) for snapshot in snapshots],
    )
    report.problems = problems(report, snapshots, unreachable)
    return report


def groups_with_erasures(store: Store) -> list[str]:
    """The sinks and other groups that have erasures to apply. Deletes that a stopped feed has left are done first."""
    if not Snapshot(store.first).deletion_readers:
        return []
    Removals(store).finish()
    return [group for group, behind in Snapshot(store.first).deletion_readers.items() if behind]


def _partition(snapshot: Snapshot) -> PartitionState:
    keys, numbers = snapshot.partition.keys, snapshot.numbers
    counts = numbers["results_posts"], numbers["unread"], numbers["pending"]
    return PartitionState(keys.tweets, keys.results, keys.dead, *counts)


def _readers(snapshots: list[Snapshot]) -> list[ReaderState]:
    erasures = snapshots[0].deletion_readers
    return [
        ReaderState(group, max(one.readers.get(group, 0) for one in snapshots) / 1000, erasures.get(group, 0) / 1000)
        for group in sorted(set(erasures).union(*(snapshot.readers for snapshot in snapshots)))
    ]


def _retention(store: Store, snapshots: list[Snapshot], total: Counter[str]) -> dict[str, StreamState]:
    caps = sum((Counter(Retention(store, snapshot.partition).caps()) for snapshot in snapshots), Counter[str]())
    report = {}
    for key, name in STREAM_NAMES.items():
        cuts = [parse_id(cut)[0] for snapshot in snapshots if (cut := snapshot.state.get(f"{key}_trimmed_to"))]
        report[name] = StreamState(
            bytes=total[f"{key}_held"],
            cap=caps[key],
            window_seconds=store.settings.windows.get(key),
            trimmed_by_window=total[f"{key}_expired"],
            trimmed_by_cap=total[f"{key}_capped"],
            trimmed_until=show_time(max(cuts)) if cuts else None,
        )
    return report


def _memory(snapshots: list[Snapshot]) -> Memory:
    nodes = {one.partition.node: one.partition for one in snapshots}
    sizes = list(map(ServerMemory.of, nodes.values()))
    full = any(0 < size.most * FULL_SHARE <= size.used for size in sizes)
    return Memory(sum(size.used for size in sizes), sum(size.most for size in sizes), full)


def await_backlog(store: Store, window: Window, for_ever: bool = False) -> str | None:
    """Waits for the posts now in the window. If they stop moving it raises, or for a partial window says so."""
    ends = {one: min(Log(one, "tweets").last_id(), window.until or LAST_ID) for one in store.partitions}
    started = moved_at = time.monotonic()
    finished, is_announced = None, False
    while any(_has_unfinished(partition, window.since, end) for partition, end in ends.items()):
        report, now = status(store), time.monotonic()
        if finished not in (None, report.processed + report.dead_total):
            moved_at = now
        finished = report.processed + report.dead_total
        if not for_ever and _has_stalled(report, now - moved_at):
            return _give_up(report, window)
        if not is_announced and now - started > QUIET_SECONDS:
            log.info("Waiting for workers to label %s posts.", f"{report.backlog:,}", extra={"event": "waiting"})
            is_announced = True
        time.sleep(LOOK_SECONDS)
    return None


def _has_unfinished(partition: Partition, since: Id, end: Id) -> bool:
    if end < since or end == FIRST_ID:
        return False
    tweets = Log(partition, "tweets")
    groups = (as_dict(flat) for flat in partition.call("XINFO", "GROUPS", tweets.key))
    delivered = next((group["last-delivered-id"] for group in groups if group["name"] == GROUP.encode()), None)
    if delivered is None:  # no worker has ever run
        return bool(tweets.first_id(since, end))
    is_unread = tweets.first_id(max(since, id_after(parse_id(delivered))), end)
    return bool(is_unread or partition.call("XPENDING", tweets.key, GROUP, show_id(since), show_id(end), 1))


def _has_stalled(report: Status, still_seconds: float) -> bool:
    if not report.workers:
        return max(still_seconds, report.backlog_seconds) > START_SECONDS
    is_held = any(problem.cause == "slow_reader" for problem in report.problems)
    return still_seconds > (START_SECONDS if is_held else STUCK_SECONDS)


def _give_up(report: Status, window: Window) -> str:
    causes = [problem.message for problem in report.problems if problem.cause in STALLS]
    said = f"{report.backlog:,} posts are not labelled yet, and the pipeline is not moving."
    if not window.partial:
        cure = "(Add --wait to wait for them, or --partial to take the results that are there.)"
        raise IncompleteError(" ".join([said, *causes, cure]))
    return f"{said} They are left out."
