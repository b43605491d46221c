"""Finds the one post that stops its worker, without blaming its neighbours.

Before a worker tries some of a suspect entry's posts, it notes in Redis which they are. If it dies, the note stays, and
the next worker tries those posts in smaller groups, and in the end one at a time. Each dead worker's note on a single
post is a strike against that post, and three make it a dead letter. An outage or a slow batch leaves no note behind.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import msgspec

from moodwire.errors import MoodwireError
from moodwire.posts import Posts
from moodwire.store.status import Snapshot
from moodwire.store.store import Partition
from moodwire.store.workers import clear_suspect, note_suspect
from moodwire.wire.entries import Decoded, DecodedPosts
from moodwire.wire.letters import Letter, flat_fields
from moodwire.worker.inbox import Batch

STRIKES = 3
WHOLE_ENTRY = "entry"
"""The note for reading and committing. Other notes are spans of rows, such as `0:32`."""
GROUPS = 32
DEAD_AFTER_SECONDS = 3
KILLER = f"poison: {STRIKES} workers died while on it alone"


class Trial(NamedTuple):
    entry: str
    posts: Posts
    label: Callable[[Posts], object]
    unfinished: set[str]
    """The notes that other workers have left."""
    condemned: set[str]


class Suspects:
    def __init__(self, partition: Partition, worker: str) -> None:
        self._partition = partition
        self._worker = worker
        self._noted: str | None = None

    def examine(
        self,
        entry: str,
        read: Callable[[], Batch],
        decode: Callable[[Batch], Decoded],
        label: Callable[[Posts], object],
    ) -> tuple[Batch, Decoded]:
        """The entry, with any post that fails alone moved to the dead letters. Call `close` after its commit."""
        notes = self._note(entry, WHOLE_ENTRY)
        condemned = self._condemned(notes)
        if WHOLE_ENTRY in condemned:  # reading it may be what kills
            return Batch([[(entry.encode(), [])]]), Decoded(letters=[Letter.of(entry, KILLER, [])], inputs=1)
        batch = read()
        if [found[0] for found in batch.entries] != [entry.encode()]:
            return Batch([]), Decoded()
        try:
            decoded = decode(batch)
        except MoodwireError:
            raise
        except Exception as error:
            return batch, condemned_whole(batch, error)
        for part in decoded.parts:
            decoded.letters += self._weed(Trial(entry, part.posts, label, set(notes.values()), condemned), part)
        decoded.parts = [part for part in decoded.parts if part.posts]
        self._note(entry, WHOLE_ENTRY)
        return batch, decoded

    def close(self, entry: str) -> None:
        clear_suspect(self._partition, entry=entry)
        self._noted = None

    def withdraw(self) -> None:
        """Take back a note that an outage left behind."""
        if self._noted:
            note_suspect(self._partition, entry=self._noted, worker=self._worker, note=None)
            self._noted = None

    def _weed(self, trial: Trial, part: DecodedPosts) -> list[Letter]:
        failing, letters = dict(self._failing(trial, range(len(part.posts)))), []
        for post, reason in zip(part.posts.take(list(failing)).rows(), failing.values(), strict=True):
            del post["entry"]
            letters.append(Letter.of(trial.entry, reason, flat_fields(post)))
        if failing:
            part.posts = part.posts.without(failing)
            part.encoded = {}
        return letters

    def _failing(self, trial: Trial, rows: range) -> Iterator[tuple[int, str]]:
        """The rows that fail alone, each with its reason."""
        span = f"{rows.start}:{rows.stop}"
        if len(rows) == 1:
            if reason := KILLER if span in trial.condemned else self._try(trial, rows, span):
                yield rows.start, reason
        elif span in trial.unfinished or self._try(trial, rows, span):
            size = math.ceil(len(rows) / GROUPS)
            for start in range(0, len(rows), size):
                yield from self._failing(trial, rows[start : start + size])

    def _try(self, trial: Trial, rows: range, span: str) -> str | None:
        self._note(trial.entry, span)
        posts = trial.posts[rows.start : rows.stop]
        try:
            trial.label(posts)
        except Exception as error:
            self.withdraw()
            trial.label(Posts({"text": ["ok"]}))  # if this fails too, the model is at fault, and the worker stops
            return _failure(error)
        return None

    def _note(self, entry: str, note: str) -> dict[str, str]:
        self._noted = entry
        notes = note_suspect(self._partition, entry=entry, worker=self._worker, note=note)
        return msgspec.json.decode(notes, type=dict[str, str])

    def _condemned(self, notes: dict[str, str]) -> set[str]:
        if len(notes) <= STRIKES:
            return set()
        living = {
            self._worker,
            *(worker.name for worker in Snapshot(self._partition.store.first).workers(DEAD_AFTER_SECONDS)),
        }
        strikes = Counter(note for worker, note in notes.items() if worker not in living)
        return {note for note, count in strikes.items() if count >= STRIKES}


def condemned_whole(batch: Batch, error: Exception) -> Decoded:
    [(entry, fields)] = batch.entries
    return Decoded(letters=[Letter.of(entry.decode(), _failure(error), fields)], inputs=1)


def _failure(error: Exception) -> str:
    return f"poison: {type(error).__name__}: {str(error)[:200]!a}"
