"""The queue of deletions that feeds have received, and that are still to be carried out.

Nearly all are of posts that the pipeline never had. So they are first checked, and those are dropped unannounced. What
is left stays queued until it has been both erased and announced, so a crash in between loses neither step.
"""

from collections.abc import Mapping

from moodwire.store.deletions import announce
from moodwire.store.directory import Directory
from moodwire.store.erasure import Eraser
from moodwire.store.pipeline import Store
from moodwire.wire.deletions import Deletion

DELETIONS_A_ROUND = 5000


def queue_removals(store: Store, by_mark: Mapping[str, Deletion], remembered: int) -> None:
    """A deletion whose mark is among the `remembered` newest ones of feeds' events is a repeat, and is left out."""
    new = [(mark, deletion.fields()) for mark, deletion in by_mark.items()]
    store.first.run("removals", {"new": new, "remembered": remembered}, confirm=True)


class Removals:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._eraser = Eraser(store, [Directory(store, partition, saves=True) for partition in store.partitions])

    def carry_out(self) -> tuple[int, bool]:
        """Does one round's worth. Returns how many posts it erased, and whether that was all."""
        self._store.refresh()
        count, checked = 0, self._checked_to()
        if unchecked := self._read(f"({checked}", "+"):
            self._drop_needless(checked, unchecked)
        if queued := self._read("-", self._checked_to()):
            found = self._eraser.erase(queued.values())
            announce(self._store, found.for_reposts())
            announce(self._store, list(queued.values()), list(queued))
            count = len(found.distinct)
        return count, max(len(unchecked), len(queued)) < DELETIONS_A_ROUND

    def _checked_to(self) -> str:
        first = self._store.first
        return str((first.call("HGET", first.keys.state, "removals_checked_to") or b"0-0").decode())

    def _drop_needless(self, checked: str, queued: dict[str, Deletion]) -> None:
        needed = set(queued.values()) if self._are_all_needed() else self._eraser.find(queued.values()).deletions
        needless = [entry for entry, deletion in queued.items() if deletion not in needed]
        self._store.first.run("removals", {"checked": {"from": checked, "to": list(queued)[-1]}, "needless": needless})

    def _are_all_needed(self) -> bool:
        """A group that reads the deletions may have a copy of a result that has been trimmed or dropped."""
        return bool(self._store.first.call("XINFO", "GROUPS", self._store.first.keys.deletions))

    def _read(self, start: str, end: str) -> dict[str, Deletion]:
        entries = self._store.first.call(
            "XRANGE", self._store.first.keys.removals, start, end, "COUNT", DELETIONS_A_ROUND
        )
        return {entry.decode(): Deletion.from_fields(fields) for entry, fields in entries}
