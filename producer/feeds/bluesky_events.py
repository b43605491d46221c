"""Which of Jetstream's messages are new posts, edits, deletes and removed accounts."""

import re
from datetime import datetime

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
        self._resynced = Recent[str](REMEMBERED)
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
        if message.payload and message.payload.sync:
            self._resynced[about.did] = message.payload.sync.rev
        if commit is None or commit.collection != bluesky.POSTS:
            return "notice"
        return self._post_events(about.did, commit, seen_at, is_v2=message.payload is not None)

    def _post_events(self, did: str, commit: bluesky.Commit, seen_at: float, is_v2: bool) -> list[Event] | str:
        post_id, version = bluesky.post_id(did, commit), commit.rev or str(seen_at)
        if commit.operation == "delete":
            self._deleted[post_id] = version
            return [Event("delete", post_id, version)]
        # Apps without an edit button delete a post, and create it again under the same id.
        is_edit = commit.operation == "update" or version > self._deleted.get(post_id, version)
        event = post_event(bluesky.values(did, commit), seen_at, version, (post_id,) if is_edit else ())
        return "old post" if is_v2 and not is_edit and self._is_history(did, commit, event, seen_at) else [event]

    def _is_history(self, did: str, commit: bluesky.Commit, event: Event, seen_at: float) -> bool:
        """After a resync, v2 sends all of an account's posts as creates.

        The notice of the resync may lie before the cursor, so a post is also old if both its key and its date are.
        """
        if commit.rev and commit.rev <= self._resynced.get(did, ""):
            return True
        claimed = event.post and event.post.get("created_at")
        if not claimed or not _TID.fullmatch(commit.rkey or ""):
            return False
        keyed_us = int(str(commit.rkey).translate(_AS_BASE_32), 32) >> TID_CLOCK_BITS
        return max(keyed_us / 1e6, datetime.fromisoformat(str(claimed)).timestamp()) < seen_at - HISTORY_SECONDS
