"""Adds one batch to one partition, waiting while Redis is away or full."""

import threading
from collections.abc import Mapping
from functools import partial
from typing import Any

from moodwire.connection.failures import FullError, NotSetUpError, Waiter
from moodwire.errors import StreamError, UnavailableError
from moodwire.posts import MAX_FIELDS, Posts
from moodwire.producer.publish.repeats import FINGERPRINT
from moodwire.store import erased
from moodwire.store.keys import GROUP
from moodwire.store.pipeline import Partition, Store
from moodwire.store.retention import Retention
from moodwire.wire import packed, plain

ENTRY_POSTS = 1000
MOST_ENTRY_POSTS, LONG_SOURCE = 4000, 20_000
"""Larger entries cost less for each post, but only a long source has enough of them to keep many workers busy."""
ENTRY_BYTES = 1 << 20
QUIET_SECONDS = 1.0
PLAIN_RESULT_BYTES, PACKED_RESULT_BYTES = 240, 15
"""What a result adds to its post, with three labels."""


class BacklogError(UnavailableError):
    """Posts that have not been read yet fill the input's cap."""


class NoRoomError(StreamError):
    """More of a file would push out results that nobody has read."""


class Outgoing:
    """As many of some posts as fit in one call of `lua/push.lua`, from the first on, and their encoded form."""

    def __init__(self, posts: Posts, as_plain: bool) -> None:
        most = ENTRY_POSTS if as_plain else MOST_ENTRY_POSTS
        self._fingerprints = posts.columns.get(FINGERPRINT, [])
        self.posts = posts.with_columns({name: cells for name, cells in posts.columns.items() if name != FINGERPRINT})[
            :most
        ]
        while True:
            if len(self.posts.columns) > MAX_FIELDS:  # each post is within the limit, so drop the unused columns
                self.posts = self.posts.with_columns(Posts.from_rows(list(self.posts.rows())).columns)
            self.encoded = (
                plain.encode_posts(self.posts) if as_plain else packed.Encoded.packed(packed.pack_posts(self.posts))
            )
            if len(self.posts) <= 1 or self._fits():
                return
            fitting = len(self.posts) * ENTRY_BYTES // self.encoded.size
            self.posts = self.posts[: max(min(fitting, len(self.posts) // 2), 1)]

    def _fits(self) -> bool:
        names = self.posts.columns.keys()
        has_room_for_names = (
            len(names) <= MAX_FIELDS and len(self.posts) * sum(map(len, names)) <= packed.MAX_NAME_BYTES
        )
        return has_room_for_names and self.encoded.size <= ENTRY_BYTES

    @property
    def fingerprints(self) -> bytes:
        return b"".join(filter(None, self._fingerprints[: len(self.posts)]))

    def rows_of(self, positions: list[int]) -> list[int]:
        """The rows of some of `fingerprints`, which Lua counts from 1."""
        rows = [row for row, fingerprint in enumerate(self._fingerprints) if fingerprint]
        return [rows[position - 1] for position in positions]

    def growth(self, plain_results: bool) -> float:
        """About how many times larger the results will be."""
        extra = PLAIN_RESULT_BYTES if plain_results or self.encoded.widths else PACKED_RESULT_BYTES
        return 1 + extra * len(self.posts) / max(self.encoded.size, 1)

    def plan(self) -> dict[str, Any]:
        return {"posts": len(self.posts), "bytes": self.encoded.size, "widths": self.encoded.widths}


class Outlet:
    def __init__(self, store: Store, partition: Partition, stop: threading.Event, patience: float | None) -> None:
        self._store = store
        self._partition = partition
        self._retention = Retention(store, partition)
        self._waiter = Waiter(stop, patience)
        self._failure: UnavailableError | None = None

    def add(self, outgoing: Outgoing, guard: Mapping[str, Any], is_file: bool = False) -> tuple[bytes, Any]:
        """The script's verdict and its detail. `guard` is what makes a repeat after a lost reply harmless.

        If any of the posts have been forgotten, nothing is added, and the verdict is `forgotten`, with their rows.
        """
        in_force = self._waiter.persist(partial(erased.refresh, self._partition))
        if forgotten := in_force.deletions.rows_in(outgoing.posts):
            return b"forgotten", forgotten
        verdict, detail = self._offer(outgoing, guard, is_file)
        if verdict == b"no room":  # the cap may have been raised, or results may be past their window
            self._waiter.persist(self._store.refresh)
            self._waiter.persist(self._retention.trim)
            verdict, detail = self._offer(outgoing, guard, is_file)
        if verdict == b"no room":
            raise NoRoomError(_why_no_room(self._retention.caps()["results"] * len(self._store.partitions)))
        return verdict, detail

    def _offer(self, outgoing: Outgoing, guard: Mapping[str, Any], is_file: bool) -> tuple[bytes, Any]:
        while True:
            try:
                self._recover()
                caps, settings = self._retention.caps(), self._store.settings
                plan = {**outgoing.plan(), **guard, "cap": caps["tweets"], "window": settings.results_window}
                if is_file:
                    plan["results"] = {"cap": caps["results"], "growth": outgoing.growth(bool(settings.plain_results))}
                verdict, detail = self._partition.run(
                    "push", plan, outgoing.encoded.data, outgoing.fingerprints, confirm=True
                )
                if verdict == b"full":
                    raise BacklogError(_why_full(detail.decode(errors="replace")))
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
            self._retention.trim(is_full=isinstance(failure, FullError))


def _why_full(group: str) -> str:
    if group == GROUP:
        return "Posts that no worker has finished fill the input's cap. Start more workers, or see: moodwire status"
    return f"The group {group!r} has not read the input, which fills its cap. Start that reader, or destroy the group."


def _why_no_room(cap: int) -> str:
    return (
        f"The results would pass their cap of {cap / 2**20:,.0f} MB, and push out some that nobody has read. Keep them "
        "with `moodwire sink URL` or `moodwire tail --group NAME`, or raise the cap with Redis's maxmemory or "
        "`moodwire init --results-cap SIZE`. Then push again, which resumes here. To label a file of any size "
        "without keeping it in Redis, use `moodwire run`."
    )
