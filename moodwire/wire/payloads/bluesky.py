"""Messages of Bluesky's Jetstream, in its v1 and v2 forms."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec import Raw

from moodwire.errors import PayloadError
from moodwire.wire.payloads.common import Found, Platform, Values, parse, post_values

POSTS = "app.bsky.feed.post"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Record(msgspec.Struct, gc=False, rename="camel"):
    text: str | None = None
    langs: list[str] | None = None
    created_at: str | None = None
    """Whatever the author's app claims."""


class Commit(msgspec.Struct, gc=False):
    operation: str | None = None
    collection: str | None = None
    rkey: str | None = None
    rev: str | None = None
    record: Raw = Raw()
    """Decoded only for a post, because other collections' records have other shapes."""


class Account(msgspec.Struct, gc=False):
    active: bool | None = None
    status: str | None = None
    time: str | None = None


class Sync(msgspec.Struct, gc=False):
    rev: str = ""


class Payload(Commit, gc=False):
    """In v2, one object holds any kind of message: a commit, an account's status, a resync or a named notice."""

    did: str | None = None
    seq: int | None = None
    time: str | None = None
    account: Account | None = None
    sync: Sync | None = None
    name: str | None = None


class Message(msgspec.Struct, gc=False):
    did: str | None = None
    time_us: int | None = None
    commit: Commit | None = None
    account: Account | None = None
    # v2 has only these.
    type: str | None = msgspec.field(default=None, name="$type")
    payload: Payload | None = None


_RECORD = msgspec.json.Decoder(Record)
_MESSAGE = msgspec.json.Decoder(Message)


def read(message: Message) -> Found | None:
    if not ((message.did and message.time_us is not None) or message.type in ("message", "error")):
        return None
    commit = message.commit or message.payload
    if commit is None or commit.collection != POSTS:
        return "notice"
    if commit.operation != "create":
        return "delete" if commit.operation == "delete" else "edit"
    return [values((message.payload or message).did, commit)]


def post_id(did: str | None, commit: Commit) -> str:
    if not did or not commit.rkey:
        raise PayloadError("no did or rkey")
    return f"at://{did}/{POSTS}/{commit.rkey}"


def values(did: str | None, commit: Commit) -> Values:
    record = parse(bytes(commit.record) or b"{}", _RECORD)
    if record.text is None:
        raise PayloadError("no text")
    url, langs = f"https://bsky.app/profile/{did}/post/{commit.rkey}", ",".join(record.langs or ()) or None
    return post_values(post_id(did, commit), record.text, record.created_at, did, langs, url)


def seen_us(message: Message) -> int | None:
    """When Jetstream saw the event, in microseconds."""
    if message.payload and message.payload.time:
        with suppress(ValueError, TypeError):
            return (datetime.fromisoformat(message.payload.time) - EPOCH) // timedelta(microseconds=1)
    return message.time_us


def seen_at(raw: bytes) -> int | None:
    """The same in seconds, for JSON that may not be Jetstream's."""
    with suppress(PayloadError):
        return (seen_us(parse(raw, _MESSAGE)) or 0) // 1_000_000 or None
    return None


PLATFORM = Platform(frozenset(["time_us", "$type"]), _MESSAGE, read)
