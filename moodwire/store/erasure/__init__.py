"""Erasure: removing posts from every place in a pipeline that holds their text.

A *deletion* (`wire/deletions.py`) says which posts must go, and `erase` carries it out in three steps. It blocks the
posts (`blocklist.py`), removes them from each place (`places.py`), and announces that to whoever keeps a copy
(`announcements.py`). `forget.py` makes deletions from a person's request, and `queue.py` holds those of feeds.
"""

from collections.abc import Collection, Iterator

from moodwire.posts import plain_author
from moodwire.store.erasure import blocklist
from moodwire.store.erasure.announcements import announce
from moodwire.store.erasure.places import Copy, Places
from moodwire.store.scripts import script
from moodwire.store.store import Partition, Store
from moodwire.times import FIRST_ID, parse_id
from moodwire.wire.deletions import Deletion

CLOCK_SLACK_MS = 60_000


def erase(store: Store, deletions: Collection[Deletion], places: Places | None = None) -> list[Copy]:
    """Blocks, removes and announces. It is safe to repeat, and a repeat finishes one that was interrupted.

    A caller that erases again and again passes the same `places` each time.
    """
    if places is None:  # if each deletion names its input entry, nothing older need be searched
        oldest = min((parse_id(deletion.entry or "0")[0] for deletion in deletions), default=0)
        places = Places(store, after=max((oldest - CLOCK_SLACK_MS, 0), FIRST_ID))
    for partition in store.partitions:
        blocklist.add(partition, {deletion for deletion in deletions if deletion.reason == "forgotten"})
    removed = places.remove(deletions)
    announce(store, [*(deletion for deletion in deletions if not deletion.after), *_for_reposts(removed)])
    return removed


def _for_reposts(copies: list[Copy]) -> Iterator[Deletion]:
    """A deletion for each repost, for the copies of the results that cannot tell what it reposts."""
    for post, deletions, *_ in copies:
        author = post.author and plain_author(post.author)
        for deletion in deletions:
            if post.entry and not deletion.names(post):
                yield Deletion(reason=deletion.reason, id=post.id, author=author, entry=post.entry)


@script("erasure.lua", effect="reads")
def next_input_id(partition: Partition, /) -> bytes: ...


def next_entry(partition: Partition) -> str:
    """An id above every input entry so far. As a deletion's `before`, it covers no post that comes later."""
    return next_input_id(partition).decode()
