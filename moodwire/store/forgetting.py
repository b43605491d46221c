"""Erasing posts on request, by id or author, and keeping them from coming back."""

from collections.abc import Collection

from msgspec import Struct

from moodwire.errors import MoodwireError, UsageError
from moodwire.posts import plain_author
from moodwire.store import erased
from moodwire.store.deletions import announce
from moodwire.store.erasure import Eraser, Found, next_entry
from moodwire.store.pipeline import Store
from moodwire.times import parse_id, show_time
from moodwire.wire.deletions import Deletion, Identity, text_digest

LONGEST_ROW_NUMBER = 11


class Forgotten(Struct):
    dry_run: bool
    posts: int
    """Each post once, however many places held it."""
    input: int
    results: int
    dead: int
    quotes: int
    """Labelled in the dashboard, or kept as an alert's example."""
    hidden: int
    """Posts whose bytes stay, hidden, in an entry that they share with others."""
    trimmed_by: str | None
    """When retention will have dropped the last entry that held any of them."""


def forget(
    store: Store, ids: Collection[str] = (), authors: Collection[str] = (), dry_run: bool = False
) -> tuple[Forgotten, list[Identity]]:
    """Returns the report, and the posts that were found."""
    if not (ids or authors) or not all(map(plain_author, (*ids, *authors))):
        raise UsageError("Say which posts to erase, with --id ID or --author NAME.")
    if not store.exists:
        raise MoodwireError(f"There is no pipeline {store.name} on that server. Check --pipeline and --redis.")
    eraser, now = Eraser(store), max(map(next_entry, store.partitions), key=parse_id)
    deletions = _deletions(ids, authors, now)
    found = eraser.find(deletions)
    if reposted := _reposted(eraser, found.distinct, ids):
        deletions += _deletions(reposted, (), now)
        found = eraser.find(deletions)
    if not dry_run:
        store.set_up()
        for partition in store.partitions:
            erased.put_in_force(partition, _lasting(deletions, found))
        found = eraser.erase(deletions)
        announce(store, [*deletions, *found.for_reposts()])
    return _report(store, found, dry_run), found.distinct


def _reposted(eraser: Eraser, posts: list[Identity], named: Collection[str]) -> set[str]:
    """The ids that a repost names, of the posts that were found by their author.

    Their other ids get no deletion, because another author's post in another file may have the same one.
    """
    ids = {post.id for post in posts if post.id and not _is_row_number(post.id)}.difference(named)
    if not ids:
        return set()
    related = eraser.find([Deletion(reason="forgotten", id=one) for one in ids])
    return ids.intersection(post.repost_of for post in related.distinct)


def _is_row_number(post_id: str) -> bool:
    """Whether the id could be a row number, which posts from other files would have too."""
    return post_id.isdecimal() and len(post_id) <= LONGEST_ROW_NUMBER


def _deletions(ids: Collection[str], authors: Collection[str], now: str) -> list[Deletion]:
    """A row number stands only for the posts that have it now."""
    by_id = [Deletion(reason="forgotten", id=one, before=now if _is_row_number(one) else None) for one in set(ids)]
    return [*by_id, *(Deletion(reason="forgotten", author=one) for one in set(map(plain_author, authors)))]


def _lasting(deletions: list[Deletion], found: Found) -> set[Deletion]:
    """The deletions that refuse the posts if they return. A post with a row number is known by that and its text."""
    numbers = {deletion.id for deletion in deletions if not deletion.lasts}
    numbered = (post for post in found.distinct if post.id in numbers)
    by_text = {Deletion(reason="forgotten", id=post.id, digest=text_digest(post.text)) for post in numbered}
    return by_text | {deletion for deletion in deletions if deletion.lasts}


def _report(store: Store, found: Found, dry_run: bool) -> Forgotten:
    windows = {"tweets": store.settings.window, "results": store.settings.results_window}
    ends = [found.newest_ms[stream] + 1000 * window for stream, window in windows.items() if stream in found.newest_ms]
    hidden = {(post.id, post.entry) for match in found.shared for post in match.posts}
    return Forgotten(
        dry_run=dry_run,
        posts=len(found.distinct),
        input=len(found.posts["tweets"]),
        results=len(found.posts["results"]),
        dead=len(found.posts["dead"]),
        quotes=len(found.posts["quotes"]),
        hidden=len(hidden),
        trimmed_by=show_time(max(ends)) if ends else None,
    )
