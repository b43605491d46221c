"""ActivityStreams activities, as the `outbox.json` of a Mastodon export holds them."""

import msgspec

from moodwire.wire.payloads.common import Found, Platform, post_values
from moodwire.wire.payloads.mastodon import as_text

EVERYONE = frozenset(["https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public"])
PRIVATE = "direct or followers-only"


class Addressed(msgspec.Struct, gc=False, rename="camel"):
    to: list[str] | str | None = None
    cc: list[str] | str | None = None

    @property
    def is_public(self) -> bool:
        """Whether it is addressed to everyone or, as an unlisted post is, copied to everyone."""
        return any(EVERYONE.intersection([who] if isinstance(who, str) else who or ()) for who in (self.to, self.cc))


class Note(Addressed, gc=False):
    id: str | None = None
    content: str | None = None
    summary: str | None = None
    """The content warning."""
    content_map: dict[str, str | None] | None = None
    published: str | None = None
    url: str | None = None


class Activity(Addressed, gc=False):
    id: str | None = None
    type: str | None = None
    actor: str | None = None
    object: Note | str | None = None


def read(activity: Activity) -> Found | None:
    note = activity.object
    if activity.type not in ("Create", "Announce") or activity.actor is None or note is None:
        return None
    if isinstance(note, str) or note.content is None:
        return "boost without its text" if activity.type == "Announce" else "notice"
    if not note.is_public and (note.to or note.cc or not activity.is_public):
        return PRIVATE
    text = " ".join(filter(None, [note.summary, as_text(note.content)]))
    author, langs = activity.actor.rstrip("/").rpartition("/")[2], ",".join(note.content_map or ()) or None
    repost_of, address = (note.id or "", activity.id) if activity.type == "Announce" else (None, note.id)
    return [post_values(note.id, text, note.published, author, langs, note.url, repost_of, address=address)]


PLATFORM = Platform(frozenset(["actor"]), msgspec.json.Decoder(Activity), read)
