"""Erasure: removing posts from every place in a pipeline that holds their text.

A *deletion* (`wire/deletions.py`) says which posts must go, and `erase` carries it out in three steps. It blocks the
posts (`blocklist.py`), removes them from each place (`places.py`), and announces that to whoever keeps a copy
(`announcements.py`). `forget.py` makes deletions from a person's request, and `queue.py` holds those of feeds.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from moodwire.posts import plain_author
from moodwire.store import quotes
from moodwire.store.erasure import blocklist
from moodwire.store.erasure.announcements import announce
from moodwire.store.erasure.places import Match, Place, places
from moodwire.store.scripts import script
from moodwire.store.store import Partition, Store
from moodwire.times import FIRST_ID, parse_id
from moodwire.wire.deletions import Deletion, Identity, telling_apart

CLOCK_SLACK_MS = 60_000


@dataclass
class Found:
    """What some deletions cover."""

    matches: list[Match] = field(default_factory=list)

    def copies(self, *place_names: str) -> list[Identity]:
        """The covered posts of every place, or of the named ones.

        A quote or an unreadable entry may have only a part of a post, so it counts only if no whole copy was found.
        """
        matches = [match for match in self.matches if not place_names or match.place in place_names]
        whole = [post for one in matches if one.place != "quotes" for post in one.posts if not post.is_guessed]
        parts = {(post.id, post.entry): post for match in matches for post in match.posts}
        return [*whole, *(parts[name] for name in parts.keys() - {(post.id, post.entry) for post in whole})]

    def posts(self, *place_names: str) -> list[Identity]:
        """The same, with each post once, however many places hold it."""
        return list({(post.id, post.entry, *telling_apart(post)): post for post in self.copies(*place_names)}.values())

    @property
    def deletions(self) -> set[Deletion]:
        """The deletions that cover at least one post."""
        return set().union(*(match.deletions for match in self.matches))

    def for_reposts(self) -> list[Deletion]:
        """A deletion for each repost that was found, for the copies of the results that cannot tell what it reposts."""
        reposts = {
            Deletion(
                reason=deletion.reason, id=post.id, author=post.author and plain_author(post.author), entry=post.entry
            ): None
            for match in self.matches
            for post, covering in match.posts.items()
            for deletion in covering
            if post.entry and not deletion.names(post)
        }
        return list(reposts)


def find(searched: Sequence[Place], deletions: Collection[Deletion]) -> Found:
    """What `erase` would remove. It changes nothing, and leaves out the posts that are hidden already."""
    return Found([match for place in searched for match in place.find(deletions)])


def erase(store: Store, deletions: Collection[Deletion], searched: Sequence[Place] | None = None) -> Found:
    """Blocks, removes and announces. It is safe to repeat, and a repeat finishes one that was interrupted.

    A caller that erases again and again passes the same `places(store)` each time, as they remember what they hold.
    """
    if searched is None:  # if each deletion names its input entry, nothing older need be searched
        oldest = min((parse_id(deletion.entry or "0")[0] for deletion in deletions), default=0)
        searched = places(store, after=max((oldest - CLOCK_SLACK_MS, 0), FIRST_ID))
    for partition in store.partitions:
        blocklist.add(partition, {deletion for deletion in deletions if deletion.reason == "forgotten"})
    found = Found([match for place in searched for match in place.remove(deletions)])
    quotes.erase_unnamed(store, {post.text for post in found.copies()})
    announce(store, [*(deletion for deletion in deletions if not deletion.after), *found.for_reposts()])
    return found


@script("erasure.lua", effect="reads")
def next_input_id(partition: Partition, /) -> bytes: ...


def next_entry(partition: Partition) -> str:
    """An id above every input entry so far. As a deletion's `before`, it covers no post that comes later."""
    return next_input_id(partition).decode()
