"""The deletions that stay in force on a partition, which readers, workers and producers all apply.

Redis cannot change an entry, so a post that shares one with others stays in it until it is trimmed. A deletion on
the stream `erased` hides it until then. A deletion from `forget` stays for good, and refuses the post if it returns.
"""

import threading
from typing import NamedTuple
from weakref import WeakKeyDictionary

from moodwire.errors import UnavailableError
from moodwire.store.pipeline import Partition
from moodwire.times import parse_id
from moodwire.wire.deletions import Deletion, Deletions

PAGE = 2000


class InForce(NamedTuple):
    version: str
    """The id of the newest entry. A commit is refused unless its worker knows this one."""
    entries: dict[bytes, Deletion]
    deletions: Deletions


_known: WeakKeyDictionary[Partition, InForce] = WeakKeyDictionary()
_reading = threading.Lock()


def last_known(partition: Partition) -> InForce:
    """Asks Redis only the first time."""
    return _known.get(partition) or refresh(partition)


def current(partition: Partition) -> Deletions:
    """If Redis has just gone away, the last known ones, so that what was read from it can still be used."""
    try:
        return refresh(partition).deletions
    except UnavailableError:
        return last_known(partition).deletions


def refresh(partition: Partition) -> InForce:
    version = (partition.call("HGET", partition.keys.state, "erased_last") or b"").decode()
    known = _known.get(partition)
    if not version:
        known = InForce("", {}, Deletions())
    elif known is None or known.version != version:
        with _reading:
            known = _read_on(partition, version, known or InForce("", {}, Deletions()))
            if len(known.entries) != partition.call("XLEN", partition.keys.erased):  # some have expired
                known = _read_on(partition, version, InForce("", {}, Deletions()))
    _known[partition] = known
    return known


def put_in_force(partition: Partition, deletions: set[Deletion]) -> None:
    """Also drops the deletions whose posts have been trimmed. That makes every process read the rest again, so it
    waits until they are over a quarter of all."""
    if not deletions:
        return
    entries = dict(refresh(partition).entries)
    cuts = partition.call("HMGET", partition.keys.state, "tweets_trimmed_to", "results_trimmed_to")
    floor = min(parse_id(cut or "0") for cut in cuts)
    spent = [entry.decode() for entry, one in entries.items() if not one.lasts and parse_id(entry) < floor]
    new = [deletion.fields() for deletion in deletions.difference(entries.values())]
    for start in range(0, len(new), PAGE):
        plan = {
            "new": new[start : start + PAGE],
            "spent": spent if start == 0 and 4 * len(spent) > len(entries) else [],
        }
        partition.run("erased", plan, confirm=True)


def _read_on(partition: Partition, version: str, known: InForce) -> InForce:
    after = known.version or "0-0"
    while page := partition.call("XRANGE", partition.keys.erased, f"({after}", "+", "COUNT", PAGE):
        for entry, fields in page:
            if entry not in known.entries:
                known.entries[entry] = Deletion.from_fields(fields)
                known.deletions.add(known.entries[entry])
        after = page[-1][0].decode()
    return known._replace(version=version)
