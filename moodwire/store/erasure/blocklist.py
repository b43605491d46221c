"""A partition's blocklist: the deletions that readers, workers and producers all apply. Its key is `erased`.

Redis cannot change an entry, so a post that shares one with others stays in it until it is trimmed. A deletion on the
blocklist hides it until then. A lasting deletion, from `forget`, stays for good and refuses the post if it returns.
"""

import threading
from typing import NamedTuple
from weakref import WeakKeyDictionary

from moodwire.errors import UnavailableError
from moodwire.store.log import Log
from moodwire.store.scripts import script
from moodwire.store.store import Partition
from moodwire.times import FIRST_ID, id_after, parse_id
from moodwire.wire.deletions import Deletion, Deletions

DELETIONS_A_CALL = 2000


class Blocklist(NamedTuple):
    version: str
    """The id of the newest entry. A commit is refused unless its worker knows this one."""
    entries: dict[bytes, Deletion]
    deletions: Deletions


_known: WeakKeyDictionary[Partition, Blocklist] = WeakKeyDictionary()
_reading = threading.Lock()


def last_known(partition: Partition) -> Blocklist:
    """The blocklist as this process last saw it. It asks Redis only the first time."""
    return _known.get(partition) or refresh(partition)


def current(partition: Partition) -> Deletions:
    """The deletions on the blocklist. If Redis has just gone away, the last known ones stand in."""
    try:
        return refresh(partition).deletions
    except UnavailableError:
        return last_known(partition).deletions


def refresh(partition: Partition) -> Blocklist:
    version = (partition.call("HGET", partition.keys.state, "erased_last") or b"").decode()
    known = _known.get(partition)
    if not version:
        known = Blocklist("", {}, Deletions())
    elif known is None or known.version != version:
        with _reading:
            log = Log(partition, "erased")
            known = _read_on(log, version, known)
            if len(known.entries) != len(log):  # some have been dropped
                known = _read_on(log, version, None)
    _known[partition] = known
    return known


@script("erasure.lua", confirm=True)
def change_blocklist(partition: Partition, /, *, new: list[list[str]], spent: list[str]) -> None: ...


def add(partition: Partition, deletions: set[Deletion]) -> None:
    """Adds deletions, and drops those whose posts have been trimmed.

    Dropping makes every process read the rest again, so it waits until those are over a quarter of all.
    """
    if not deletions:
        return
    entries = dict(refresh(partition).entries)
    floor = min(Log(partition, stream).trimmed_to() or FIRST_ID for stream in ("tweets", "results"))
    spent = [entry.decode() for entry, one in entries.items() if not one.lasts and parse_id(entry) < floor]
    new = [deletion.fields() for deletion in deletions.difference(entries.values())]
    for start in range(0, len(new), DELETIONS_A_CALL):
        is_due = start == 0 and 4 * len(spent) > len(entries)
        change_blocklist(partition, new=new[start : start + DELETIONS_A_CALL], spent=spent if is_due else [])


def _read_on(log: Log, version: str, known: Blocklist | None) -> Blocklist:
    known = known or Blocklist("", {}, Deletions())
    for page in log.forward(id_after(parse_id(known.version or "0"))):
        for entry, fields in page:
            if entry not in known.entries:
                known.entries[entry] = Deletion.from_fields(fields)
                known.deletions.add(known.entries[entry])
    return known._replace(version=version)
