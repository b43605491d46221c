"""Puts posts on the stream exactly once, whether they come from a file, a feed, Python or HTTP.

Two things say that a post has been pushed: its source's position, and its own fingerprint.
"""

import math
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from msgspec import structs
from xxhash import xxh3_64_intdigest

from moodwire.connection.failures import Waiter
from moodwire.errors import UnavailableError, UsageError
from moodwire.fingerprint import Fingerprints, are_identified, fingerprints, homes, old_fingerprints
from moodwire.posts import MAX_FIELDS, Posts
from moodwire.producer.publish.pace import Pace
from moodwire.producer.publish.positions import Calls, Progress
from moodwire.store.erasure import blocklist, next_entry
from moodwire.store.erasure.queue import queue_removals
from moodwire.store.fingerprints import as_members, at_places, remember
from moodwire.store.pushes import Addition, Answer, Input, Position, Step
from moodwire.store.store import Partition
from moodwire.times import parse_id
from moodwire.wire import packed, plain
from moodwire.wire.deletions import Deletion

ENTRY_POSTS = 1000
MOST_ENTRY_POSTS, LONG_SOURCE = 4000, 20_000
"""Larger entries cost less for each post, but only a long source has enough of them to keep many workers busy."""
ENTRY_BYTES = 1 << 20
LIVE_POSTS = 100
"""A call from Python or HTTP with more posts is a bulk push."""
REMEMBERED_REMOVALS = 50_000
QUIET_SECONDS = 1.0

Entries = list[tuple[int, packed.Encoded]]


@dataclass(frozen=True)
class PushSettings:
    plain: bool = False
    rate: float | None = None
    """Posts a second."""
    speed: float | None = None
    """How many times faster than they were written dated posts are pushed."""
    again: bool = False
    """Push every post, whatever was pushed before."""
    knows_repeats: bool = True
    """Whether posts get fingerprints. Those of a temporary pipeline need none."""
    patience: float | None = None
    """Seconds to wait for Redis or for room before giving up. None waits for ever."""

    def __post_init__(self) -> None:
        for name, value in (("--rate", self.rate), ("--speed", self.speed)):
            if value is not None and not 0 < value < math.inf:
                raise UsageError(f"{name} must be a number above 0.")


@dataclass(slots=True)
class Counts:
    pushed: int = 0
    repeats: int = 0
    """Posts that were left out because the pipeline has had them."""
    refused: int = 0
    """Posts that were left out because `forget` has erased them or their author."""


@dataclass(frozen=True, slots=True)
class Batch:
    """Posts with their fingerprints, in tables that have a row for each post."""

    posts: Posts
    checked: Fingerprints
    """A post is left out if the partition has any of these. The first column also tells repeats within the batch."""
    kept: Fingerprints
    """These are remembered for a post that is added."""
    is_keyed: bool = False
    """Whether the last column is of a request's key. A post that is known by it was pushed by an earlier attempt."""

    def take(self, rows: Sequence[int] | slice) -> Self:
        posts = self.posts[rows] if isinstance(rows, slice) else self.posts.take(rows)
        return type(self)(posts, self.checked[rows], self.kept[rows], self.is_keyed)

    def part(self, start: int, stop: int) -> Self:
        return self if start == 0 and stop >= len(self) else self.take(slice(start, stop))

    def without(self, rows: Collection[int]) -> Self:
        return self.take([row for row in range(len(self)) if row not in rows]) if rows else self

    def repeated_rows(self) -> set[int]:
        """The rows whose post has come earlier in the batch."""
        if len(self) < 2 or not self.checked.size:
            return set()
        is_later = self.checked[:, 0] > 0
        is_later[np.unique(self.checked[:, 0], return_index=True)[1]] = False
        return set(np.flatnonzero(is_later).tolist())

    def __len__(self) -> int:
        return len(self.posts)


class Removal(NamedTuple):
    """A deletion of the posts that are on the input by now. Whatever comes later stays, such as an edit's new text."""

    mark: str
    """The same each time that it is delivered, so that it is carried out once."""
    deletion: Deletion
    home: int | None = None
    """The partition that a later version of the post would go to."""


