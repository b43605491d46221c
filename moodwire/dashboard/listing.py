"""Lists a selection's posts, the most recently labelled first, for a limited time at each call.

A cursor has a position for each partition that is not finished: `PARTITION:STREAM-ID:SKIP`, joined by commas. The list
goes on from that id downwards, less the first SKIP matches, which have been shown.
"""

import re
import time
from collections import defaultdict, deque
from dataclasses import dataclass, replace
from typing import NamedTuple

from moodwire.dashboard.scope import Scope
from moodwire.errors import UsageError
from moodwire.results import Results
from moodwire.store.browsing import Reach
from moodwire.store.log import Log
from moodwire.store.pipeline import Partition, Store
from moodwire.times import Id, parse_id, show_id

_ID = r"[0-9]{1,19}-[0-9]{1,20}"


class Found(NamedTuple):
    post: Results
    """A batch of one."""
    ref: str


def reference(page: Reach, key: str) -> str:
    """Enough to find a result again without a search: the page that it is on, and its key."""
    return f"{page.number} {show_id(page.first)} {show_id(page.last)} {key}"


def find(store: Store, refs: list[str]) -> dict[str, Results]:
    """Each result that is still retained, as a batch of one, by its reference. No page is read twice."""
    wanted: defaultdict[Reach, dict[str, str]] = defaultdict(dict)
    for ref in refs:
        parts = re.fullmatch(rf"([0-9]{{1,4}}) ({_ID}) ({_ID}) (\S+)", ref)
        if not parts or int(parts[1]) >= len(store.partitions):
            raise UsageError("That names no post of this pipeline. Reload the page.")
        wanted[Reach(store, int(parts[1]), parse_id(parts[2]), parse_id(parts[3]))][parts[4]] = ref
    found: dict[str, Results] = {}
    for reach, by_key in wanted.items():
        for batch in (batch for page in reach.forward() for batch in page.batches):
            keys = batch.posts.columns["key"]
            found |= {by_key[key]: batch.take([row]) for row, key in enumerate(keys) if key in by_key}
    return found


class _Reader:
    """One partition's matches, from its position downwards."""

    def __init__(self, reach: Reach, top: Id, skip: int, scope: Scope) -> None:
        self._whole, self._scope, self._skip = reach, scope, skip
        self._unread = replace(reach, last=min(top, reach.last))
        self._page = self._unread
        self._shown_of_page = 0
        self.waiting: deque[tuple[Results, int]] = deque()

    @property
    def is_finished(self) -> bool:
        return not self.waiting and self._unread.last < self._unread.first

    @property
    def next_time(self) -> int:
        """When the next match arrived or, if that is not known yet, the latest that it could have."""
        if not self.waiting:
            return self._unread.last[0]
        batch, row = self.waiting[0]
        return parse_id(batch.posts.columns["entry"][row])[0]

    @property
    def position(self) -> str:
        top, skip = (self._page.last, self._shown_of_page) if self.waiting else (self._unread.last, self._skip)
        return f"{self._whole.number}:{show_id(top)}:{skip}"

    @property
    def progress(self) -> float:
        return 1 - self._whole.share_up_to(self._unread.last)

    def read_page(self) -> None:
        page = self._unread.last_page()
        self._unread = self._unread.before(page.reach.first if page else self._unread.first)
        if page:
            chosen = [self._scope.choose(batch) for batch in page.batches]
            matches = [(batch, row) for batch in chosen for row in range(len(batch))][::-1]
            self._page, self._shown_of_page = page.reach, min(self._skip, len(matches))
            self._skip -= self._shown_of_page
            self.waiting = deque(matches[self._shown_of_page :])

    def take(self) -> Found:
        batch, row = self.waiting.popleft()
        self._shown_of_page += 1
        post = batch.take([row])
        return Found(post, reference(self._page, post.posts.columns["key"][0]))


@dataclass(frozen=True)
class Listing:
    posts: list[Found]
    older: str | None
    progress: float


def list_posts(reaches: list[Reach], scope: Scope, cursor: str, count: int, seconds: float) -> Listing:
    positions = _positions(cursor)
    readers = [_Reader(reach, *positions[reach.number], scope) for reach in reaches if reach.number in positions]
    posts: list[Found] = []
    deadline, is_late = time.monotonic() + seconds, False
    while (going := [reader for reader in readers if not reader.is_finished]) and len(posts) < count:
        reader = max(going, key=lambda reader: reader.next_time)
        if reader.waiting:
            posts.append(reader.take())
        elif is_late:
            break
        else:
            reader.read_page()
            is_late = time.monotonic() > deadline
    progress = min(sum(reader.progress for reader in readers) / len(readers), 0.99) if going else 1.0
    return Listing(posts, ",".join(reader.position for reader in going) or None, progress)


def head_of(partitions: list[Partition]) -> str:
    """A cursor at the newest result of each of these partitions."""
    return _cursor({partition.number: Log(partition, "results").last_id() for partition in partitions})


def count_newer(reaches: list[Reach], scope: Scope, head: str, seconds: float) -> tuple[int, str]:
    """How many matches have come since `head`, and the head from which to go on counting."""
    heads = {number: top for number, (top, _) in _positions(head).items()}
    count = 0
    for reach in reaches:
        deadline = time.monotonic() + seconds / len(reaches)
        milliseconds, sequence = heads.get(reach.number, (0, 0))
        for page in replace(reach, first=max(reach.first, (milliseconds, sequence + 1))).forward():
            count += sum(len(scope.choose(batch)) for batch in page.batches)
            heads[reach.number] = page.reach.last
            if time.monotonic() > deadline:
                break
    return count, _cursor(heads)


def _cursor(tops: dict[int, Id]) -> str:
    return ",".join(f"{number}:{show_id(top)}:0" for number, top in tops.items())


def _positions(cursor: str) -> dict[int, tuple[Id, int]]:
    positions = {}
    for part in cursor.split(","):
        if not (found := re.fullmatch(rf"([0-9]{{1,4}}):({_ID}):([0-9]{{1,9}})", part)):
            raise UsageError("That is no cursor of this list. Reload the page.")
        positions[int(found[1])] = parse_id(found[2]), int(found[3])
    return positions
