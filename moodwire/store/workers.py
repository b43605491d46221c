"""What workers do in Redis: hold input entries, commit their outcomes, and report that they are alive."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec

from moodwire.store.keys import GROUP
from moodwire.store.log import Consumer, Log, Run
from moodwire.store.records import Records
from moodwire.store.rollups import Increments
from moodwire.store.scripts import script
from moodwire.store.store import Partition, Store
from moodwire.wire.entries import Decoded
from moodwire.wire.packed import Encoded

READ_ENTRIES = 128
"""Longer than other readers' reads, as a lane waits for the interpreter's lock after each, while Redis idles."""
SWEEP_ENTRIES = 2000
FORGET_AFTER_MS = 600_000
"""A consumer or a worker that has been silent for this long is taken off its list."""


class Sweep(NamedTuple):
    cursor: bytes
    """Where the next sweep carries on. It is `0-0` when this one reached the end."""
    claimed: int
    lost: int
    """Posts whose entries someone deleted while they were pending."""


class CommitReply(NamedTuple):
    finished_elsewhere: list[bytes]
    """Entries that another worker committed first. If there are any, nothing was written."""
    written: int
    """Bytes that all workers have written to the partition."""


@script("workers.lua")
def sweep(
    partition: Partition, /, *, consumer: str, idle_ms: int, cursor: str, count: int, forget_ms: int
) -> Sweep: ...


@script("workers.lua")
def renew_claims(partition: Partition, /, *, consumer: str) -> None: ...


@script("workers.lua")
def leave_group(partition: Partition, /, *, consumer: str) -> None: ...


@script("rollups.lua", "commit.lua")
def commit(
    partition: Partition,
    /,
    *outputs_and_originals: bytes,
    consumer: str,
    runs: list[list[str]],
    widths: list[list[int] | bool],
    letters: list[list[str]],
    deleted: list[str],
    emptied: list[str],
    blocklist: str,
    counters: dict[str, int],
    rollups: dict[str, Any],
    posts: int,
    sizes: dict[str, int],
) -> CommitReply | None: ...


class InputConsumer(Consumer):
    """One of the workers' consumers on a partition's input."""

    def __init__(self, partition: Partition, name: str) -> None:
        super().__init__(Log(partition, "tweets", READ_ENTRIES), GROUP, name)
        self.partition = partition

    def join(self) -> None:
        """The workers' group cannot simply be made anew: it must resume where the commits had got to."""
        self.partition.store.repair(self.partition)

    def deliveries(self, most: int) -> list[tuple[str, int]]:
        """Its oldest pending entries, each with how often it has been handed out."""
        pending = self.partition.call("XPENDING", self.log.key, GROUP, "-", "+", most, self.name)
        return [(entry.decode(), times) for entry, _, _, times in pending]

    def sweep(self, idle_ms: int, cursor: bytes) -> Sweep:
        """Takes over some of the entries that others have held for too long, and forgets consumers that are gone."""
        found = sweep(
            self.partition,
            consumer=self.name,
            idle_ms=idle_ms,
            cursor=cursor.decode(),
            count=SWEEP_ENTRIES,
            forget_ms=FORGET_AFTER_MS,
        )
        self.may_have_pending |= bool(found.claimed)
        return found

    def renew(self) -> None:
        """Keeps other workers from taking over the entries that it holds."""
        renew_claims(self.partition, consumer=self.name)

    def leave(self) -> None:
        """Leaves the group. Any entries that it holds are marked for another worker to take at once."""
        leave_group(self.partition, consumer=self.name)

    def commit(
        self,
        runs: Sequence[Run],
        decoded: Decoded,
        outputs: Sequence[Encoded],
        rollups: Increments,
        emptied: list[str],
        blocklist_version: str,
    ) -> CommitReply | None:
        """Writes the results, dead letters and counts of some entries, and acknowledges them, all or nothing.

        The entries in `emptied` held only erased posts, and are deleted. If the partition's blocklist is no longer at
        the version that the worker applied, it writes nothing and returns None.
        """
        originals = [letter.packed_original() for letter in decoded.letters]
        letters = [letter.fields() for letter in decoded.letters]
        dead_bytes = sum(map(len, originals)) + sum(len(field) for fields in letters for field in fields)
        return commit(
            self.partition,
            *(output.data for output in outputs),
            *originals,
            consumer=self.name,
            runs=[b" ".join(map(itemgetter(0), run)).decode().split() for run in runs],
            widths=[output.widths for output in outputs],
            letters=letters,
            deleted=decoded.deleted,
            emptied=emptied,
            blocklist=blocklist_version,
            counters={"skipped": decoded.skipped, "inputs": decoded.inputs},
            rollups=rollups.plan(),
            posts=decoded.posts,
            sizes={"tweets": decoded.size, "results": sum(output.size for output in outputs), "dead": dead_bytes},
        )


@script("workers.lua")
def note_suspect(partition: Partition, /, *, entry: str, worker: str, note: str | None) -> bytes:
    """Notes which posts of a suspect entry a worker is about to try, or withdraws that. Returns all notes, as JSON."""


@script("workers.lua")
def clear_suspect(partition: Partition, /, *, entry: str) -> None: ...


@script("workers.lua")
def heartbeat(first: Partition, /, *, worker: str, report: str, wiped: bool, forget_ms: int) -> bytes | None: ...


def beat(store: Store, worker: str, report: Mapping[str, Any], wiped: bool) -> str | None:
    """Records that a worker is alive, and whether it saw the keys vanish. Returns the live model's id."""
    encoded = msgspec.json.encode(report).decode()
    live = heartbeat(store.first, worker=worker, report=encoded, wiped=wiped, forget_ms=FORGET_AFTER_MS)
    return live.decode() if live else None


def sign_off(store: Store, worker: str) -> None:
    Records(store.first, store.first.keys.workers).put({}, drop=[worker])
