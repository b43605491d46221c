"""Puts a feed's posts on the stream once each, and keeps its cursor in Redis."""

import hashlib
import logging
import threading
import time
from collections import defaultdict
from typing import Any
from zlib import crc32

import msgspec

from moodwire.connection.failures import Waiter
from moodwire.posts import Posts
from moodwire.producer.feeds.listener import REMEMBERED_IDS, Listener
from moodwire.producer.publish.outlet import ENTRY_POSTS, Outgoing, Outlet
from moodwire.producer.publish.publisher import PushSettings
from moodwire.store.pipeline import Store

log = logging.getLogger("moodwire")

SAVE_SECONDS = 0.5


class FeedPublisher:
    """The script that adds posts also notes their ids and refuses those it has seen. The cursor is saved afterwards,
    so after a crash it can only be behind, and what it repeats is dropped."""

    def __init__(self, store: Store, settings: PushSettings, stop: threading.Event, name: str, options: str) -> None:
        """Feeds with other `options` are other feeds: each has its own cursor, and may push a post that one has."""
        self._waiter = Waiter(stop, settings.patience)
        self._waiter.persist(store.set_up)
        self._first = store.first
        self._settings = settings
        self._outlets = [Outlet(store, partition, stop, settings.patience) for partition in store.partitions]
        self._name = name
        self._salt = hashlib.sha256(f"{name} {options}".encode(errors="replace")).digest()[:8]
        self._fields = f"feed:{name}:{self._salt.hex()}", f"received:{name}"
        self.pushed = 0
        self.already = 0

    def push(self, listener: Listener) -> None:
        cursor, received = self._waiter.persist(
            lambda: self._first.call("HMGET", self._first.keys.checkpoints, *self._fields)
        )
        if not self._settings.again:
            listener.feed.cursor = _stored(cursor) or {}
            listener.received = (_stored(received) or 0) * listener.feed.is_metered
        if listener.is_done:
            log.warning(
                "%s has delivered %d posts already. Raise --limit, or add --again.", self._name, listener.received
            )
        elif listener.feed.cursor:
            log.info("Resuming %s where it stopped.", self._name, extra={"event": "resuming"})
        save_at, heard = 0.0, None
        for heard in listener.batches():
            if listener.feed.is_metered:  # before the posts, as they are paid for whatever happens to them
                self._save(self._fields[1], heard.received)
            self._add(heard.posts)
            if time.monotonic() >= save_at:
                self._save(self._fields[0], heard.cursor)
                save_at = time.monotonic() + SAVE_SECONDS
        if heard:
            self._save(self._fields[0], heard.cursor)

    def _add(self, posts: Posts) -> None:
        shares = defaultdict(list)
        for row, post_id in enumerate(posts.column("id")):
            shares[crc32(post_id.encode()) % len(self._outlets)].append(row)
        for number, rows in shares.items():
            self._add_to(self._outlets[number], posts.take(rows))

    def _add_to(self, outlet: Outlet, posts: Posts) -> None:
        while posts:
            outgoing = Outgoing(posts[:ENTRY_POSTS], self._settings.plain)
            marks = [
                hashlib.blake2b(one.encode(), digest_size=10, salt=self._salt).hexdigest()
                for one in outgoing.posts.columns["id"]
            ]
            guard = {"seen": marks, "remembered": REMEMBERED_IDS}
            verdict, detail = outlet.add(outgoing, guard)
            gone = set(range(len(marks))) if verdict == b"added" else {row - 1 for row in detail}
            self.pushed += len(gone) * (verdict == b"added")
            self.already += len(gone) * (verdict != b"added")
            posts = posts.take([row for row in range(len(posts)) if row not in gone])

    def _save(self, field: str, value: Any) -> None:
        plan = {"fields": [field], "value": msgspec.json.encode(value).decode()}
        self._waiter.persist(lambda: self._first.run("remember", plan))


def _stored(checkpoint: bytes | None) -> Any:
    return checkpoint and msgspec.json.decode(checkpoint.partition(b" ")[2])
