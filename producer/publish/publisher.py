"""Puts a source's posts on the stream exactly once, however often the producer is stopped and started."""

import logging
import secrets
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from moodwire.connection.failures import Waiter
from moodwire.errors import SourceError, StreamError, UsageError
from moodwire.posts import Posts
from moodwire.producer.publish.checkpoints import OPENING_POSTS, Checkpoint, Digest, Identity, read_otherwise_before
from moodwire.producer.publish.outlet import ENTRY_POSTS, LONG_SOURCE, MOST_ENTRY_POSTS, Outgoing, Outlet
from moodwire.producer.publish.pace import Pace
from moodwire.store.pipeline import Store

log = logging.getLogger("moodwire")


@dataclass(frozen=True)
class PushSettings:
    plain: bool = False
    rate: float | None = None
    """Posts a second."""
    speed: float | None = None
    """How many times faster than they were written dated posts are pushed."""
    again: bool = False
    """Push a file from its start, whatever was pushed before."""
    patience: float | None = None
    """Seconds to wait for Redis or for room before giving up. None waits for ever."""

    def __post_init__(self) -> None:
        for name, value in (("--rate", self.rate), ("--speed", self.speed)):
            if value is not None and not 0 < value < float("inf"):
                raise UsageError(f"{name} must be a number above 0.")


class RewindError(StreamError):
    """Redis has lost posts that it had confirmed."""


class Publisher:
    def __init__(
        self,
        store: Store,
        settings: PushSettings,
        stop: threading.Event,
        on_added: Callable[[Posts, str], None] = lambda posts, entry: None,
    ) -> None:
        """`on_added` gets the posts of each call and the id of its last entry."""
        self._waiter = Waiter(stop, settings.patience)
        self._waiter.persist(store.set_up)
        self._store = store
        self._settings = settings
        self._on_added = on_added
        self._outlets = [Outlet(store, partition, stop, settings.patience) for partition in store.partitions]
        self._name = secrets.token_hex(6)
        self._pace = Pace(settings.rate, settings.speed, stop)
        self.pushed = 0
        self.already = 0
        """Posts that an earlier or another producer had pushed."""

    def push_new(self, batches: Iterable[Posts]) -> None:
        """Push posts that are new each time, such as those of standard input."""
        identity = Identity.anonymous()
        self._push(batches, identity, [Checkpoint()] * len(self._outlets), "The input")
        self._waiter.persist(lambda: identity.reset(self._store))

    def push_file(self, name: str, read: Callable[[], Iterator[Posts]], options: object, limit: int | None) -> None:
        """Push what is left of a file. `options` say how it is read. `read` may go past `limit`, to know the file."""
        again = self._settings.again
        if self._waiter.persist(lambda: read_otherwise_before(self._store, name, options)):
            warning = "%s was pushed before with other filters or columns. A post that both take gets two results."
            log.warning(warning, name, extra={"event": "pushed_otherwise"})
        while True:
            try:
                return self._resume(name, read(), options, limit, again)
            except RewindError:
                again = False
                log.warning("Redis has lost recent writes. Reading %s again.", name, extra={"event": "rewound"})

    def _resume(self, name: str, batches: Iterator[Posts], options: object, limit: int | None, again: bool) -> None:
        opening: list[Posts] = []
        while sum(map(len, opening)) < OPENING_POSTS and (batch := next(batches, None)) is not None:
            opening.append(batch)
        if not (first := Posts.join(opening)):
            return
        store, persist = self._store, self._waiter.persist
        identity = persist(lambda: Identity.of(store, first, options))
        if again:
            persist(lambda: identity.reset(store))
        elif identity.edited:
            raise _edited(name)
        persist(lambda: identity.remember(store))
        marks = persist(lambda: [Checkpoint.read(partition, identity.name) for partition in store.partitions])
        if furthest := max(mark.position for mark in marks):
            log.info("Resuming %s after the %d posts already pushed.", name, furthest, extra={"event": "resuming"})
        if self._push(chain([first[:limit]], batches), identity, marks, name) < furthest and limit is None:
            raise _edited(name)

    def _push(self, batches: Iterable[Posts], identity: Identity, marks: list[Checkpoint], name: str) -> int:
        """Returns how many posts there were. Stripes of them go to the partitions in turn, the same on every run."""
        self._pace.restart()
        position, digest, first_stripe = 0, Digest(), int(identity.name[-6:], 16)
        for posts in batches:
            while posts:
                number = (first_stripe + position // ENTRY_POSTS) % len(marks)
                piece = posts[: self._piece_length(position, marks)]
                outgoing = None
                if marks[number].position <= position:
                    outgoing = Outgoing(self._pace.due(piece), self._settings.plain)
                    piece = outgoing.posts
                longer = digest.plus(piece) if identity.aliases else digest  # only a file is read twice
                reached = Checkpoint(position + len(piece), str(longer))
                if outgoing is None:
                    self.already += len(piece)
                else:
                    marks[number] = self._add(number, outgoing, identity, marks[number], reached)
                    if marks[number] != reached:  # another producer has got there first
                        continue
                if any(mark.position == reached.position and mark != reached for mark in marks):
                    raise _edited(name)
                posts, position, digest = posts[len(piece) :], reached.position, longer
        return position

    def _piece_length(self, position: int, marks: list[Checkpoint]) -> int:
        """A piece ends at any checkpoint, so that the digest there can be compared."""
        lengths = [mark.position - position for mark in marks if mark.position > position]
        whole = ENTRY_POSTS if position < LONG_SOURCE else MOST_ENTRY_POSTS
        return min([*lengths, ENTRY_POSTS - position % ENTRY_POSTS if len(marks) > 1 else whole])

    def _add(self, number: int, outgoing: Outgoing, identity: Identity, at: Checkpoint, to: Checkpoint) -> Checkpoint:
        """Returns where the partition's checkpoint now is."""
        move = {"name": identity.name, "expected": at.position, "position": to.position, "digest": to.digest}
        verdict, detail = self._outlets[number].add(outgoing, {"checkpoint": move, "producer": self._name})
        now = to if verdict == b"added" else Checkpoint.parse(detail)
        if now.position < at.position:
            raise RewindError("Redis has lost posts that it had confirmed. Push them again.")
        if verdict == b"added":
            self.pushed += len(outgoing.posts)
            self._pace.sent(len(outgoing.posts))
            self._on_added(outgoing.posts, detail.decode())
        elif now == to:
            self.already += len(outgoing.posts)
        return now


def _edited(name: str) -> SourceError:
    return SourceError(
        f"{name} differs from the file that was pushed before, other than by posts added at its end. "
        "To push all of it, repeats included, add --again."
    )