class Publisher:
    """Pushes for one thread. It is cheap to make."""

    def __init__(
        self,
        target: Input,
        settings: PushSettings,
        stop: threading.Event,
        on_added: Callable[[Posts, str], None] | None = None,
    ) -> None:
        """`on_added` gets the posts of each call and the id of its first entry."""
        self.target, self.store, self.settings = target, target.store, settings
        self.counts = Counts()
        self.waiter = Waiter(stop, settings.patience)
        self.pace = Pace(settings.rate, settings.speed, stop)
        self.last_added: tuple[Posts, str] | None = None
        self._on_added = on_added
        self._name = os.urandom(6).hex()
        self.waiter.persist(target.prepare)

    def push(self, batches: Iterable[Posts], progress: Progress | None = None, live_posts: float = math.inf) -> None:
        """Pushes a source. Without `progress`, it is one that cannot be read again.

        A live source may push the oldest unread results out of a full pipeline. Past `live_posts`, it stops instead.
        """
        progress, offered = progress or Calls(len(self.store.partitions)), 0
        for posts in batches:
            batch, start = self.identify(posts), 0
            offered += len(posts)
            while start < len(batch):
                size = ENTRY_POSTS if self.counts.pushed < LONG_SOURCE else MOST_ENTRY_POSTS
                piece = batch.part(start, start + (progress.behind or size * len(self.store.partitions)))
                if not progress.behind:
                    piece = piece.part(0, self.pace.due(piece.posts))
                for number, rows in progress.partitioner.split(piece.posts).items():
                    own = piece if len(rows) == len(piece) else piece.take(rows)
                    self.push_to(number, own, progress, is_bulk=offered > live_posts)
                start += len(piece)

    def push_to(self, number: int, batch: Batch, progress: Progress, is_bulk: bool = False) -> None:
        """Pushes to one partition, an entry's worth of posts in each call."""
        while batch:
            if done := progress.skip(number, batch.posts):
                self.counts.repeats += done
            else:
                done, encoded = next(encode(batch.posts, self.settings.plain))
                if not self._add(number, batch.part(0, done), progress, is_bulk, entries=[(done, encoded)]):
                    continue
            if done == len(batch):
                return
            batch = batch.part(done, len(batch))

    def push_whole(self, posts: Posts, key: str | None = None, replace: bool = False, is_bulk: bool = False) -> None:
        """Pushes all of a request's posts or, if there is no room for them, none.

        A retry with the same `key` adds no post twice. With `replace`, each post erases the earlier ones with its id.
        """
        if replace:
            posts = self._last_versions(posts)
        batch, partitions = self.identify(posts, is_checked=not replace), len(self.store.partitions)
        named = np.fromiter(map(bool, posts.column("id")), np.bool_) if replace else are_identified(posts)
        if key is not None:
            keys = hashes(f"{key}\0{row}\0{text}" for row, text in enumerate(posts.texts))[:, None]
            kept = keys * ~named[:, None] if replace else keys  # `_replace` keeps the rest when it is done
            batch = Batch(posts, np.hstack([batch.checked, keys]), np.hstack([batch.kept, kept]), is_keyed=True)
        # Partitions cannot be written in one step. Posts that a retry would double share one, which is written last.
        last, rows = xxh3_64_intdigest((key or self._name).encode()) % partitions, defaultdict(list)
        for row, home in enumerate(homes(posts, partitions)):
            rows[home if named[row] else last].append(row)
        shares = {number: batch.take(rows[number]) for number in sorted(rows, key=lambda number: number == last)}
        for number, share in shares.items() if len(shares) > 1 else ():
            self._add(number, share, Calls(partitions), is_bulk, "check")
        (self._replace if replace else self._add_shares)(shares, is_bulk)

    def _add_shares(self, shares: dict[int, Batch], is_bulk: bool) -> list[tuple[Posts, str]]:
        """Adds each partition's share of a request. Returns the posts that each took, with its first entry."""
        added = []
        for number, share in shares.items():
            self._add(number, share, Calls(len(self.store.partitions)), is_bulk, "force" if len(shares) > 1 else "add")
            added += [self.last_added] if self.last_added else []
        return added

    def _replace(self, shares: dict[int, Batch], is_bulk: bool) -> None:
        """Adds posts, and then erases what had their ids before them. So of two that race, the later one stays.

        A request's key is kept only once the deletions are queued, so that a retry finishes one that was cut short.
        """
        persist = self.waiter.persist
        persist(partial(queue_removals, self.store, {}, REMEMBERED_REMOVALS))  # it raises now if the queue is full
        if len(self.store.partitions) > 1:
            time.sleep(0.001)  # entries of different partitions are in order only to the millisecond
        earlier = {
            os.urandom(8).hex(): Deletion(reason="edited", id=post_id, before=entry)
            for posts, entry in self._add_shares(shares, is_bulk)
            for post_id in filter(None, posts.column("id"))
        }
        persist(partial(queue_removals, self.store, earlier, REMEMBERED_REMOVALS))
        for number, share in shares.items():
            if share.is_keyed:
                persist(partial(remember, self.store.partitions[number], share.checked))
        persist(self.target.erase_queued)

    def replace(self, batches: Iterable[Posts]) -> None:
        """Pushes a source whose posts erase the earlier ones with their ids."""
        offered = 0
        for posts in batches:
            offered, start = offered + len(posts), 0
            for count, _ in encode(posts, self.settings.plain):
                self.push_whole(posts[start : start + count], replace=True, is_bulk=offered > LIVE_POSTS)
                start += count

    def remove(self, removals: Iterable[Removal]) -> None:
        """Queues deletions, for `store.erasure.queue` to carry out."""

        def queue(removals: list[Removal]) -> None:
            ends = list(map(next_entry, self.store.partitions))
            by_mark = {
                mark: structs.replace(deletion, before=max(ends, key=parse_id) if home is None else ends[home])
                for mark, deletion, home in removals
            }
            queue_removals(self.store, by_mark, REMEMBERED_REMOVALS)

        if listed := list(removals):
            self.waiter.persist(partial(queue, listed))

    def identify(self, posts: Posts, is_checked: bool = True) -> Batch:
        """Gives posts their fingerprints."""
        none = np.empty((len(posts), 0), np.uint64)
        if not self.settings.knows_repeats or "id" not in posts.columns or not (own := fingerprints(posts)).any():
            return Batch(posts, none, none)
        checked = [own, old_fingerprints(posts)] if self.target.has_old_fingerprints else [own]
        return Batch(posts, np.column_stack(checked) if is_checked and not self.settings.again else none, own[:, None])

    def _last_versions(self, posts: Posts) -> Posts:
        ids = posts.column("id")
        last_rows = {post_id: row for row, post_id in enumerate(ids)}
        earlier = {row for row, post_id in enumerate(ids) if post_id and last_rows[post_id] != row}
        self.counts.repeats += len(earlier)
        return posts.without(earlier)

    def _add(
        self,
        number: int,
        batch: Batch,
        progress: Progress,
        is_bulk: bool,
        step: Step = "add",
        entries: Entries | None = None,
    ) -> bool:
        """Adds posts in one call, less the repeats and the refused. False if another producer has got there first."""
        partition, move = self.store.partitions[number], progress.move(number, batch.posts)
        in_force = self.waiter.persist(partial(blocklist.last_known, partition))
        refused = in_force.deletions.rows_in(batch.posts)
        left, pushed_before = batch.without(refused | batch.repeated_rows()), 0
        while True:
            if entries is None or left is not batch:
                entries = list(encode(left.posts, self.settings.plain))
            members = as_members(left.checked), as_members(left.kept)
            answer = self._send(
                partition, Addition(entries, *members, move, self._name, in_force.version, is_bulk, step)
            )
            if answer.verdict != b"repeats":
                break
            found = at_places(left.checked, answer.places)
            pushed_before += len(_rows_with(found[:, -1:])) if left.is_keyed else 0
            left = left.without(_rows_with(found))
        if answer.verdict == b"erased":
            self.waiter.persist(partial(blocklist.refresh, partition))
            return self._add(number, batch, progress, is_bulk, step)
        if answer.verdict == b"moved":
            progress.correct(number, Position.parse(answer.detail.decode()))
            return False
        if step != "check":
            progress.confirm(number, move)
            self.counts.pushed += len(left) + pushed_before
            self.counts.repeats += len(batch) - len(left) - pushed_before - len(refused)
            self.counts.refused += len(refused)
            self._note_added(left.posts, answer.detail.decode())
        return True

    def _note_added(self, posts: Posts, entry: str) -> None:
        self.last_added = (posts, entry) if posts else None
        self.pace.sent(len(posts))
        if posts and self._on_added:
            self._on_added(posts, entry)

    def _send(self, partition: Partition, addition: Addition) -> Answer:
        """Waits while Redis is away or full."""
        failure = None
        while True:
            try:
                if failure:
                    self.target.make_room(partition, failure)
                answer = self.target.add(partition, addition)
            except UnavailableError as error:
                failure = error
                self.waiter.wait(error, QUIET_SECONDS)
            else:
                self.waiter.succeeded()
                return answer


