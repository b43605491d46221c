"""The fingerprints of the posts that a partition has had, by which a push leaves out repeats.

They are the members of one set. A stream logs what each push added, so that the oldest can be taken out again.
"""

import numpy as np

from moodwire.fingerprint import NO_FINGERPRINT, Fingerprints, fingerprints
from moodwire.store.log import Log
from moodwire.store.scripts import script
from moodwire.store.store import Partition
from moodwire.times import Id

_MEMBER = np.dtype([("header", "u1"), ("fingerprint", ">u8")])
_STRING_OF_8, _ARRAY, _EMPTY_ARRAY = 0xA8, b"\xdd", b"\x90"


@script("fingerprints.lua", effect="reads")
def find_members(partition: Partition, members: bytes, /) -> list[int]: ...


@script("fingerprints.lua")
def add_members(partition: Partition, members: bytes, /) -> None: ...


@script("fingerprints.lua")
def remove_members(partition: Partition, members: bytes, /) -> None: ...


@script("fingerprints.lua")
def note_migration(first: Partition, /) -> None:
    """Notes the time from which the set has fingerprints of an earlier release."""


def as_members(table: Fingerprints) -> bytes:
    """The fingerprints in an array of any shape, as the msgpack array of 8-byte strings that scripts take."""
    if not table.size:
        return _EMPTY_ARRAY
    found = table[table != NO_FINGERPRINT]
    members = np.empty(len(found), _MEMBER)
    members["header"], members["fingerprint"] = _STRING_OF_8, found
    return _ARRAY + len(found).to_bytes(4) + members.tobytes()


def at_places(table: Fingerprints, places: list[int]) -> Fingerprints:
    """The table with only the fingerprints at some places among its members."""
    cells, picked = np.flatnonzero(table)[places], np.zeros(table.shape, np.uint64)
    picked.flat[cells] = table.flat[cells]
    return picked


def known(partition: Partition, table: Fingerprints) -> Fingerprints:
    """The table with only the fingerprints that the partition has."""
    return at_places(table, find_members(partition, as_members(table))) if table.size else table


def remember(partition: Partition, table: Fingerprints) -> None:
    add_members(partition, as_members(table))


def release(partition: Partition, table: Fingerprints) -> None:
    """Lets the posts with these fingerprints be pushed again."""
    remove_members(partition, as_members(table))


def release_results(partition: Partition, last: Id) -> None:
    """Does so for the posts of the results up to an id, which the cap is about to drop unread."""
    from moodwire.store import results  # which imports the retention that calls this

    for page in Log(partition, "results").forward(last=last):
        if found := [fingerprints(batch.posts) for batch in results.decode(page, partition)]:
            release(partition, np.concatenate(found))
