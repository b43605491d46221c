"""A pipeline's input, where one script adds posts, keeps their fingerprints and moves their source's position."""

import math
import threading
import time
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

from msgspec import Struct, field

from moodwire.connection.failures import FullError
from moodwire.errors import StreamError, UnavailableError
from moodwire.store.erasure.queue import Removals
from moodwire.store.keys import GROUP
from moodwire.store.records import Records
from moodwire.store.retention import Retention
from moodwire.store.scripts import script
from moodwire.store.store import Partition, Store
from moodwire.wire.packed import Encoded

REFRESH_SECONDS = 0.5
PLAIN_RESULT_BYTES, PACKED_RESULT_BYTES = 240, 15
"""What a result adds to its post, with three labels."""

Step = Literal["add", "check", "force"]
"""`check` does all but write. `force` follows a check, and does not look for room again."""


class BacklogError(UnavailableError):
    """Posts that have not been read yet fill the input's cap."""


class NoRoomError(StreamError):
    """More of a bulk push would push out results that nobody has read."""


class Position(Struct, frozen=True):
    """How many of a source's posts a partition has taken, and a digest of them."""

    count: int = field(default=0, name="position")
    digest: str = "-"

    @classmethod
    def parse(cls, record: str) -> Self:
        count, digest, *_ = record.split()
        return cls(int(count), digest) if int(count) else cls()


class Move(NamedTuple):
    """A source's step on one partition. It is taken only if the stored count is from `lowest` to `highest`."""

    source: str
    lowest: int
    highest: int
    reached: int
    digest: str = "-"


class Addition(NamedTuple):
    """What one call adds to one partition."""

    entries: Sequence[tuple[int, Encoded]]
    """Each with its number of posts."""
    checked: bytes
    """The fingerprints that must all be unknown."""
    kept: bytes
    """Those to remember."""
    move: Move
    writer: str
    """The producer's name, by which it knows its own write after a lost reply."""
    erased: str
    """The version of the deletions that the posts were checked against."""
    is_bulk: bool
    """Whether it must stop rather than push out unread results, as a live source may."""
    step: Step


class Answer(NamedTuple):
    verdict: bytes
    """`added`, with the first entry's id. Or else nothing was added: `moved`, with the stored position; `erased`,
    as there are new deletions; or `repeats`, with their places among the checked fingerprints."""
    detail: bytes
    places: list[int]


@script("fingerprints.lua", "push.lua", effect="grows", confirm=True)
def add_posts(
    partition: Partition, checked: bytes, kept: bytes, /, *data: bytes,
    entries: list[tuple[int, list[int] | bool]], bytes: int, growth: float, move: Move, writer: str, erased: str,
    is_bulk: bool, step: Step, input_cap: int, results_cap: int, repeats_cap: int,
) -> Answer:  # fmt: skip
    """An empty `kept` means the same as `checked`. Two more verdicts are `full`, with a group, and `no room`."""


