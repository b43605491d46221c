"""Mastodon's statuses, and the server-sent events that carry them."""

import html
import re

import msgspec

from moodwire.times import iso_time
from moodwire.wire.payloads.common import Found, Platform

_BREAK = re.compile(r"(?:\s?</?(?:p|br|li|blockquote|h\d)\b[^<>]*>)+\s?", re.IGNORECASE)
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")


class Account(msgspec.Struct, gc=False):
    acct: str | None = None


class Status(msgspec.Struct, gc=False):
    id: str | int | None = None
    content: str | None = None
    created_at: str | None = None
    language: str | None = None
    url: str | None = None
    account: Account | None = None
    reblog: "Status | None" = None


def read(status: Status) -> Found | None:
    original = status.reblog or status
    if status.account is None or status.account.acct is None or original.content is None:
        return None
    number, repost = None if status.id is None else str(status.id), "true" if status.reblog else None
    when, author = iso_time(status.created_at), status.account.acct
    return [(number, as_text(original.content), when, author, original.language, original.url, repost)]


def as_text(content: str) -> str:
    """Entities go last, so that an escaped `<` is never taken for a tag."""
    bare = _TAG.sub("", _BREAK.sub(" ", content))
    return html.unescape(re.sub(r"&#\d{8,};?", "\ufffd", bare)).strip()  # Python refuses to read a huge number


class Events:
    """Picks the new statuses out of a stream's lines."""

    def __init__(self) -> None:
        self._name = b"update"

    def status_in(self, line: bytes) -> bytes | str | None:
        """A status's JSON, the kind of some other event, or None for a line that only frames them."""
        field, _, value = line.partition(b":")
        if field == b"event":
            self._name = value.strip()
        elif field == b"data":
            return (
                value
                if self._name == b"update"
                else {b"delete": "delete", b"status.update": "edit"}.get(self._name, "notice")
            )
        return None


PLATFORM = Platform(frozenset(["account"]), msgspec.json.Decoder(Status), read)
