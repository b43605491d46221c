"""The stream on which erasures are announced, for whoever keeps a copy of the results."""

from collections.abc import Sequence

from moodwire.connection.failures import NotSetUpError
from moodwire.store.log import join_group
from moodwire.store.pipeline import Store
from moodwire.wire.deletions import Deletion
from moodwire.wire.plain import Entry

KEPT = 50_000
"""The most deletions that stay on the stream, apart from those that a group has not acknowledged."""
DELETIONS_A_CALL = 1000


def announce(store: Store, deletions: Sequence[Deletion], queued_as: Sequence[str] = ()) -> None:
    """`queued_as` has their ids in the feeds' queue (removals.py), from which the same script takes them."""
    for start in range(0, len(deletions), DELETIONS_A_CALL):
        plan = {
            "deletions": [deletion.fields() for deletion in deletions[start : start + DELETIONS_A_CALL]],
            "done": queued_as[start : start + DELETIONS_A_CALL],
            "window_ms": store.settings.results_window * 1000,
            "most": KEPT,
        }
        store.first.run("announce", plan, confirm=True)


class DeletionReader:
    """Reads the deletions as a consumer group. A deletion is announced only after its posts have left the results."""

    def __init__(self, store: Store, group: str, consumer: str = "reader") -> None:
        self._store, self._group, self._consumer = store, group, consumer
        self._key = store.first.keys.deletions
        self._given: list[bytes] = []
        self._join()

    def read(self) -> list[Deletion]:
        """The oldest that are not acknowledged, perhaps none. It does not wait for any."""
        try:
            entries = self._read("0") or self._read(">")
        except NotSetUpError:
            self._join()
            raise
        self._given = [entry for entry, _ in entries]
        return [Deletion.from_fields(fields) for _, fields in entries if fields]

    def acknowledge(self) -> None:
        """Acknowledges what the last `read` gave."""
        if self._given:
            self._store.first.call("XACK", self._key, self._group, *self._given)
            self._given = []

    def _join(self) -> None:
        self._store.set_up()
        join_group(self._store.first, key=self._key, group=self._group, after="0")

    def _read(self, position: str) -> list[Entry]:
        return self._store.first.read_group(self._key, self._group, self._consumer, position, DELETIONS_A_CALL)
