"""A batch's outcomes, less those of posts that have been erased."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from moodwire.results import Predictions
from moodwire.wire.contents import in_letter
from moodwire.wire.deletions import Deletions
from moodwire.wire.entries import Decoded, Parcel


class Outcomes(NamedTuple):
    decoded: Decoded
    predictions: Sequence[Predictions]
    """For each parcel."""
    emptied: list[str]
    """The input entries that held only erased posts, and are to be removed."""


def without_erased(deletions: Deletions, decoded: Decoded, predictions: Sequence[Predictions]) -> Outcomes:
    covered = [deletions.rows_in(parcel.posts) for parcel in decoded.parcels]
    letters = [letter for letter in decoded.letters if not any(map(deletions.covering, in_letter(letter)))]
    if not any(covered) and len(letters) == len(decoded.letters):
        return Outcomes(decoded, predictions, [])
    left, left_predictions = replace(decoded, parcels=[], letters=letters), []
    for parcel, found, gone in zip(decoded.parcels, predictions, covered, strict=True):
        if rows := [row for row in range(len(parcel.posts)) if row not in gone]:
            left.parcels.append(Parcel(parcel.posts.take(rows), parcel.packed))
            left_predictions.append(found.take(rows))
    return Outcomes(left, left_predictions, list(_entries(decoded) - _entries(left)))


def _entries(decoded: Decoded) -> set[str]:
    of_letters = {letter.entry for letter in decoded.letters}
    return of_letters.union(*(parcel.posts.columns["entry"] for parcel in decoded.parcels))
