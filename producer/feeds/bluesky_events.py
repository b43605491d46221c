"""Which of Jetstream's messages are new posts, edits, deletes and removed accounts."""

import re
from datetime import datetime

from msgspec import structs

from moodwire.producer.feeds.feed import Recent
from moodwire.wire.events import Event, post_event
from moodwire.wire.payloads import bluesky

STILL_PUBLIC = ("desynchronized", "throttled")
"""An account with one of these statuses is inactive for a technical reason, and its posts stay."""
HISTORY_SECONDS = 86_400
TID_DIGITS = "234567abcdefghijklmnopqrstuvwxyz"
TID_CLOCK_BITS = 10
REMEMBERED = 10_000

_TID = re.compile(f"[{TID_DIGITS}]{{13}}")
_AS_BASE_32 = str.maketrans(TID_DIGITS, "0123456789abcdefghijklmnopqrstuv")


class Commits:
    """A revision (`rev`) names a state of an account's repository, and later ones sort higher."""

    def __init__(self) -> None:
        self.resynced = Recent[str](REMEMBERED)
        """By account, the revision of its last resync."""
        self._deleted = Recent[str](REMEMBERED)
        """By post, the revision that deleted it."""

    def events(self, message: bluesky.Message, seen_at: float) -> list[Event] | str:
        about = message.payload or message
        commit = message.commit or message.payload
        if not about.did:
            return "notice"
        if about.account and about.account.active is False and about.account.status not in STILL_PUBLIC:
            return [Event("account", about.did, about.account.time or str(seen_at))]
        if message.payload and message.payload.sync:  # it removes all the account's posts, and sends those that remain
            self.resynced[about.did] = message.payload.sync.rev
            return [Event("account", about.did, message.payload.sync.rev)]
        if commit is None or commit.collection != bluesky.POSTS:
            return "notice"
        return self._post_events(about.did, commit, seen_at, is_v2=message.payload is not None)

    def _post_events(self, did: str, commit: bluesky.Commit, seen_at: float, is_v2: bool) -> list[Event] | str:
        post_id, version = bluesky.post_id(did, commit), commit.rev or str(seen_at)
        if commit.operation == "delete":
            self._deleted[post_id] = version
            return [Event("delete", post_id, version)]
        values, keyed_at = bluesky.values(did, commit), _keyed_at(commit)
        if commit.operation == "create" and commit.rev and commit.rev <= self.resynced.get(did, ""):
            return [structs.replace(post_event(values, min(keyed_at or seen_at, seen_at), version), kind="restore")]
        # Apps without an edit button delete a post, and create it again under the same id.
        is_edit = commit.operation == "update" or version > self._deleted.get(post_id, version)
        event = post_event(values, seen_at, version, (post_id,) if is_edit else ())
        return "old post" if is_v2 and not is_edit and _is_history(event, keyed_at, seen_at) else [event]


def _keyed_at(commit: bluesky.Commit) -> float | None:
    """The time in a record's key, if it is of the usual kind."""
    if not commit.rkey or not _TID.fullmatch(commit.rkey):
        return None
    return (int(commit.rkey.translate(_AS_BASE_32), 32) >> TID_CLOCK_BITS) / 1e6


def _is_history(event: Event, keyed_at: float | None, seen_at: float) -> bool:
    """Whether a post's key and date are both old. It is then from a resync that began before the feed did."""
    if not keyed_at or not (claimed := event.post and event.post.get("created_at")):
        return False
    return max(keyed_at, datetime.fromisoformat(str(claimed)).timestamp()) < seen_at - HISTORY_SECONDS
