"""The queue of deletions that feeds have received, and that are still to be carried out. Its key is `removals`.

Nearly all are of posts that the pipeline never had. So they are first checked, and those are dropped unannounced. What
is left stays queued until it has been both erased and announced, so a crash in between loses neither step.
"""

from collections.abc import Mapping
from itertools import chain, islice

from moodwire.errors import UnavailableError
from moodwire.store.erasure import erase, find
from moodwire.store.erasure.announcements import FEWEST_KEPT, Limits, bit_of
from moodwire.store.erasure.places import places
from moodwire.store.log import Log
from moodwire.store.scripts import script
from moodwire.store.store import Partition, Store
from moodwire.times import FIRST_ID, LAST_ID, Id, id_after, parse_id, show_id
from moodwire.wire.deletions import Deletion

DELETIONS_A_ROUND = 5000


@script("erasure.lua", confirm=True)
def enqueue(
    first: Partition, /, *, new: list[tuple[str, list[str]]], remembered: int, most: int, window_ms: int
) -> bool:
    """Queues deletions, each with its mark. Returns False, and adds none, if too many are waiting already."""


@script("erasure.lua")
def drop_needless(
    first: Partition,
    /,
    *,
    after: str,
    last: str,
    unmatched: list[tuple[str, int | bool]],
    most: int,
    never_trimmed: bool,
) -> None:
    """Of the deletions that cover no post in Redis, each given with its bit, drops those that no copy can need.

    It notes that the queue is checked up to `last`, unless another process has checked past `after` meanwhile.
    """


@script("erasure.lua")
def dequeue(first: Partition, /, *, ids: list[str]) -> None: ...


def queue_removals(store: Store, by_mark: Mapping[str, Deletion], remembered: int) -> None:
    """Queues deletions. One whose mark is among the `remembered` newest is a repeat, and is left out."""
    new = [(mark, deletion.fields()) for mark, deletion in by_mark.items()]
    if not enqueue(store.first, new=new, remembered=remembered, **Limits.of(store)._asdict()):
        raise UnavailableError(
            "Too many deletes are waiting to be checked or applied. If this lasts, `moodwire status` names the sink or "
            "reader that has stopped."
        )


class Removals:
    """Carries out the queued deletions."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._queue = Log(store.first, "removals")
        self._places = places(store, saves=True)

    def carry_out(self) -> tuple[int, bool]:
        """Does one round's worth. Returns how many posts it erased, and whether that was all."""
        self._store.refresh()
        count, checked = 0, self._checked_to()
        if unchecked := self._read(id_after(checked), LAST_ID):
            self._check(checked, unchecked)
        if queued := self._read(FIRST_ID, self._checked_to()):
            count = len(erase(self._store, queued.values(), self._places).posts())
            dequeue(self._store.first, ids=list(queued))
        return count, max(len(unchecked), len(queued)) < FEWEST_KEPT

    def finish(self) -> None:
        """Carries out all that are queued."""
        while not self.carry_out()[1]:
            pass

    def _checked_to(self) -> Id:
        first = self._store.first
        return parse_id(first.call("HGET", first.keys.state, "removals_checked_to") or "0")

    def _check(self, checked: Id, queued: dict[str, Deletion]) -> None:
        matched = find(self._places, queued.values()).deletions
        bits = {entry: bit_of(one.id or one.author or "") for entry, one in queued.items() if one not in matched}
        drop_needless(
            self._store.first,
            after=show_id(checked),
            last=list(queued)[-1],
            unmatched=[(entry, False if bit is None else bit) for entry, bit in bits.items()],
            most=Limits.of(self._store).most,
            never_trimmed=not any(Log(partition, "results").trimmed_to() for partition in self._store.partitions),
        )

    def _read(self, first: Id, last: Id) -> dict[str, Deletion]:
        entries = islice(chain.from_iterable(self._queue.forward(first, last)), DELETIONS_A_ROUND)
        return {entry.decode(): Deletion.from_fields(fields) for entry, fields in entries}