class Input:
    """A pipeline's input, for any number of pushes and threads. It keeps what is too slow to ask Redis each time."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.migrated_at: float | None = None
        """When the pipeline was taken over from an earlier release, if it was."""
        self._refreshed_at = -math.inf
        self._retentions: dict[Partition, Retention] = {}
        self._removals = Removals(store)
        self._erasing = threading.Lock()

    def prepare(self, at_once: bool = False) -> None:
        """Sets the pipeline up the first time. Later it reads the settings again, if they are not fresh."""
        if at_once or time.monotonic() - self._refreshed_at >= REFRESH_SECONDS:
            if self._refreshed_at == -math.inf:
                self.store.set_up()
            else:
                self.store.refresh()
            migrated_at = self.store.first.call("HGET", self.store.first.keys.state, "migrated_at")
            self.migrated_at, self._refreshed_at = migrated_at and float(migrated_at), time.monotonic()

    @property
    def has_old_fingerprints(self) -> bool:
        """Whether some that release 0.2.0 made may not have expired yet."""
        window = self.store.settings.results_window or math.inf
        return self.migrated_at is not None and time.time() < self.migrated_at + window

    def add(self, partition: Partition, addition: Addition) -> Answer:
        """Makes one attempt, which is safe to repeat. Raises if there is no room."""
        answer = self._run(partition, addition)
        if answer.verdict == b"no room":  # the cap may have been raised, or results may be past their window
            self.make_room(partition)
            answer = self._run(partition, addition)
        if answer.verdict == b"no room":
            raise NoRoomError(_why_no_room(self._retention(partition).caps()["results"] * len(self.store.partitions)))
        if answer.verdict == b"full":
            raise BacklogError(_why_full(answer.detail.decode(errors="replace")))
        return answer

    def make_room(self, partition: Partition, failure: UnavailableError | None = None) -> None:
        self.prepare(at_once=True)
        self._retention(partition).trim(is_full=isinstance(failure, FullError))

    def erase_queued(self) -> None:
        """Carries out the queued deletions."""
        with self._erasing:
            self._removals.finish()

    def _run(self, partition: Partition, addition: Addition) -> Answer:
        caps, entries = self._retention(partition).caps(), addition.entries
        size = sum(encoded.size for _, encoded in entries)
        is_plain = self.store.settings.plain_results or any(encoded.widths for _, encoded in entries)
        added = sum(posts for posts, _ in entries) * (PLAIN_RESULT_BYTES if is_plain else PACKED_RESULT_BYTES)
        return add_posts(
            partition,
            addition.checked,
            b"" if addition.kept == addition.checked else addition.kept,
            *(encoded.data for _, encoded in entries),
            entries=[(posts, encoded.widths) for posts, encoded in entries],
            bytes=size,
            growth=1 + added / max(size, 1),
            move=addition.move,
            writer=addition.writer,
            erased=addition.erased,
            is_bulk=addition.is_bulk,
            step=addition.step,
            input_cap=caps["tweets"],
            results_cap=caps["results"],
            repeats_cap=caps["repeats"],
        )

    def _retention(self, partition: Partition) -> Retention:
        return self._retentions.get(partition) or self._retentions.setdefault(
            partition, Retention(self.store, partition)
        )


def sources(store: Store) -> Records:
    """The records of which files have been pushed."""
    return Records(store.first, store.first.keys.checkpoints)


def positions(store: Store, source: str) -> list[Position]:
    """How far a source has got on each partition."""
    records = (Records(partition, partition.keys.checkpoints).get(source)[0] for partition in store.partitions)
    return [Position.parse(record.value) if record else Position() for record in records]


def start_positions(store: Store, source: str, starts: Sequence[Position]) -> None:
    """Counts a source's first posts as pushed, unless it has positions already."""
    for partition, start in zip(store.partitions, starts, strict=False):
        record = f"{start.count} {start.digest} - -"
        Records(partition, partition.keys.checkpoints).put({source: record}, expected={source: None})


def dropped_unread(store: Store) -> int:
    """How many results the cap has dropped that nobody had read."""
    return sum(int(one.call("HGET", one.keys.state, "results_unread") or 0) for one in store.partitions)


def _why_full(group: str) -> str:
    if group == GROUP:
        return "Posts that no worker has finished fill the input's cap. Start more workers, or see: moodwire status"
    return f"The group {group!r} has not read the input, which fills its cap. Start that reader, or destroy the group."


def _why_no_room(cap: int) -> str:
    return (
        f"The results would pass their cap of {cap / 2**20:,.0f} MB, and push out some that nobody has read. Keep them "
        "with `moodwire sink URL` or `moodwire tail --group NAME`, or raise the cap with Redis's maxmemory or "
        "`moodwire init --results-cap SIZE`. Then push the rest; a file resumes here. To label a file of any size "
        "without keeping it in Redis, use `moodwire run`."
    )
