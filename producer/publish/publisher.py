"""Puts a source's posts on the stream exactly once, however often the producer is stopped and started."""

import logging
import secrets
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from functools import partial

from moodwire.connection.failures import Waiter
from moodwire.errors import SourceError, StreamError, UsageError
from moodwire.posts import Posts
from moodwire.producer.publish.checkpoints import Checkpoint, Dealer
from moodwire.producer.publish.known_files import KnownFiles
from moodwire.producer.publish.last_post import LastPost
from moodwire.producer.publish.outlet import ENTRY_POSTS, LONG_SOURCE, MOST_ENTRY_POSTS, Outgoing, Outlet
from moodwire.producer.publish.pace import Pace
from moodwire.producer.publish.repeats import FINGERPRINT, fingerprinted, repeated_rows
from moodwire.producer.publish.source_file import SourceFile
from moodwire.store.pipeline import Store
from moodwire.threads import read_ahead

log = logging.getLogger("moodwire")

MOST_GATHERED = 4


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
            if value is not None and not 0 < value < float("inf"):
                raise UsageError(f"{name} must be a number above 0.")


class RewindError(StreamError):
    """Redis has lost posts that it had confirmed."""


@dataclass
class Share:
    """One partition's part of a source."""

    outlet: Outlet
    stored: Checkpoint
    """Where Redis has its checkpoint. Posts before that were pushed earlier, or by another producer."""
    reached: Checkpoint = field(default_factory=Checkpoint)
    """How far this push has read."""

    @property
    def behind(self) -> int:
        return max(self.stored.position - self.reached.position, 0)


