"""Adds one batch to one partition, waiting while Redis is away or full."""

import threading
from collections.abc import Mapping
from typing import Any

from moodwire.connection.failures import FullError, NotSetUpError, Waiter
from moodwire.errors import UnavailableError
from moodwire.posts import MAX_FIELDS, Posts
from moodwire.store.keys import GROUP
from moodwire.store.pipeline import Partition, Store
from moodwire.store.retention import Retention
from moodwire.wire import packed, plain

ENTRY_POSTS = 1000
MOST_ENTRY_POSTS, LONG_SOURCE = 4000, 100_000
"""Larger entries cost less for each post, but only a long source has enough of them to keep many workers busy."""
ENTRY_BYTES = 1 << 20
QUIET_SECONDS = 1.0


class Outgoing:
    """The first of some posts, as many as suit one call, encoded for `lua/push.lua`."""

    def __init__(self, posts: Posts, as_plain: bool) -> None:
        most = ENTRY_POSTS if as_plain else MOST_ENTRY_POSTS
        self.posts = posts if len(posts) <= most else posts[:most]
        while True:
            if len(self.posts.columns) > MAX_FIELDS:  # between them, though each post has few
                self.posts = Posts.from_rows(list(self.posts.rows()))
            self.encoded = (
                plain.encode_posts(self.posts) if as_plain else packed.Encoded.packed(packed.pack_posts(self.posts))
            )
            if len(self.posts) == 1 or self._fits():
                return
            fitting = len(self.posts) * ENTRY_BYTES // self.encoded.size
            self.posts = self.posts[: max(min(fitting, len(self.posts) // 2), 1)]

    def _fits(self) -> bool:
        names = self.posts.columns.keys()
        has_room_for_names = (
            len(names) <= MAX_FIELDS and len(self.posts) * sum(map(len, names)) <= packed.MAX_NAME_BYTES
        )
        return has_room_for_names and self.encoded.size <= ENTRY_BYTES

    def plan(self) -> dict[str, Any]:
        return {"posts": len(self.posts), "bytes": self.encoded.size, "widths": self.encoded.widths}


class Outlet:
    def __init__(self, store: Store, partition: Partition, stop: threading.Event, patience: float | None) -> None:
        self._store = store
        self._partition = partition
        self._retention = Retention(store, partition)
        self._waiter = Waiter(stop, patience)
        self._failure: UnavailableError | None = None

    def add(self, outgoing: Outgoing, guard: Mapping[str, Any]) -> tuple[bytes, Any]:
        """The script's verdict and its detail. `guard` is what makes a repeat after a lost reply harmless."""
        while True:
            try:
                self._recover()
                plan = {**outgoing.plan(), **guard, "cap": self._retention.caps()["tweets"]}
                verdict, detail = self._partition.run("push", plan, outgoing.encoded.data, confirm=True)
                if verdict == b"full":
                    raise UnavailableError(_why_full(detail.decode(errors="replace")))
            except UnavailableError as error:
                self._failure = error
                self._waiter.wait(error, QUIET_SECONDS)
            else:
                self._waiter.succeeded()
                return verdict, detail

    def _recover(self) -> None:
        failure, self._failure = self._failure, None
        if isinstance(failure, NotSetUpError):
            self._store.repair(self._partition)
        elif failure:
            self._store.refresh()
            self._retention.trim(squeezed=isinstance(failure, FullError))


def _why_full(group: str) -> str:
    if group == GROUP:
        return "Posts that no worker has finished fill the input's cap. Start more workers, or see: moodwire status"
    return f"The group {group!r} has not read the input, which fills its cap. Start that reader, or destroy the group."
