"""Listing, retrying and purging dead letters."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from moodwire.connection.server import as_dict
from moodwire.errors import UsageError
from moodwire.posts import MAX_FIELDS
from moodwire.store.pipeline import Partition, Store
from moodwire.store.window import Window, partition_pages
from moodwire.wire.letters import Letter

PURGED_A_CALL = 1000


@dataclass(frozen=True, slots=True)
class Place:
    partition: Partition
    letter_id: str


def letters(store: Store, ids: Collection[str] = ()) -> Iterator[tuple[Place, Letter]]:
    """The letters that are there now: all, or those with one of `ids` as their own, their entry's or their post's."""
    unmatched = set(ids)
    for partition in store.partitions:
        for entries in partition_pages(partition, "dead", Window()):
            for raw_id, fields in entries:
                place, letter = Place(partition, raw_id.decode()), Letter.from_fields(as_dict(fields))
                names = {place.letter_id, letter.entry, letter.post_id}
                if not ids or not names.isdisjoint(ids):
                    unmatched -= names
                    yield place, letter
    if unmatched:
        raise UsageError(f"No dead letter has the id {min(unmatched)}. See: moodwire dead list")


def _chosen(store: Store, ids: Collection[str]) -> Iterator[tuple[Place, Letter]]:
    """A mistyped id is reported before anything changes."""
    return iter(list(letters(store, ids))) if ids else letters(store)


def retry(store: Store, ids: Collection[str] = ()) -> tuple[int, int]:
    """Put originals back on the input. Returns how many went back, and how many stay because they were cut short."""
    revived = kept = 0
    for place, letter in _chosen(store, ids):
        if letter.cut or len(letter.original) > 2 * MAX_FIELDS:
            kept += 1
        else:
            # Back on the input it gets a new entry id, which must not become the post's.
            named = (
                []
                if b"id" in letter.original[::2] or b"text" not in letter.original[::2]
                else [b"id", letter.entry.encode()]
            )
            revived += place.partition.run("revive", {"id": place.letter_id}, *letter.original, *named)
    return revived, kept


def purge(store: Store, ids: Collection[str] = ()) -> int:
    places, purged = (place for place, _ in _chosen(store, ids)), 0
    while some := list(islice(places, PURGED_A_CALL)):
        for partition in {place.partition for place in some}:
            purged += partition.run("purge", {"ids": [one.letter_id for one in some if one.partition == partition]})
    return purged
