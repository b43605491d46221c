"""Mastodon's statuses, and the server-sent events that carry them."""

import re

import msgspec

from moodwire.admission.escapes import from_html
from moodwire.wire.payloads.common import Found, Platform, post_values

_QUOTE_LINK = re.compile(r'<(p|span) class="[^"<>]*\bquote-inline\b[^"<>]*">.{0,2000}?</a>\s*</\1>', re.DOTALL)
"""The "RE: URL" that a server adds to a quote post, for apps that cannot show quotes."""


class Account(msgspec.Struct, gc=False):
    acct: str | None = None


class Status(msgspec.Struct, gc=False):
    id: str | int | None = None
    uri: str | None = None
    content: str | None = None
    spoiler_text: str | None = None
    """A content warning, which is shown before the content."""
    created_at: str | None = None
    edited_at: str | None = None
    language: str | None = None
    url: str | None = None
    account: Account | None = None
    reblog: "Status | None" = None


def read(status: Status) -> Found | None:
    original = status.reblog or status
    if status.account is None or status.account.acct is None or original.content is None:
        return None
    text = f"{original.spoiler_text or ''} {as_text(original.content)}".strip()
    repost_of = reposted_author = None
    if status.reblog:
        repost_of, reposted_author = _id(original) or "", original.account.acct if original.account else None
    own = _id(status), text, status.created_at, status.account.acct, original.language, original.url
    return [post_values(*own, repost_of, reposted_author, status.uri)]


def _id(status: Status) -> str | None:
    return None if status.id is None else str(status.id)


def as_text(content: str) -> str:
    return from_html(_QUOTE_LINK.sub(" ", content))


class Events:
    """Follows the lines of a stream of server-sent events."""

    def __init__(self) -> None:
        self.name = "update"
        """Of the current event."""

    def data_in(self, line: bytes) -> bytes | None:
        """The event's data, or None for a line that only frames it."""
        field, _, value = line.partition(b":")
        if field == b"event":
            self.name = value.strip().decode(errors="replace")
        return value if field == b"data" else None

    def status_in(self, line: bytes) -> bytes | str | None:
        """A new status's JSON, the kind of some other event, or None."""
        data = self.data_in(line)
        if data is None or self.name == "update":
            return data
        return {"delete": "delete", "status.update": "edit"}.get(self.name, "notice")


PLATFORM = Platform(frozenset(["account"]), msgspec.json.Decoder(Status), read)
