"""The commit: a batch's results, dead letters, counts and acknowledgement, as one step."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from moodwire.results import Predictions, Results
from moodwire.store import erased
from moodwire.store.increments import Increments
from moodwire.store.pipeline import Partition, Store
from moodwire.wire import packed, plain
from moodwire.wire.entries import Decoded
from moodwire.wire.result_keys import keyed
from moodwire.worker.inbox import Batch
from moodwire.worker.outcomes import Outcomes, without_erased

log = logging.getLogger("moodwire")


@dataclass(frozen=True, slots=True)
class Committed:
    written: int
    """Bytes that all workers have written to the partition."""
    packs_ahead: bool


@dataclass(frozen=True, slots=True)
class Overtaken:
    """Another worker finished some of the entries first, and nothing was written."""

    entries: set[bytes]


class Outbox:
    def __init__(self, store: Store, partition: Partition, consumer: str, plain_results: bool) -> None:
        self._store = store
        self._partition = partition
        self._consumer = consumer
        self._plain_results = plain_results

    def commit(self, batch: Batch, decoded: Decoded, predictions: Sequence[Predictions]) -> Committed | Overtaken:
        """Leaves out the posts that have been erased, however lately."""
        in_force = erased.last_known(self._partition)
        while True:
            outcomes = without_erased(in_force.deletions, decoded, predictions)
            if outcome := self._try(batch, outcomes, in_force.version):
                return outcome
            in_force = erased.refresh(self._partition)

    def _try(self, batch: Batch, outcomes: Outcomes, version: str) -> Committed | Overtaken | None:
        """None if more deletions have come into force since that `version`. Nothing is written then."""
        decoded, predictions, emptied = outcomes
        outputs, rollups = [], Increments()
        for parcel, found in zip(decoded.parcels, predictions, strict=True):
            if parcel.packed and not (self._plain_results or self._store.settings.plain_results):
                columns = {**parcel.posts.marked(), **parcel.encoded}
                outputs.append(packed.Encoded.packed(packed.pack_results(columns.pop("entry")[0], columns, found)))
            else:
                outputs.append(plain.encode_results(keyed(Results(parcel.posts, found), self._partition.number)))
            rollups.add(parcel.posts, found)
        originals = [letter.packed_original() for letter in decoded.letters]
        letters = [letter.fields() for letter in decoded.letters]
        dead_bytes = sum(map(len, originals)) + sum(len(field) for fields in letters for field in fields)
        plan = {
            "consumer": self._consumer,
            "ids": [entry[0].decode() for entry in batch.entries],
            "fresh": batch.fresh,
            "outputs": [output.widths for output in outputs],
            "letters": letters,
            "deleted": decoded.deleted,
            "erased": version,
            "emptied": emptied,
            "counters": {"skipped": decoded.skipped, "inputs": decoded.inputs},
            "rollups": rollups.plan(),
            "posts": decoded.posts,
            "bytes": {"tweets": decoded.size, "results": sum(output.size for output in outputs), "dead": dead_bytes},
        }
        if not (reply := self._partition.run("commit", plan, *(output.data for output in outputs), *originals)):
            return None
        finished, *outcome = reply
        if finished:
            return Overtaken(set(finished))
        if decoded.letters:
            first = decoded.letters[0]
            log.warning(
                "%d dead letter(s), from entry %s: %s", len(letters), first.entry, first.reason, extra={"event": "dead"}
            )
        if decoded.deleted:
            log.warning("Another client deleted %d unfinished entries.", len(decoded.deleted), extra={"event": "lost"})
        return Committed(outcome[0], bool(outcome[1]))
