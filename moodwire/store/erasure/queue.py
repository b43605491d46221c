"""The queue of deletions that feeds have received, and that are still to be carried out. Its key is `removals`.

Nearly all are of posts that the pipeline never had. So they are first checked, and those are dropped unannounced. What
is left stays queued until it has been both erased and announced, so a crash in between loses neither step.
"""

from collections.abc import Mapping
from itertools import chain, islice

from moodwire.errors import UnavailableError
from moodwire.store.erasure import erase
from moodwire.store.erasure.announcements import FEWEST_KEPT, bit_of, most_kept
from moodwire.store.erasure.places import Places, distinct_posts
from moodwire.store.log import Log
from moodwire.store.scripts import script
from moodwire.store.store import Partition, Store
from moodwire.times import FIRST_ID, LAST_ID, Id, id_after, parse_id, show_id
from moodwire.wire.deletions import Deletion

DELETIONS_A_ROUND = 5000


@script("erasure.lua", confirm=True)
def enqueue(first: Partition, /, *, new: list[tuple[str, list[str]]], remembered: int, most: int) -> bool:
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


def queue_removals(store: Store, by_mark: Mapping[str, Deletion], remembered: int) -> None:
    """Queues deletions. One whose mark is among the `remembered` newest is a repeat, and is left out."""
    new = [(mark, deletion.fields()) for mark, deletion in by_mark.items()]
    if not enqueue(store.first, new=new, remembered=remembered, most=most_kept(store)):
        raise UnavailableError(
            "Too many deletes are waiting to be checked or applied. If this lasts, `moodwire status` names the sink or "
            "reader that has stopped."
        )


class Removals:
    """Carries out the queued deletions."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._queue = Log(store.first, "removals")
        self._places: Places | None = None
        self.erased = 0
        """How many posts it has erased."""

    def finish(self) -> None:
        """Carries out all that are queued. After a failure it starts afresh, as Redis may have lost entries."""
        self._store.refresh()
        places, self._places = self._places or Places(self._store, saves=True), None
        while self._round(places) >= FEWEST_KEPT:
            pass
        self._places = places

    def _round(self, places: Places) -> int:
        """Checks some deletions and carries some out. Returns the larger of the two numbers."""
        checked = self._checked_to()
        if unchecked := self._read(id_after(checked), LAST_ID):
            self._check(places, checked, unchecked)
        if queued := self._read(FIRST_ID, self._checked_to()):
            self.erased += len(distinct_posts(erase(self._store, queued.values(), places)))
            self._store.first.call("XDEL", self._queue.key, *queued)
        return max(len(unchecked), len(queued))

    def _checked_to(self) -> Id:
        first = self._store.first
        return parse_id(first.call("HGET", first.keys.state, "removals_checked_to") or "0")

    def _check(self, places: Places, checked: Id, queued: dict[str, Deletion]) -> None:
        matched = {deletion for copy in places.find(queued.values()) for deletion in copy.deletions}
        bits = {entry: bit_of(one.id or one.author or "") for entry, one in queued.items() if one not in matched}
        drop_needless(
            self._store.first,
            after=show_id(checked),
            last=list(queued)[-1],
            unmatched=[(entry, False if bit is None else bit) for entry, bit in bits.items()],
            most=most_kept(self._store),
            never_trimmed=not any(Log(partition, "results").trimmed_to() for partition in self._store.partitions),
        )

    def _read(self, first: Id, last: Id) -> dict[str, Deletion]:
        entries = islice(chain.from_iterable(self._queue.forward(first, last)), DELETIONS_A_ROUND)
        return {entry.decode(): Deletion.from_fields(fields) for entry, fields in entries}
