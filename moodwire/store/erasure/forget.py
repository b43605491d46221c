"""Erasing posts on request, by id, author or key, and keeping them from coming back."""

import logging
import re
from collections.abc import Collection, Iterator

from msgspec import Struct
from msgspec.structs import replace

from moodwire.connection.server import as_dict
from moodwire.errors import MoodwireError, UsageError
from moodwire.posts import plain_author
from moodwire.store import labels
from moodwire.store.erasure import blocklist, erase, next_entry
from moodwire.store.erasure.places import Copy, Places, distinct_posts, versions
from moodwire.store.log import Log
from moodwire.store.store import Partition, Store
from moodwire.times import parse_id, show_time
from moodwire.wire import entries
from moodwire.wire.deletions import Deletion, Identity, different_posts, identities, text_digest
from moodwire.wire.results import decode_results

log = logging.getLogger("moodwire")

KEY = re.compile(r"(?:(\d{1,4}):)?(\d{1,19}-\d{1,19})(?:\.(\d{1,19}))?", re.ASCII)
"""A partition, an input entry and a place in it. A plain result of release 0.1.0 has its own entry, and no place."""
POSTS_LISTED = 20


class Forgotten(Struct):
    dry_run: bool
    posts: int
    """Each post once, however many places held it."""
    input: int
    results: int
    dead: int
    quotes: int
    """Labelled in the dashboard, or kept for an alert."""
    unsent: int
    """In the file of a stopped feed on this machine."""
    hidden: int
    """Posts whose bytes stay, hidden, in an entry that they share with others."""
    trimmed_by: str | None
    """When retention will have dropped the last entry that held any of them."""


def forget(
    store: Store,
    ids: Collection[str] = (),
    authors: Collection[str] = (),
    keys: Collection[str] = (),
    dry_run: bool = False,
) -> tuple[Forgotten, list[Identity]]:
    """Erases posts, and returns a report and the posts. An id that names several is refused before any change."""
    if not (ids or authors or keys) or not all(map(plain_author, (*ids, *authors, *keys))):
        raise UsageError("Say which posts to erase, with --id, --author or --key.")
    store.refresh()
    if not store.exists:
        raise MoodwireError(f"There is no pipeline {store.name} on that server. Check --pipeline and --redis.")
    places, now = Places(store, saves=not dry_run), max(map(next_entry, store.partitions), key=parse_id)
    deletions = [
        *_by_id(store, places, set(ids), now),
        *_by_author(places, set(map(plain_author, authors))),
        *(deletion for key in set(keys) for deletion in _by_key(store, key, now)),
    ]
    found = places.find(deletions)
    if not dry_run:
        erase(store, deletions, places)
    return _report(store, found, dry_run), distinct_posts(found)


def _by_id(store: Store, places: Places, ids: set[str], now: str) -> Iterator[Deletion]:
    found = places.find([Deletion(reason="forgotten", id=one, row_numbers=True) for one in ids]) if ids else []
    keys = {copy.post: result.key for copy in found for result in copy.results}
    by_id: dict[str | None, list[Identity]] = {one: [] for one in ids}
    for post in versions(found):
        by_id.get(post.id, []).append(post)
    blocked = blocklist.refresh(store.first).entries.values()
    for post_id in ids:
        if len(posts := different_posts(by_id[post_id])) > 1:
            raise UsageError(_why_ambiguous(post_id, posts, keys))
        if posts:
            yield from _naming(by_id[post_id], now)
        else:  # a repeat must not go further than the first request did
            earlier = [one for one in blocked if one.id == post_id and one.reason == "forgotten"]
            yield from earlier or [Deletion(reason="forgotten", id=post_id)]


def _naming(copies: list[Identity], now: str) -> Iterator[Deletion]:
    """The deletions for one post that was named by its id. They are as wide as that id can be trusted."""
    post, author = copies[0], next((one.author for one in copies if one.author), None)
    yield from (_exactly(one) for one in copies if one.entry)
    if post.has_own_id:
        yield Deletion(reason="forgotten", id=post.id)
    elif not post.numbered and author:
        yield Deletion(reason="forgotten", id=post.id, author=plain_author(author))
    else:
        yield _returning(post, now)


def _by_author(places: Places, authors: set[str]) -> list[Deletion]:
    """The deletions for authors, and for the reposts that name their posts by id.

    Their other ids get no deletion, because another author's post in another file may have the same one.
    """
    deletions = [Deletion(reason="forgotten", author=author) for author in authors]
    own = [post for post in distinct_posts(places.find(deletions)) if any(one.names(post) for one in deletions)]
    ids = {post.id for post in own if post.has_own_id}
    related = places.find([Deletion(reason="forgotten", id=one) for one in ids])
    reposted = ids.intersection(copy.post.repost_of for copy in related)
    return [*deletions, *(Deletion(reason="forgotten", id=one) for one in reposted)]


