"""The places that hold a post's text, and how to remove it from each."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from moodwire.grouping import moments, topic_labels
from moodwire.store import quotes, rollups, unsent
from moodwire.store.erasure import blocklist
from moodwire.store.erasure.directory import Directory
from moodwire.store.log import Log, Stream
from moodwire.store.quotes import Quote
from moodwire.store.scripts import script
from moodwire.store.store import Partition, Store
from moodwire.times import FIRST_ID, Id, parse_id
from moodwire.wire.deletions import Deletion, Deletions, Identity, identities, telling_apart
from moodwire.wire.plain import Entry
from moodwire.wire.results import decode_results

STREAMS: tuple[Stream, ...] = ("tweets", "results", "dead")
"""The input comes first. No worker commits a post after it has left the input, so the other two are then final."""
ENTRIES_A_CALL = 200
RELEASED_EXAMPLE_LENGTH = 280


class Copy(NamedTuple):
    """A post that some deletions cover, in one of the places that hold it."""

    post: Identity
    deletions: list[Deletion]
    place: str
    """One of STREAMS, `quotes` (labels and alerts), or `unsent` (the files of this machine's stopped feeds)."""
    name: str = ""
    """The id of its entry, or the name of its quote."""
    is_shared: bool = False
    """Whether that entry holds other posts too. It then stays until it is trimmed, and the blocklist hides this one."""
    results: Sequence[rollups.Counted] = ()
    """In the results: its key and how it was counted, for each time that the entry has it."""


def versions(copies: Collection[Copy]) -> list[Identity]:
    """The copies' posts. A quote or an unreadable entry may have only a part of one, so it counts only if alone."""
    whole = [copy.post for copy in copies if copy.place != "quotes" and not copy.post.is_guessed]
    parts = {(copy.post.id, copy.post.entry): copy.post for copy in copies}
    return [*whole, *(parts[name] for name in parts.keys() - {(post.id, post.entry) for post in whole})]


def distinct_posts(copies: Collection[Copy]) -> list[Identity]:
    """The same, with each post once, however many places hold it."""
    return list({(post.id, post.entry, *telling_apart(post)): post for post in versions(copies)}.values())


@script("erasure.lua", confirm=True)
def remove_entries(partition: Partition, /, *, key: str, ids: list[str]) -> list[bytes]:
    """Removes entries, so that no group waits for them and none counts as lost. Returns those that must stay."""


class Places:
    """Every place of a pipeline. It remembers what they hold, so a later search reads only what is new."""

    def __init__(self, store: Store, saves: bool = False, after: Id = FIRST_ID) -> None:
        """The other arguments are those of `Directory`."""
        self._store = store
        self._directories = [Directory(partition, saves, after) for partition in store.partitions]
        self._quotes: dict[str, Quote] = {}
        self._quote_changes = -1

    def find(self, deletions: Collection[Deletion]) -> list[Copy]:
        """What `remove` would remove, less the posts that are hidden already."""
        found: list[Copy] = []
        for directory in self._directories:
            hidden = blocklist.current(directory.partition)
            for stream in STREAMS:
                found += (copy for copy in _search(directory, stream, deletions) if not hidden.covering(copy.post))
        return [*found, *self._in_quotes(deletions), *self._in_unsent(deletions, dry_run=True)]

    def remove(self, deletions: Collection[Deletion]) -> list[Copy]:
        """Removes or hides every covered copy, and returns them."""
        removed: list[Copy] = []
        for directory in self._directories:
            for stream in STREAMS:
                copies = list(_search(directory, stream, deletions))
                _remove_from(Log(directory.partition, stream), copies)
                removed += copies
        quoted = self._in_quotes(deletions)
        removed += [*quoted, *self._in_unsent(deletions, dry_run=False)]
        quotes.drop(self._store, [*(copy.name for copy in quoted), *self._old_quotes_of(versions(removed))])
        return removed

    def _in_quotes(self, deletions: Collection[Deletion]) -> list[Copy]:
        """Finds quotes by id, author and entry alone, since one may be only a part of its post's text."""
        if (changes := quotes.changes(self._store)) != self._quote_changes:
            self._quotes, self._quote_changes = dict(quotes.scan(self._store, "*:*", Quote)), changes
        covered = Deletions(one.public() if one.entry else one for one in deletions)
        posts = ((name, quote.identity) for name, quote in self._quotes.items())
        return [Copy(post, covering, "quotes", name) for name, post in posts if (covering := covered.covering(post))]

    def _old_quotes_of(self, posts: list[Identity]) -> Iterator[str]:
        """The alerts' examples and themes from earlier releases, which name no post, that are in these posts' texts."""
        texts = [post.text for post in posts if post.text]
        starts, lowered = {text[:RELEASED_EXAMPLE_LENGTH] for text in texts}, "\n".join(texts).lower()
        for name, quote in self._quotes.items():
            if texts and quote.entry is None:
                is_theme = name.startswith("theme:") and all(word in lowered for word in quote.text.lower().split())
                if is_theme or (name.startswith("example:") and quote.text in starts):
                    yield name

    def _in_unsent(self, deletions: Collection[Deletion], dry_run: bool) -> list[Copy]:
        """Purges the unsent posts. They are still to come, so only a lasting deletion can cover them."""
        if not (lasting := [deletion for deletion in deletions if deletion.lasts]):
            return []
        covered = Deletions(lasting)
        posts = identities(unsent.purge(self._store, covered.rows_in, dry_run))
        return [Copy(post, covered.covering(post), "unsent") for post in posts]


def _search(directory: Directory, stream: Stream, deletions: Collection[Deletion]) -> Iterator[Copy]:
    covered, hidden = Deletions(deletions), blocklist.current(directory.partition)
    for entry, posts in directory.search(stream, deletions):
        if hits := {post: covering for post in posts if (covering := covered.covering(post))}:
            # An entry that could not be read stands for one post, in each of the ways that it may be known.
            is_whole = stream == "dead" or all(
                post in hits or post.is_guessed or hidden.covering(post) for post in posts
            )
            counted = _counted(entry, directory.partition, hits) if stream == "results" else {}
            for post, covering in hits.items():
                yield Copy(post, covering, stream, entry[0].decode(), not is_whole, counted.get(post, ()))


def _counted(entry: Entry, partition: Partition, wanted: Collection[Identity]) -> dict[Identity, list[rollups.Counted]]:
    """How some posts of an entry of the results were counted."""
    counted, result_ms = defaultdict(list), parse_id(entry[0])[0]
    for batch in decode_results([entry], partition.number):
        gone = batch.take([row for row, post in enumerate(identities(batch.posts)) if post in wanted])
        for post, key, seconds, label, is_repost, topics in zip(
            identities(gone.posts),
            gone.posts.columns["key"],
            moments(gone.posts).tolist(),
            gone.predictions.labels,
            gone.posts.reposts(),
            topic_labels(gone.posts, gone.predictions),
            strict=True,
        ):
            counted[post].append(rollups.Counted(key, result_ms, int(seconds), label, is_repost, dict(topics)))
    return counted


def _remove_from(log: Log, copies: list[Copy]) -> None:
    """Removes or hides copies in a stream. The counts go first, as an entry that is gone cannot be found again."""
    partition = log.partition
    rollups.subtract(partition, [result for copy in copies for result in copy.results])
    whole, kept = list(dict.fromkeys(copy.name for copy in copies if not copy.is_shared)), set[str]()
    for start in range(0, len(whole), ENTRIES_A_CALL):
        kept.update(
            map(bytes.decode, remove_entries(partition, key=log.key, ids=whole[start : start + ENTRIES_A_CALL]))
        )
    if staying := [copy for copy in copies if copy.is_shared or copy.name in kept]:
        hidden = blocklist.current(partition)
        blocklist.add(partition, {one for copy in staying if not hidden.covering(copy.post) for one in copy.deletions})
