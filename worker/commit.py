"""The commit: a batch's results, dead letters, counts and acknowledgement, as one step."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from moodwire.results import Predictions, Results
from moodwire.store.erasure import blocklist
from moodwire.store.rollups import Increments
from moodwire.store.workers import CommitReply, InputConsumer
from moodwire.wire import packed, plain
from moodwire.wire.contents import in_letter
from moodwire.wire.deletions import Deletions
from moodwire.wire.entries import Decoded, DecodedPosts
from moodwire.wire.results import keyed
from moodwire.worker.inbox import Batch

log = logging.getLogger("moodwire")


def commit(
    consumer: InputConsumer, batch: Batch, decoded: Decoded, predictions: Sequence[Predictions], plain_results: bool
) -> CommitReply:
    """Commits a batch, with one item of `predictions` for each part. Posts that have been erased are left out."""
    partition = consumer.partition
    blocked = blocklist.last_known(partition)
    while True:
        left, left_predictions = _without_erased(blocked.deletions, decoded, predictions)
        outputs, rollups = [], Increments()
        for part, found in zip(left.parts, left_predictions, strict=True):
            outputs.append(_encode(part, found, partition.number, plain_results))
            rollups.add(part.posts, found)
        emptied = [] if left is decoded else list(_entries(decoded) - _entries(left))
        if reply := consumer.commit(batch.runs, left, outputs, rollups, emptied, blocked.version):
            if not reply.finished_elsewhere:
                _log_losses(left)
            return reply
        blocked = blocklist.refresh(partition)


def _encode(part: DecodedPosts, found: Predictions, partition: int, plain_results: bool) -> packed.Encoded:
    if plain_results or not part.packed:
        return plain.encode_results(keyed(Results(part.posts, found), partition))
    columns = {**part.posts.marked(), **part.encoded}
    return packed.Encoded.packed(packed.pack_results(columns.pop("entry")[0], columns, found))


def _without_erased(
    deletions: Deletions, decoded: Decoded, predictions: Sequence[Predictions]
) -> tuple[Decoded, Sequence[Predictions]]:
    covered = [deletions.rows_in(part.posts) for part in decoded.parts]
    letters = [letter for letter in decoded.letters if not any(map(deletions.covering, in_letter(letter)))]
    if not any(covered) and len(letters) == len(decoded.letters):
        return decoded, predictions
    left, left_predictions = replace(decoded, parts=[], letters=letters), []
    for part, found, gone in zip(decoded.parts, predictions, covered, strict=True):
        if rows := [row for row in range(len(part.posts)) if row not in gone]:
            left.parts.append(DecodedPosts(part.posts.take(rows), part.packed))
            left_predictions.append(found.take(rows))
    return left, left_predictions


def _entries(decoded: Decoded) -> set[str]:
    of_letters = {letter.entry for letter in decoded.letters}
    return of_letters.union(*(part.posts.columns["entry"] for part in decoded.parts))


def _log_losses(decoded: Decoded) -> None:
    if letters := decoded.letters:
        first = letters[0]
        log.warning(
            "%d dead letter(s), from entry %s: %s", len(letters), first.entry, first.reason, extra={"event": "dead"}
        )
    if decoded.deleted:
        log.warning("Another client deleted %d unfinished entries.", len(decoded.deleted), extra={"event": "lost"})
