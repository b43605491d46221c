"""Listing, retrying and purging dead letters."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

from moodwire.connection.server import as_dict
from moodwire.errors import UsageError
from moodwire.posts import MAX_FIELDS
from moodwire.store.erasure import blocklist
from moodwire.store.log import Log
from moodwire.store.scripts import script
from moodwire.store.store import Partition, Store
from moodwire.wire.contents import in_letter
from moodwire.wire.deletions import Deletion, text_digest
from moodwire.wire.letters import Letter

PURGED_A_CALL = 1000


@script("dead.lua", effect="grows")
def retry_letter(partition: Partition, /, *fields: bytes, id: str) -> int:
    """Adds an input entry in place of a dead letter. Returns 0, and does nothing, if the letter is gone already."""


@script("dead.lua")
def delete_letters(partition: Partition, /, *, ids: list[str]) -> int:
    """Returns how many of them there were."""


@dataclass(frozen=True, slots=True)
class Place:
    partition: Partition
    letter_id: str


def letters(store: Store, ids: Collection[str] = ()) -> Iterator[tuple[Place, Letter]]:
    """The letters that are there now: all, or those with one of `ids` as their own, their entry's or their post's."""
    unmatched = set(ids)
    for partition in store.partitions:
        dead = Log(partition, "dead")
        for entries in dead.forward(last=dead.last_id()):
            for raw_id, fields in entries:
                place, letter = Place(partition, raw_id.decode()), Letter.from_fields(as_dict(fields))
                names = {place.letter_id, letter.entry, letter.post_id}
                if not ids or not names.isdisjoint(ids):
                    unmatched -= names
                    yield place, letter
    if unmatched:
        raise UsageError(f"No dead letter has the id {min(unmatched)}. See: moodwire dead list")


def _chosen(store: Store, ids: Collection[str]) -> Iterator[tuple[Place, Letter]]:
    """Gives the chosen letters, and reports a mistyped id before anything changes."""
    return iter(list(letters(store, ids))) if ids else letters(store)


def retry(store: Store, ids: Collection[str] = ()) -> tuple[int, int]:
    """Puts originals back on the input. Returns how many went back, and how many stay because they were cut short."""
    revived = kept = 0
    for (partition, entry), group in groupby(_chosen(store, ids), lambda one: (one[0].partition, one[1].entry)):
        of_entry = {place.letter_id: letter for place, letter in group}
        whole = {letter_id: letter for letter_id, letter in of_entry.items() if _can_go_back(letter)}
        kept += len(of_entry) - len(whole)
        _withdraw(partition, entry, whole.values())
        for letter_id, letter in whole.items():
            revived += retry_letter(partition, *_with_own_id(letter), id=letter_id)
    return revived, kept


def _can_go_back(letter: Letter) -> bool:
    return not letter.cut and len(letter.original) <= 2 * MAX_FIELDS


def _withdraw(partition: Partition, entry: str, retried: Collection[Letter]) -> None:
    """Removes the posts' first copies from the input, or hides them there, so that a replay does not meet both."""
    for _, fields in partition.call("XRANGE", partition.keys.tweets, entry, entry):
        if any(list(letter.original) == fields for letter in retried):
            partition.call("XDEL", partition.keys.tweets, entry)
        else:
            posts = (in_letter(letter)[0] for letter in retried)
            copies = {Deletion(reason="edited", id=one.id, entry=entry, digest=text_digest(one.text)) for one in posts}
            blocklist.add(partition, copies)


def _with_own_id(letter: Letter) -> Sequence[bytes]:
    """Gives the original an explicit id, so that its new entry's id does not become the post's."""
    names = letter.original[::2]
    if b"text" in names and b"id" not in names:
        return [*letter.original, b"id", letter.entry.encode()]
    return letter.original


def purge(store: Store, ids: Collection[str] = ()) -> int:
    places, purged = (place for place, _ in _chosen(store, ids)), 0
    while some := list(islice(places, PURGED_A_CALL)):
        for partition in {place.partition for place in some}:
            purged += delete_letters(partition, ids=[one.letter_id for one in some if one.partition is partition])
    return purged
