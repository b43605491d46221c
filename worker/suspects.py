"""Finds the one post that stops its worker, without blaming its neighbours.

A worker tries a suspect entry's posts one at a time, and notes in Redis which it is about to try. A note whose worker
has died is a strike against that post. An outage, a slow batch or a crash elsewhere leaves none.
"""

from collections import Counter
from collections.abc import Callable

import msgspec

from moodwire.models.model import Model
from moodwire.records import Posts
from moodwire.stream.letters import Letter, flat_fields
from moodwire.stream.partition import Partition
from moodwire.stream.status import Snapshot
from moodwire.worker import entries
from moodwire.worker.entries import Decoded, Parcel
from moodwire.worker.inbox import Batch

STRIKES = 3
WHOLE_ENTRY = -1
DEAD_AFTER_SECONDS = 3
KILLER = f"poison: {STRIKES} workers died while on it alone"


class Suspects:
    def __init__(self, partition: Partition, home: Partition, worker: str) -> None:
        self._partition = partition
        self._home = home
        self._worker = worker
        self._noted: str | None = None

    def examine(self, entry: str, read: Callable[[], Batch], model: Model) -> tuple[Batch, Decoded]:
        """The entry, with any post that fails alone moved to the dead letters. Call `close` after its commit."""
        condemned = self._condemned(self._note(entry, WHOLE_ENTRY))
        if WHOLE_ENTRY in condemned:  # reading it may be what kills
            return Batch([(entry.encode(), [])]), Decoded(letters=[Letter.of(entry, KILLER, [])], inputs=1)
        batch = read()
        if [found[0] for found in batch.entries] != [entry.encode()]:
            return Batch([]), Decoded()
        try:
            decoded = entries.decode(batch.entries)
        except Exception as error:
            return batch, condemned_whole(batch, error)
        for parcel in decoded.parcels:
            decoded.letters += self._weed(entry, parcel, model, condemned)
        decoded.parcels = [parcel for parcel in decoded.parcels if parcel.posts]
        self._note(entry, WHOLE_ENTRY)
        return batch, decoded

    def close(self, entry: str) -> None:
        self._partition.run("suspect", {"entry": entry, "forget": True})
        self._noted = None

    def withdraw(self) -> None:
        """Take back a note that an outage left behind."""
        if self._noted:
            self._partition.run("suspect", {"entry": self._noted, "worker": self._worker})
            self._noted = None

    def _weed(self, entry: str, parcel: Parcel, model: Model, condemned: set[int]) -> list[Letter]:
        healthy, letters = [], []
        for row, post in enumerate(parcel.posts.rows()):
            if reason := KILLER if row in condemned else self._try(entry, row, parcel.posts[row : row + 1], model):
                del post["entry"]
                letters.append(Letter.of(entry, reason, flat_fields(post)))
            else:
                healthy.append(row)
        if letters:
            parcel.posts, parcel.encoded = parcel.posts.take(healthy), {}
        return letters

    def _try(self, entry: str, row: int, post: Posts, model: Model) -> str | None:
        self._note(entry, row)
        try:
            model.predict(post.texts, post.columns.get("lang"))
        except Exception as error:
            self.withdraw()
            model.predict(["ok"])  # if this fails too, the model is at fault, and the worker stops
            return _failure(error)
        return None

    def _note(self, entry: str, row: int) -> dict[str, int]:
        self._noted = entry
        notes = self._partition.run("suspect", {"entry": entry, "worker": self._worker, "row": row})
        return msgspec.json.decode(notes, type=dict[str, int])

    def _condemned(self, notes: dict[str, int]) -> set[int]:
        if len(notes) <= STRIKES:
            return set()
        living = {self._worker, *(worker["name"] for worker in Snapshot(self._home).workers(DEAD_AFTER_SECONDS))}
        strikes = Counter(row for worker, row in notes.items() if worker not in living)
        return {row for row, count in strikes.items() if count >= STRIKES}


def condemned_whole(batch: Batch, error: Exception) -> Decoded:
    [(entry, fields)] = batch.entries
    return Decoded(letters=[Letter.of(entry.decode(), _failure(error), fields)], inputs=1)


def _failure(error: Exception) -> str:
    return f"poison: {type(error).__name__}: {str(error)[:200]!a}"
