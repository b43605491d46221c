"""Applies a feed's events to the pipeline, once each."""

import hashlib
import threading
from collections import defaultdict
from zlib import crc32

from moodwire.admission.dates import Dates
from moodwire.posts import Posts
from moodwire.producer.feeds.events import Event
from moodwire.producer.feeds.listener import REMEMBERED_EVENTS
from moodwire.producer.publish.outlet import ENTRY_POSTS, Outgoing, Outlet
from moodwire.producer.publish.publisher import PushSettings
from moodwire.producer.publish.repeats import FINGERPRINT, fingerprinted
from moodwire.store.pipeline import Store


class FeedOutlet:
    """The script that applies an event also notes a mark for it, and refuses an event whose mark it has."""

    def __init__(self, store: Store, settings: PushSettings, stop: threading.Event) -> None:
        self._plain = settings.plain
        self._outlets = [Outlet(store, partition, stop, settings.patience) for partition in store.partitions]
        self.salt = b""
        self.pushed = 0
        self.already = 0

    def apply(self, events: list[Event]) -> None:
        self._add([event for event in events if event.post])

    def _add(self, events: list[Event]) -> None:
        """A post's id chooses its partition, so that a repeat meets its mark."""
        shares = defaultdict(list)
        for event in events:
            shares[crc32(event.id.encode()) % len(self._outlets)].append(event)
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
            else:
                known = set(
                    outgoing.rows_of(detail) if verdict == b"repeats" else (position - 1 for position in detail)
                )
                self.already += len(known)
                events = [event for row, event in enumerate(events) if row not in known]

    def _mark(self, name: str) -> str:
        return hashlib.blake2b(name.encode(), digest_size=10, salt=self.salt).hexdigest()


def _posts_of(events: list[Event]) -> Posts:
    """Fingerprints go by `created_at`, as a file's do. An edit has none, since it may bring back an earlier text."""
    posts = Posts.from_rows([event.post or {} for event in events])
    as_in_a_file = Dates().apply(Posts({name: posts.column(name) for name in ("id", "text", "created_at")}))
    fingerprints = zip(fingerprinted(as_in_a_file).column(FINGERPRINT), events, strict=True)
    return Posts(posts.columns | {FINGERPRINT: [one if event.kind == "post" else None for one, event in fingerprints]})
