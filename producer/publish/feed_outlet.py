"""Applies a feed's events to the pipeline, once each."""

import hashlib
import threading
from collections import defaultdict
from typing import Literal

from moodwire.admission.dates import Dates
from moodwire.connection.failures import NotSetUpError, Waiter
from moodwire.posts import Posts, plain_author
from moodwire.producer.feeds.listener import REMEMBERED_EVENTS
from moodwire.producer.publish.outlet import ENTRY_POSTS, Outgoing, Outlet
from moodwire.producer.publish.publisher import PushSettings
from moodwire.producer.publish.repeats import FINGERPRINT, fingerprinted, home_of
from moodwire.store.erasure import next_entry
from moodwire.store.pipeline import Store
from moodwire.store.removals import queue_removals
from moodwire.times import parse_id
from moodwire.wire.deletions import Deletion
from moodwire.wire.events import Event


class FeedOutlet:
    """Each event has a hash, its mark. The script that applies an event stores the mark, and refuses a known one."""

    def __init__(self, store: Store, settings: PushSettings, stop: threading.Event) -> None:
        self._store, self._plain = store, settings.plain
        self._waiter = Waiter(stop, settings.patience)
        self._outlets = [Outlet(store, partition, stop, settings.patience) for partition in store.partitions]
        self.salt = b""
        self.pushed = 0
        self.already = 0
        self.forgotten = 0
        self.has_queued = False

    def apply(self, events: list[Event]) -> None:
        """Deletes go in before posts, in two calls, unless one concerns a post that came earlier in the batch."""
        start, named = 0, set[object]()
        for row, event in enumerate(events):
            if not named.isdisjoint(_targets(event)):
                self._apply(events[start:row])
                start, named = row, set()
            if event.post:
                named.update([event.id, event.post.get("author")])
        self._apply(events[start:])

    def _apply(self, events: list[Event]) -> None:
        if removing := [event for event in events if _targets(event)]:
            self._waiter.persist(lambda: self._queue(removing))
            self.has_queued = True
        self._add([event for event in events if event.post])

    def _queue(self, events: list[Event]) -> None:
        """A deletion covers only what is on the input by now, so an edit's new version stays."""
        ends, by_mark = list(map(next_entry, self._store.partitions)), {}
        for event in events:
            for target in _targets(event):
                if event.kind == "account":
                    deletion = Deletion(reason="account", author=plain_author(target), before=max(ends, key=parse_id))
                else:
                    reason: Literal["edited", "deleted"] = "edited" if event.kind == "edit" else "deleted"
                    deletion = Deletion(reason=reason, id=target, before=ends[home_of(target, len(ends))])
                by_mark[self._mark(f"{event.name} {target}")] = deletion
        try:
            queue_removals(self._store, by_mark, REMEMBERED_EVENTS)
        except NotSetUpError:
            self._store.set_up()
            raise

    def _add(self, events: list[Event]) -> None:
        shares = defaultdict(list)
        for event in events:
            shares[home_of(event.id, len(self._outlets))].append(event)
        for number, share in shares.items():
            self._add_to(self._outlets[number], share)

    def _add_to(self, outlet: Outlet, events: list[Event]) -> None:
        while events:
            outgoing = Outgoing(_posts_of(events[:ENTRY_POSTS]), self._plain)
            marks = [self._mark(event.name) for event in events[: len(outgoing.posts)]]
            verdict, detail = outlet.add(outgoing, {"seen": marks, "remembered": REMEMBERED_EVENTS})
            if verdict == b"added":
                self.pushed += len(marks)
                events = events[len(marks) :]
                continue
            if verdict == b"forgotten":
                self.forgotten += len(refused := set(detail))
            else:
                refused = set(outgoing.rows_of(detail) if verdict == b"repeats" else (place - 1 for place in detail))
                self.already += len(refused)
            events = [event for row, event in enumerate(events) if row not in refused]

    def _mark(self, name: str) -> str:
        return hashlib.blake2b(name.encode(), digest_size=10, salt=self.salt).hexdigest()


def _targets(event: Event) -> tuple[str, ...]:
    """The ids of the posts that an event removes, or the author."""
    return (event.id,) if event.kind in ("delete", "account") else event.replaces


def _posts_of(events: list[Event]) -> Posts:
    """Fingerprints go by `created_at`, as a file's do. An edit has none, since it may bring back an earlier text."""
    posts = Posts.from_rows([event.post or {} for event in events])
    as_in_a_file = Dates().apply(Posts({name: posts.column(name) for name in ("id", "text", "created_at")}))
    fingerprints = zip(fingerprinted(as_in_a_file).column(FINGERPRINT), events, strict=True)
    return Posts(posts.columns | {FINGERPRINT: [one if event.kind == "post" else None for one, event in fingerprints]})
