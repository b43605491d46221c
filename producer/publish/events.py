"""Applies a feed's events to the pipeline, each once, however often the service delivers it."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np

from moodwire.admission.dates import Dates
from moodwire.fingerprint import NO_FINGERPRINT, homes
from moodwire.posts import FEDIVERSE_FIELD, TIME_FIELD, Posts, plain_author
from moodwire.producer.publish.positions import Calls
from moodwire.producer.publish.publisher import Batch, Publisher, Removal, hashes
from moodwire.store.fingerprints import known
from moodwire.wire.deletions import Deletion
from moodwire.wire.events import Event

TO_THE_SECOND = len("2026-03-01T09:30:00")


@dataclass(frozen=True)
class EventPublisher:
    publisher: Publisher
    salt: str
    """Sets this feed's changes apart from those of other feeds, which may be further ahead or behind."""
    can_resume: bool

    def apply(self, events: list[Event]) -> None:
        """Applies the deletes and then the posts, but starts anew at a delete of a post earlier in the batch."""
        start, named = 0, set[object]()
        for row, event in enumerate(events):
            if not named.isdisjoint(event.removes):
                self._apply(events[start:row])
                start, named = row, set()
            if event.post:
                named.update([event.id, event.post.get("author")])
        self._apply(events[start:])

    def _apply(self, events: list[Event]) -> None:
        self.publisher.remove(self._removal(event, target) for event in events for target in event.removes)
        if with_posts := [event for event in events if event.post]:
            self._add(with_posts)

    def _removal(self, event: Event, target: str) -> Removal:
        salt = bytes.fromhex(self._salt_of(event))
        # No mark is one of 0.2.0's: an edit that it applied has no fingerprint, so on a replay it must remove again.
        mark = hashlib.blake2b(f"remove {event.name} {target}".encode(), digest_size=10, salt=salt).hexdigest()
        if event.kind == "account":
            return Removal(mark, Deletion(reason="account", author=plain_author(target)))
        later = Posts.from_rows([(event.post or {}) | {"id": target}])
        [home] = homes(later, len(self.publisher.store.partitions))
        return Removal(mark, Deletion(reason="edited" if event.kind == "edit" else "deleted", id=target), home)

    def _add(self, events: list[Event]) -> None:
        partitions, posts = self.publisher.store.partitions, Posts.from_rows([event.post or {} for event in events])
        # A feed's post counts at its arrival, but it is the same post as a file's by the date on which it was written.
        undated = Posts({name: cells for name, cells in posts.columns.items() if name != TIME_FIELD})
        own, shares = self.publisher.identify(Dates().apply(undated)), defaultdict(list)
        batch = self._with_events(Batch(posts, own.checked, own.kept), events)
        for row, home in enumerate(homes(posts, len(partitions))):
            shares[home].append(row)
        for number, rows in shares.items():
            if restored := [row for row in rows if events[row].kind == "restore"]:
                had = self.publisher.waiter.persist(partial(known, partitions[number], own.checked[restored]))
                never_had = set(np.array(restored)[~had.any(axis=1)].tolist())
                rows = [row for row in rows if row not in never_had]
            self.publisher.push_to(number, batch.take(rows), Calls(len(partitions)))

    def _with_events(self, batch: Batch, events: list[Event]) -> Batch:
        """Checks an edit or a resync by the event's fingerprint, since a post that comes back in one is no repeat."""
        none = np.zeros((len(batch), 1), np.uint64)
        checked, kept = (batch.checked, batch.kept) if batch.kept.size else (none, none)
        is_event = np.array([event.kind != "post" for event in events]) | (kept[:, 0] == NO_FINGERPRINT)
        of_events = hashes(map(self._name, events)) * is_event
        checked = checked * ~is_event[:, None]
        checked[:, 0] |= of_events
        return Batch(batch.posts, checked, np.column_stack([kept, of_events]))

    def _name(self, event: Event) -> str:
        """Names an event. Mastodon's servers agree on a post's address and, to the second, on when it was edited."""
        post = event.post or {}
        if address := post.get(FEDIVERSE_FIELD):
            return f"{address} {event.version[:TO_THE_SECOND]} {post['text']}"
        return f"{self._salt_of(event)} {event.name} {post['text']}"

    def _salt_of(self, event: Event) -> str:
        """Gives no salt to what all feeds add once: a post, and an edit unless a feed may be hours behind."""
        return "" if event.kind == "post" or (event.kind == "edit" and not self.can_resume) else self.salt
