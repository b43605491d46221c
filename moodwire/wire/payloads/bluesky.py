"""Events of Bluesky's Jetstream, in its v1 and v2 forms."""

import msgspec
from msgspec import Raw

from moodwire.errors import PayloadError
from moodwire.times import iso_time
from moodwire.wire.payloads.common import Found, Platform
from moodwire.wire.payloads.parsing import parse

POSTS = "app.bsky.feed.post"


class Record(msgspec.Struct, gc=False, rename="camel"):
    text: str | None = None
    langs: list[str] | None = None
    created_at: str | None = None


class Commit(msgspec.Struct, gc=False):
    operation: str | None = None
    collection: str | None = None
    rkey: str | None = None
    record: Raw = Raw()
    """Other collections' records have other shapes."""
    # v2 has the event's own fields here too.
    did: str | None = None
    seq: int | None = None
    time: str | None = None


class Event(msgspec.Struct, gc=False):
    did: str | None = None
    time_us: int | None = None
    commit: Commit | None = None
    type: str | None = msgspec.field(default=None, name="$type")
    payload: Commit | None = None


_RECORD = msgspec.json.Decoder(Record)


def read(event: Event) -> Found | None:
    if not ((event.did and event.time_us is not None) or event.type in ("message", "error")):
        return None
    commit = event.commit or event.payload
    if commit is None or commit.collection != POSTS:
        return "notice"
    if commit.operation != "create":
        return "delete" if commit.operation == "delete" else "edit"
    record, did = parse(bytes(commit.record) or b"{}", _RECORD), event.did or commit.did
    if record.text is None or not did or not commit.rkey:
        raise PayloadError("no text" if record.text is None else "no did or rkey")
    url, langs = f"https://bsky.app/profile/{did}/post/{commit.rkey}", ",".join(record.langs or ()) or None
    return [(f"at://{did}/{POSTS}/{commit.rkey}", record.text, iso_time(record.created_at), did, langs, url, None)]


PLATFORM = Platform(frozenset(["time_us", "$type"]), msgspec.json.Decoder(Event), read)