def _by_key(store: Store, key: str, now: str) -> list[Deletion]:
    """The deletions for one result. If Redis no longer has it, a label, the input or a sink still may have its post."""
    if not (parts := KEY.fullmatch(key)) or (number := int(parts[1] or 0)) >= len(store.partitions):
        raise UsageError(f"{key!r:.80} is not a result's key. `moodwire export` shows them, such as 1790000000000-0.3.")
    partition, entry = store.partitions[number], parts[2]
    [label] = labels.labels_of(store, [key])
    if post := _result(Log(partition, "results"), key, entry) or (label and label.identity):
        return [replace(_exactly(post), key=key), _returning(post, now)]
    if earlier := [one for one in blocklist.refresh(store.first).entries.values() if one.key == key]:
        return earlier
    for_sinks = Deletion(reason="forgotten", key=key, entry=entry)
    if parts[3] and (post := _input_post(partition, entry, int(parts[3]))):
        return [for_sinks, replace(_exactly(post), key=key), _returning(post, now)]
    return [for_sinks]


def _result(results: Log, key: str, entry: str) -> Identity | None:
    for page in results.forward((parse_id(entry)[0], 0), results.last_id()):  # a result is made after its input
        for batch in decode_results(page, results.partition.number):
            if key in (keys := batch.posts.columns["key"]):
                return identities(batch.posts.take([keys.index(key)]))[0]
    return None


def _input_post(partition: Partition, entry: str, place: int) -> Identity | None:
    """The post of an input entry whose result had this place, unless that cannot be told.

    A post that got no result took no place. That is so for a poison post, and may be for one that has been erased.
    """
    at = parse_id(entry)
    decoded = entries.decode(Log(partition, "tweets").page(at, at), partition.store.settings.text_field)
    posts = [post for part in decoded.parts for post in identities(part.posts)]
    if place >= len(posts):
        return None
    erased = filter(None, map(blocklist.current(partition).covering, posts[: place + 1]))
    are_in_place = all(any(deletion.key for deletion in covering) for covering in erased)
    if are_in_place and (len(posts) == 1 or not _may_have_poison(partition, entry, len(decoded.letters))):
        return posts[place]
    log.warning(
        "The result is gone, and its key does not tell which post of the input entry %s it was. If that post is still "
        "there, erase it with --id or --author.",
        entry,
        extra={"event": "ambiguous_key"},
    )
    return None


def _may_have_poison(partition: Partition, entry: str, unreadable: int) -> bool:
    """Whether an entry has more dead letters than its `unreadable` posts explain, or may have had one that is gone."""
    dead, arrived = Log(partition, "dead"), (parse_id(entry)[0], 0)
    written, latest = partition.call("HMGET", partition.keys.state, "dead_posts", "dead_last")
    if latest and parse_id(latest) >= arrived and int(written) > len(dead):
        return True
    letters = (as_dict(fields) for page in dead.forward(arrived) for _, fields in page)
    return sum(letter.get("entry") == entry.encode() for letter in letters) > unreadable


def _exactly(post: Identity) -> Deletion:
    """Covers this copy of a post, and no other."""
    author = plain_author(post.author) if post.author else None
    return Deletion(reason="forgotten", id=post.id, author=author, entry=post.entry, digest=text_digest(post.text))


def _returning(post: Identity, now: str) -> Deletion:
    """Refuses a post if it comes again with the same id, author and text."""
    return replace(_exactly(post), entry=None, after=now, row_numbers=True)


def _why_ambiguous(post_id: str, posts: list[list[Identity]], keys: dict[Identity, str]) -> str:
    lines = []
    for copies in posts[:POSTS_LISTED]:
        named = " ".join(dict.fromkeys(keys[one] for one in copies if one in keys)) or "(no result yet)"
        lines.append(f"  {named}  by {copies[0].author or 'no author'!r:.60}  {copies[0].text[:50]!r}")
    more = [f"  and {len(posts) - POSTS_LISTED:,} more"] if len(posts) > POSTS_LISTED else []
    start = f"The id {post_id!r:.80} names {len(posts):,} different posts, so nothing was erased. Pick one with --key:"
    return "\n".join([start, *lines, *more])


def _report(store: Store, found: list[Copy], dry_run: bool) -> Forgotten:
    def count(place: str) -> int:
        return len(distinct_posts([copy for copy in found if copy.place == place]))

    windows = store.settings.windows
    ends = [parse_id(copy.name)[0] + 1000 * windows[copy.place] for copy in found if copy.place in windows]
    return Forgotten(
        dry_run=dry_run,
        posts=len(distinct_posts(found)),
        input=count("tweets"),
        results=count("results"),
        dead=count("dead"),
        quotes=count("quotes"),
        unsent=count("unsent"),
        hidden=len(distinct_posts([copy for copy in found if copy.is_shared])),
        trimmed_by=show_time(max(ends)) if ends else None,
    )
