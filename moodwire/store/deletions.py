"""The stream on which erasures are announced, for whoever keeps a copy of the results."""

from collections.abc import Sequence

from moodwire.connection.failures import NotSetUpError
from moodwire.store.pipeline import Store
from moodwire.wire.deletions import Deletion

__all__ = ["Deletion", "DeletionReader", "announce"]

KEPT = 50_000
"""So many stay on the stream, for at most the results' window. One that a group has not acknowledged always stays."""
A_CALL = 1000


def announce(store: Store, deletions: Sequence[Deletion], queued_as: Sequence[str] = ()) -> None:
    """`queued_as` has their ids among the feeds' removals, which they leave in the same step."""
    for start in range(0, len(deletions), A_CALL):
        plan = {
            "deletions": [deletion.fields() for deletion in deletions[start : start + A_CALL]],
            "done": queued_as[start : start + A_CALL],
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
        """Those of the last read."""
        if self._given:
            self._store.first.call("XACK", self._key, self._group, *self._given)
            self._given = []

    def _join(self) -> None:
        self._store.set_up()
        self._store.first.run("join", {"group": self._group, "start": "0", "deletions": True})

    def _read(self, position: str) -> list[tuple[bytes, list[bytes]]]:
        reply = self._store.first.call(
            "XREADGROUP", "GROUP", self._group, self._consumer, "COUNT", A_CALL, "STREAMS", self._key, position
        )
        return reply[0][1] if reply else []