@dataclass
class Progress:
    """One source's push."""

    checkpoint: str
    shares: list[Share]
    dealer: Dealer
    is_file: bool
    last_added: str | None = None
    """The id of the entry that was added last."""

    @property
    def reached(self) -> list[Checkpoint]:
        return [share.reached for share in self.shares]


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
        """Posts that were left out because the pipeline has had them."""
        self.forgotten = 0
        """Posts that were left out because `forget` has erased them."""

    def push_new(self, batches: Iterable[Posts]) -> None:
        """Push a source that cannot be read again. Its checkpoint only keeps a lost reply from doubling posts."""
        shares = [Share(outlet, Checkpoint()) for outlet in self._outlets]
        progress = Progress(f"once:{secrets.token_hex(12)}", shares, Dealer(len(shares), secrets.randbits(16)), False)
        for posts in self._marked(batches):
            self._push(progress, posts)
        for partition in self._store.partitions:
            self._waiter.persist(partial(partition.call, "HDEL", partition.keys.checkpoints, progress.checkpoint))

    def push_file(self, file: SourceFile, read: Callable[[], Iterator[Posts]]) -> None:
        """Push what is left of a file, whose posts `read` gives."""
        again = self._settings.again
        while True:
            try:
                return self._resume(file, read, again)
            except RewindError:
                again = False
                log.warning("Redis has lost recent writes. Reading %s again.", file.name, extra={"event": "rewound"})

    def _resume(self, file: SourceFile, read: Callable[[], Iterator[Posts]], again: bool) -> None:
        known, persist = KnownFiles(self._store), self._waiter.persist
        start = persist(lambda: known.start(file, again))
        shares = list(map(Share, self._outlets, persist(lambda: known.checkpoints(start.checkpoint))))
        if done := sum(share.behind for share in shares):
            log.info("Resuming %s after its first %s posts.", file.name, f"{done:,}", extra={"event": "resuming"})
        progress, last = Progress(start.checkpoint, shares, Dealer(len(shares)), True), None
        self._pace.restart()
        batches = read_ahead(self._marked(_gathered(read())))
        if file.is_unended and file.options.limit is None:
            last = self._push_unended(progress, batches)
        else:
            for posts in batches:
                self._push(progress, posts)
        if file.options.limit is None:
            persist(lambda: known.finish(file, progress.reached, last))

    def _marked(self, batches: Iterable[Posts]) -> Iterator[Posts]:
        return map(fingerprinted, batches) if self._settings.knows_repeats else iter(batches)

    def _push_unended(self, progress: Progress, batches: Iterable[Posts]) -> LastPost | None:
        """The last post gets an entry of its own, so that it can be taken back if its line proves half written."""
        held = Posts({"text": []})
        for posts in filter(None, batches):
            self._push(progress, held)
            held = posts
        self._push(progress, held[:-1])
        before, progress.last_added = progress.reached, None
        self._push(progress, held[-1:])
        if (added := progress.last_added) is None:
            return None
        return LastPost.of(fingerprinted(held[-1:]), before, added)

    def _push(self, progress: Progress, posts: Posts) -> None:
        while posts:
            if behind := [share.behind for share in progress.shares if share.behind]:
                piece = posts[: min(behind)]
            else:
                size = ENTRY_POSTS if self.pushed < LONG_SOURCE else MOST_ENTRY_POSTS
                piece = self._pace.due(posts[: size * len(progress.shares)])
            for number, own in progress.dealer.deal(piece):
                self._push_share(progress, number, own)
            posts = posts[len(piece) :]

    def _push_share(self, progress: Progress, number: int, posts: Posts) -> None:
        share = progress.shares[number]
        while posts:
            if share.behind:
                done = posts[: share.behind]
                share.reached = share.reached.after(done)
                self.already += len(done)
            else:
                done = self._add(progress, number, posts[:MOST_ENTRY_POSTS])
            posts = posts[len(done) :]

    def _add(self, progress: Progress, number: int, posts: Posts) -> Posts:
        """Adds the first of the posts, less any repeats and forgotten ones. Returns those that are done with."""
        share, again = progress.shares[number], self._settings.again
        left_out = set() if again else repeated_rows(posts.column(FINGERPRINT))
        forgotten: set[int] = set()
        while True:
            rows = [row for row in range(len(posts)) if row not in left_out] if left_out else range(len(posts))
            outgoing = Outgoing(posts.without(left_out), self._settings.plain)
            done = posts if len(outgoing.posts) == len(rows) else posts[: rows[len(outgoing.posts)]]
            reached = share.reached.after(done)
            move = {"name": progress.checkpoint, "expected": share.stored.position, **asdict(reached)}
            guard = {"checkpoint": move, "producer": self._name, "again": again}
            verdict, detail = share.outlet.add(outgoing, guard, progress.is_file)
            if verdict == b"forgotten":
                forgotten.update(rows[row] for row in detail)
                left_out |= forgotten
            elif verdict == b"repeats":
                left_out.update(rows[row] for row in outgoing.rows_of(detail))
            else:
                break
        if verdict == b"moved":
            if (stored := Checkpoint.parse(detail)).position < share.stored.position:
                raise RewindError("Redis has lost posts that it had confirmed. Push them again.")
            share.stored = stored
            return posts[:0]
        share.stored = share.reached = reached
        self.pushed += len(outgoing.posts)
        turned_away = sum(row < len(done) for row in forgotten)
        self.forgotten += turned_away
        self.already += len(done) - len(outgoing.posts) - turned_away
        if outgoing.posts:
            progress.last_added = detail.decode()
            self._pace.sent(len(outgoing.posts))
            self._on_added(outgoing.posts, detail.decode())
        return done


def _gathered(batches: Iterable[Posts]) -> Iterator[Posts]:
    """Joins small batches, as each entry has a fixed cost. A block of raw payloads holds only a few hundred posts."""
    held: list[Posts] = []
    try:
        for posts in batches:
            held.append(posts)
            if len(held) == MOST_GATHERED or sum(map(len, held)) >= ENTRY_POSTS:
                yield Posts.join(held)
                held = []
    except SourceError:
        yield Posts.join(held)
        raise
    yield Posts.join(held)
