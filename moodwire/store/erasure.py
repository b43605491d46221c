"""Erasing posts from every place in a pipeline that holds their text."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from moodwire.store import erased, quotes
from moodwire.store.deletions import announce
from moodwire.store.directory import STREAMS, Directory, hashes_of
from moodwire.store.log import Stream as Which
from moodwire.store.pipeline import Partition, Store
from moodwire.times import parse_id
from moodwire.wire.deletions import Deletion, Deletions, Identity

ENTRIES_A_CALL = 200
CLOCK_SLACK_MS = 60_000


class Match(NamedTuple):
    """An entry that holds covered posts."""

    partition: Partition
    stream: Which
    entry: str
    posts: list[Identity]
    deletions: set[Deletion]
    is_whole: bool
    """Whether it holds no other post that is still wanted, so that it can be removed."""


@dataclass
class Found:
    posts: defaultdict[str, set[Identity]] = field(default_factory=lambda: defaultdict(set))
    """By place: `tweets`, `results`, `dead` or `quotes`."""
    deletions: set[Deletion] = field(default_factory=set)
    """The deletions that cover at least one of those posts."""
    shared: list[Match] = field(default_factory=list)
    """The entries that stay, because they hold other posts too."""
    newest_ms: dict[str, int] = field(default_factory=dict)
    """By stream, the time of the newest entry that held any."""

    @property
    def distinct(self) -> list[Identity]:
        """Each post once, however many places hold it."""
        return list({(post.id, post.entry): post for posts in self.posts.values() for post in posts}.values())

    def for_reposts(self) -> list[Deletion]:
        """A deletion for each repost that was found, for the copies of the results that do not keep `repost_of`."""
        reasons = {deletion.id: deletion.reason for deletion in self.deletions}
        reposts = (post for post in self.distinct if post.repost_of and post.repost_of in reasons)
        return [Deletion(reason=reasons[post.repost_of], id=post.id, entry=post.entry) for post in reposts]

    def add(self, match: Match) -> None:
        self.posts[match.stream].update(match.posts)
        self.deletions |= match.deletions
        self.newest_ms[match.stream] = max(parse_id(match.entry)[0], self.newest_ms.get(match.stream, 0))


class Eraser:
    def __init__(self, store: Store, directories: list[Directory] | None = None) -> None:
        self._store = store
        self._directories = directories or [Directory(store, partition) for partition in store.partitions]
        self._quoted: tuple[int, set[Identity]] = -1, set()

    def find(self, deletions: Collection[Deletion]) -> Found:
        """Changes no post, and leaves out those that an earlier erasure has hidden."""
        found = Found()
        for directory in self._directories:
            hidden = erased.current(directory.partition)
            for stream in STREAMS:
                for match in _matches(directory, stream, deletions):
                    if shown := [post for post in match.posts if not hidden.covering(post)]:
                        found.add(match._replace(posts=shown))
                        if not match.is_whole:
                            found.shared.append(match)
        self._find_quotes(Deletions(deletions), found)
        return found

    def erase(self, deletions: Collection[Deletion]) -> Found:
        """Safe to repeat. The input goes first: no worker commits a post after that, so the results are then final."""
        found, covered = Found(), Deletions(deletions)
        for directory in self._directories:
            for stream in STREAMS:
                matches = list(_matches(directory, stream, deletions))
                shared = _remove(directory.partition, stream, matches)
                erased.put_in_force(directory.partition, _to_hide(directory.partition, shared))
                found.shared += shared
                for match in matches:
                    found.add(match)
        if self._find_quotes(covered, found):
            quotes.erase(self._store, lambda quote: bool(covered.covering(_identity(quote))))
        quotes.erase_unnamed(self._store, {post.text for post in found.distinct})
        return found

    def _find_quotes(self, covered: Deletions, found: Found) -> bool:
        if (changes := quotes.changes(self._store)) != self._quoted[0]:
            self._quoted = changes, {_identity(quote) for _, quote in quotes.scan(self._store, "*:*", quotes.Quote)}
        for post in self._quoted[1]:
            if covering := covered.covering(post):
                found.posts["quotes"].add(post)
                found.deletions.update(covering)
        return bool(found.posts["quotes"])


def erase(store: Store, deletions: Sequence[Deletion]) -> Found:
    """Erases and announces. If each deletion names its input entry, nothing older is searched."""
    oldest = min(parse_id(deletion.entry or "0")[0] for deletion in deletions)
    after = max(oldest - CLOCK_SLACK_MS, 0), 0
    found = Eraser(store, [Directory(store, partition, after=after) for partition in store.partitions]).erase(deletions)
    announce(store, [*deletions, *found.for_reposts()])
    return found


def next_entry(partition: Partition) -> str:
    """As a deletion's `before`, it covers the posts that the partition has now, and none that come later."""
    return str(partition.run("next_entry").decode())


def _matches(directory: Directory, stream: Which, deletions: Collection[Deletion]) -> Iterator[Match]:
    covered, hidden = Deletions(deletions), erased.current(directory.partition)
    for entry, posts in directory.search(stream, hashes_of(deletions)):
        if hits := {post: covering for post in posts if (covering := covered.covering(post))}:
            is_whole = stream == "dead" or all(post in hits or hidden.covering(post) for post in posts)
            yield Match(
                directory.partition, stream, entry[0].decode(), list(hits), set().union(*hits.values()), is_whole
            )


def _remove(partition: Partition, stream: Which, matches: list[Match]) -> list[Match]:
    """Removes the entries that it can, and returns the matches whose entries stay."""
    whole, kept = [match.entry for match in matches if match.is_whole], set[str]()
    for start in range(0, len(whole), ENTRIES_A_CALL):
        plan = {"stream": stream, "ids": whole[start : start + ENTRIES_A_CALL]}
        kept.update(map(bytes.decode, partition.run("erase", plan, confirm=True)))
    return [match for match in matches if not match.is_whole or match.entry in kept]


def _to_hide(partition: Partition, shared: list[Match]) -> set[Deletion]:
    """The deletions to put in force, for the posts in these entries that are not hidden yet."""
    hidden = erased.current(partition) if shared else Deletions()
    return {one for match in shared if not all(map(hidden.covering, match.posts)) for one in match.deletions}


def _identity(quote: quotes.Quote) -> Identity:
    return Identity(quote.id, quote.author, quote.entry or "0-0", quote.text, quote.repost_of)
