"""Erasing posts on request, by id or author, and keeping them from coming back."""

from collections.abc import Collection

from msgspec import Struct

from moodwire.errors import MoodwireError, UsageError
from moodwire.store import erased
from moodwire.store.deletions import announce
from moodwire.store.erasure import Eraser, Found, next_entry
from moodwire.store.pipeline import Store
from moodwire.times import parse_id, show_time
from moodwire.wire.deletions import Deletion, Identity, plain_author, text_digest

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
    eraser, deletions = Eraser(store), _deletions(store, ids, authors)
    if dry_run:
        found = eraser.find(deletions)
    else:
        store.set_up()
        lasting = _lasting(eraser, deletions)
        for partition in store.partitions:
            erased.put_in_force(partition, lasting)
        found = eraser.erase(deletions)
        announce(store, deletions)
    return _report(store, found, dry_run), found.distinct


def _deletions(store: Store, ids: Collection[str], authors: Collection[str]) -> list[Deletion]:
    """A short number may be a row number, which other files have too. It stands only for the posts that have it now."""
    now = max(map(next_entry, store.partitions), key=parse_id)
    by_id = [
        Deletion(reason="forgotten", id=one, before=now if one.isdecimal() and len(one) <= LONGEST_ROW_NUMBER else None)
        for one in dict.fromkeys(ids)
    ]
    return [*by_id, *(Deletion(reason="forgotten", author=one) for one in dict.fromkeys(map(plain_author, authors)))]


def _lasting(eraser: Eraser, deletions: list[Deletion]) -> set[Deletion]:
    """What turns the posts away if they return. One with a row number is known by that and its text."""
    numbered = [deletion for deletion in deletions if not deletion.lasts]
    posts = eraser.find(numbered).distinct if numbered else []
    by_text = {Deletion(reason="forgotten", id=post.id, digest=text_digest(post.text)) for post in posts}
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
