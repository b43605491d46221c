"""How far a source has been pushed: a count of rows for a file, and the number of the last call for any other source.

A position moves in the script that adds the posts. So a call that is repeated after a lost reply adds nothing, and nor
does a second producer of the same file.
"""

import itertools
import os
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Protocol

import msgspec
from isal.isal_zlib import crc32

from moodwire.errors import StreamError
from moodwire.fingerprint import are_identified, homes
from moodwire.posts import Posts
from moodwire.store.pushes import Move, Position
from moodwire.wire.packed import container_header

DIGESTED = ("id", "text", "truth")
STRIPE_POSTS = 1000
TRUSTED_SECONDS = 3600
"""A call's number is kept for a day. If it is gone within this time, Redis has lost writes."""

_PROCESS = secrets.token_hex(8)
_call_numbers = itertools.count(1)


class RewindError(StreamError):
    """Redis has lost posts that it had confirmed."""

    def __init__(self) -> None:
        super().__init__("Redis has lost posts that it had confirmed. Push them again.")


class Partitioner:
    """Gives each post of a source its partition, the same on every run.

    An identified post goes to the home of its id. The others go in stripes, in turn.
    """

    def __init__(self, partitions: int, turn: int = 0) -> None:
        self._partitions = partitions
        self._turn = turn
        self._dealt = 0

    def split(self, posts: Posts) -> dict[int, Sequence[int]]:
        """Each partition's rows."""
        if self._partitions == 1:
            return {0: range(len(posts))}
        if not self._dealt:  # so that small files do not all go to the first partition
            self._turn += crc32(posts.texts[0].encode())
        rows = defaultdict(list)
        identified = are_identified(posts).tolist()
        for row, home in enumerate(homes(posts, self._partitions)):
            stripe = self._turn + (self._dealt + row) // STRIPE_POSTS
            rows[home if identified[row] else stripe % self._partitions].append(row)
        self._dealt += len(posts)
        return dict(rows)


class Progress(Protocol):
    """One source's positions, by the partition's number."""

    partitioner: Partitioner

    @property
    def behind(self) -> int:
        """How many of the coming posts are surely not to be sent."""

    def skip(self, number: int, posts: Posts) -> int:
        """Passes over the first of some posts, as far as the partition has had them. Returns how many that is."""

    def move(self, number: int, posts: Posts) -> Move:
        """The step that adding these posts takes."""

    def confirm(self, number: int, move: Move) -> None: ...

    def correct(self, number: int, stored: Position) -> None:
        """Takes the position that Redis has, where a step expected another."""


class Rows:
    """A file's progress. Posts before a stored position were pushed earlier, or by another producer."""

    def __init__(self, source: str, stored: Sequence[Position]) -> None:
        self.partitioner = Partitioner(len(stored))
        self.reached = [Position()] * len(stored)
        self._source, self._stored = source, list(stored)

    @property
    def behind(self) -> int:
        gaps = (stored.count - reached.count for stored, reached in zip(self._stored, self.reached, strict=True))
        return min((gap for gap in gaps if gap > 0), default=0)

    def skip(self, number: int, posts: Posts) -> int:
        if had := posts[: max(self._stored[number].count - self.reached[number].count, 0)]:
            self.reached[number] = after(self.reached[number], had)
        return len(had)

    def move(self, number: int, posts: Posts) -> Move:
        stored, reached = self._stored[number], after(self.reached[number], posts)
        return Move(self._source, stored.count, stored.count, reached.count, reached.digest)

    def confirm(self, number: int, move: Move) -> None:
        self._stored[number] = self.reached[number] = Position(move.reached, move.digest)

    def correct(self, number: int, stored: Position) -> None:
        if stored.count < self._stored[number].count:
            raise RewindError
        self._stored[number] = stored


class Calls:
    """The progress of a source that cannot be read again. A thread makes one call at a time, so it has one position."""

    behind = 0

    def __init__(self, partitions: int) -> None:
        self.partitioner = Partitioner(partitions, next(_call_numbers))
        self._confirmed: dict[int, tuple[int, float]] = {}

    def skip(self, number: int, posts: Posts) -> int:
        return 0

    def move(self, number: int, posts: Posts) -> Move:
        call, (confirmed, when) = next(_call_numbers), self._confirmed.get(number, (0, 0.0))
        source = f"once:{_PROCESS}:{os.getpid()}:{threading.get_ident():x}"  # a forked process inherits the token
        return Move(source, confirmed if time.time() - when < TRUSTED_SECONDS else 0, call - 1, call)

    def confirm(self, number: int, move: Move) -> None:
        self._confirmed[number] = move.reached, time.time()

    def correct(self, number: int, stored: Position) -> None:
        raise RewindError


def after(position: Position, posts: Posts) -> Position:
    """The position after more posts. Its digest, a CRC-32 of each DIGESTED column, does not depend on their batches."""
    if not posts:
        return position
    digest = ""
    for number, name in enumerate(DIGESTED):
        column = msgspec.msgpack.encode(posts.column(name))
        so_far = int(position.digest[8 * number : 8 * number + 8], 16) if position.count else 0
        digest += f"{crc32(memoryview(column)[container_header(column)[1] :], so_far):08x}"
    return Position(position.count + len(posts), digest)


def measure(batches: Iterable[Posts], limits: Sequence[int]) -> list[Position]:
    """The positions that pushing these posts would leave, taking no more than `limits` for each partition."""
    partitioner, reached = Partitioner(len(limits)), [Position()] * len(limits)
    for posts in filter(None, batches):
        for number, rows in partitioner.split(posts).items():
            own = posts if len(rows) == len(posts) else posts.take(rows)
            reached[number] = after(reached[number], own[: limits[number] - reached[number].count])
        if [one.count for one in reached] == list(limits):
            break
    return reached
