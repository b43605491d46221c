"""The places that hold a post's text, and how to remove it from each."""

from collections.abc import Collection, Iterator
from typing import NamedTuple, Protocol

from moodwire.grouping import moments, topic_labels
from moodwire.store import quotes, rollups, unsent
from moodwire.store.erasure import blocklist
from moodwire.store.erasure.directory import Directory, hashes_of
from moodwire.store.log import Log, Stream
from moodwire.store.scripts import script
from moodwire.store.store import Partition, Store
from moodwire.times import FIRST_ID, Id, parse_id
from moodwire.wire.deletions import Deletion, Deletions, Identity, identities
from moodwire.wire.plain import Entry
from moodwire.wire.results import decode_results

STREAMS: tuple[Stream, ...] = ("tweets", "results", "dead")
"""The input comes first. No worker commits a post after it has left the input, so the other two are then final."""
ENTRIES_A_CALL = 200


class Match(NamedTuple):
    """Covered posts that are stored together."""

    place: str
    posts: dict[Identity, list[Deletion]]
    """Each with the deletions that cover it."""
    entry: str | None = None
    """In a stream, the entry that holds them."""
    is_shared: bool = False
    """Whether that entry holds other posts too. It then stays until it is trimmed, and the blocklist hides these."""
    keys: dict[Identity, str] | None = None
    """In the results, each one's key."""

    @property
    def deletions(self) -> set[Deletion]:
        return set().union(*self.posts.values())


class Place(Protocol):
    def find(self, deletions: Collection[Deletion]) -> list[Match]: ...

    def remove(self, deletions: Collection[Deletion]) -> list[Match]: ...


def places(store: Store, saves: bool = False, after: Id = FIRST_ID) -> list[Place]:
    """Every place, in the order in which posts must leave them. The arguments are those of `Directory`."""
    directories = [Directory(partition, saves, after) for partition in store.partitions]
    streams = [StreamPlace(directory, stream) for directory in directories for stream in STREAMS]
    return [*streams, QuotesPlace(store), UnsentPlace(store)]


@script("erasure.lua", confirm=True)
def remove_entries(partition: Partition, /, *, key: str, ids: list[str]) -> list[bytes]:
    """Removes entries, so that no group waits for them and none counts as lost. Returns those that must stay."""


class StreamPlace:
    """One partition's input, results or dead letters."""

    def __init__(self, directory: Directory, stream: Stream) -> None:
        self._directory, self._partition = directory, directory.partition
        self._log = Log(directory.partition, stream)

    def find(self, deletions: Collection[Deletion]) -> list[Match]:
        hidden, found = blocklist.current(self._partition), []
        for entry, match in self._search(deletions):
            if shown := {post: covering for post, covering in match.posts.items() if not hidden.covering(post)}:
                found.append(match._replace(posts=shown, keys=self._keys(entry)))
        return found

    def remove(self, deletions: Collection[Deletion]) -> list[Match]:
        matches: list[Match] = []
        counted: list[rollups.Counted] = []
        for entry, match in self._search(deletions):
            matches.append(match)
            counted += self._counted(entry, match)
        rollups.subtract(self._partition, counted)  # first, because an entry that is gone cannot be found again
        whole, kept = [str(match.entry) for match in matches if not match.is_shared], set[str]()
        for start in range(0, len(whole), ENTRIES_A_CALL):
            ids = whole[start : start + ENTRIES_A_CALL]
            kept.update(map(bytes.decode, remove_entries(self._partition, key=self._log.key, ids=ids)))
        matches = [match._replace(is_shared=True) if match.entry in kept else match for match in matches]
        if shared := [match for match in matches if match.is_shared]:
            hidden = blocklist.current(self._partition)
            shown = (match for match in shared if not all(map(hidden.covering, match.posts)))
            blocklist.add(self._partition, set().union(*(match.deletions for match in shown)))
        return matches

    def _search(self, deletions: Collection[Deletion]) -> Iterator[tuple[Entry, Match]]:
        stream, covered, hidden = self._log.stream, Deletions(deletions), blocklist.current(self._partition)
        for entry, posts in self._directory.search(stream, hashes_of(deletions)):
            if hits := {post: covering for post in posts if (covering := covered.covering(post))}:
                # An entry that could not be read stands for one post, in each of the ways that it may be known.
                is_whole = stream == "dead" or all(
                    post in hits or post.is_guessed or hidden.covering(post) for post in posts
                )
                yield entry, Match(stream, hits, entry[0].decode(), not is_whole)

    def _keys(self, entry: Entry) -> dict[Identity, str]:
        batches = decode_results([entry], self._partition.number) if self._log.stream == "results" else ()
        return {
            post: key
            for batch in batches
            for post, key in zip(identities(batch.posts), batch.posts.columns["key"], strict=True)
        }

    def _counted(self, entry: Entry, match: Match) -> Iterator[rollups.Counted]:
        """How the covered results of an entry were counted."""
        for batch in decode_results([entry], self._partition.number) if self._log.stream == "results" else ():
            gone = batch.take([row for row, post in enumerate(identities(batch.posts)) if post in match.posts])
            posts, result_ms = gone.posts, parse_id(entry[0])[0]
            for key, seconds, label, is_repost, topics in zip(
                posts.columns["key"],
                moments(posts).tolist(),
                gone.predictions.labels,
                posts.reposts(),
                topic_labels(posts, gone.predictions),
                strict=True,
            ):
                yield rollups.Counted(key, result_ms, int(seconds), label, is_repost, dict(topics))


class QuotesPlace:
    """Labels that were given in the dashboard, and alerts' examples and themes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._changes = -1
        self._quoted: set[Identity] = set()

    def find(self, deletions: Collection[Deletion]) -> list[Match]:
        if (changes := quotes.changes(self._store)) != self._changes:
            self._quoted = {quote.identity for _, quote in quotes.scan(self._store, "*:*", quotes.Quote)}
            self._changes = changes
        # A quote may be only a part of its post's text, so it is known by its id, author and entry.
        return _matches("quotes", Deletions(one.public() if one.entry else one for one in deletions), self._quoted)

    def remove(self, deletions: Collection[Deletion]) -> list[Match]:
        if matches := self.find(deletions):
            quotes.erase(self._store, lambda quote: quote.identity in matches[0].posts)
        return matches


class UnsentPlace:
    """The files in which this machine's stopped feeds keep the posts that they could not send."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def find(self, deletions: Collection[Deletion]) -> list[Match]:
        return self._purge(deletions, dry_run=True)

    def remove(self, deletions: Collection[Deletion]) -> list[Match]:
        return self._purge(deletions, dry_run=False)

    def _purge(self, deletions: Collection[Deletion], dry_run: bool) -> list[Match]:
        """These posts are still to come, so only a lasting deletion can cover them."""
        if not (lasting := [deletion for deletion in deletions if deletion.lasts]):
            return []
        covered = Deletions(lasting)
        posts = unsent.purge(self._store, covered.rows_in, dry_run)
        return _matches("unsent", covered, identities(posts))


def _matches(place: str, covered: Deletions, posts: Collection[Identity]) -> list[Match]:
    hits = {post: covering for post in posts if (covering := covered.covering(post))}
    return [Match(place, hits)] if hits else []