def _rows_with(table: Fingerprints) -> set[int]:
    return set(table.nonzero()[0].tolist())


def hashes(names: Iterable[str]) -> Fingerprints:
    """Fingerprints for what is no post, such as an edit."""
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, names)), np.uint64)


def encode(posts: Posts, as_plain: bool) -> Iterator[tuple[int, packed.Encoded]]:
    """Cuts posts into as many as fit in a packed entry, or in a run of plain ones. Yields each count and encoding."""
    start, count = 0, ENTRY_POSTS if as_plain else MOST_ENTRY_POSTS
    while start < len(posts):
        some = posts if start == 0 and count >= len(posts) else posts[start : start + count]
        if len(some.columns) >= MAX_FIELDS:  # each post is within the limit, so drop the unused columns
            some = some.with_columns(Posts.from_rows(list(some.rows())).columns)
        encoded = plain.encode_posts(some) if as_plain else packed.Encoded.packed(packed.pack_posts(some))
        names_fit = len(some.columns) < MAX_FIELDS and len(some) * sum(map(len, some.columns)) <= packed.MAX_NAME_BYTES
        if len(some) == 1 or (names_fit and encoded.size <= ENTRY_BYTES):
            yield len(some), encoded
            start += len(some)
        else:
            count = max(min(len(some) * ENTRY_BYTES // encoded.size, len(some) // 2), 1)
