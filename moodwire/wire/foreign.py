"""Entries as other programs' Redis outputs write them: the whole message in one field, under a name of theirs."""

import re
import struct
from collections.abc import Sequence

import msgspec

from moodwire.errors import PayloadError

FASTSTREAM_FIELD = b"__data__"
FASTSTREAM_MARK = b"\x89BIN\r\n\x1a\n"
FASTSTREAM_HEADER = struct.Struct(">8sHII")
"""The mark, the version, where the message's headers start, and where its body starts."""

looks_like_json = re.compile(rb'\s*(\{\s*["}]|\[\s*(\{|"[^"]*"\s*[,\]]))').match
"""An object or array, even a broken one, is never labelled as if it were a text."""


class _OldEnvelope(msgspec.Struct):
    """What FastStream wrote before its binary format."""

    data: str


def with_message_named(fields: dict[bytes, bytes], text_field: bytes) -> dict[bytes, bytes]:
    """The entry's fields, with a foreign message moved to `text` or to `json`, whichever it is."""
    if b"text" in fields or b"json" in fields:
        return fields
    others = dict(fields)
    if FASTSTREAM_FIELD in fields:
        message = _faststream_body(others.pop(FASTSTREAM_FIELD))
    elif text_field and text_field in fields:
        message = others.pop(text_field)
    else:
        return fields
    return others | {b"json" if looks_like_json(message) else b"text": message}


def with_texts_named(columns: dict[bytes, Sequence[bytes]], text_field: bytes) -> dict[bytes, Sequence[bytes]]:
    """The same for the columns of many entries, where every message is a text."""
    if text_field in (b"", FASTSTREAM_FIELD) or text_field not in columns or columns.keys() & {b"text", b"json"}:
        return columns
    if any(map(looks_like_json, columns[text_field])):
        return columns
    return {b"text" if name == text_field else name: column for name, column in columns.items()}


def _faststream_body(message: bytes) -> bytes:
    try:
        if not message.startswith(FASTSTREAM_MARK):
            return msgspec.json.decode(message, type=_OldEnvelope).data.encode()
        _, version, _, body_start = FASTSTREAM_HEADER.unpack_from(message)
    except (struct.error, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise PayloadError("a FastStream message that is cut off, or has a message_format of its own") from error
    if version != 1 or not FASTSTREAM_HEADER.size <= body_start <= len(message):
        raise PayloadError(f"a FastStream message that is cut off, or not of format version 1 (it says {version})")
    return message[body_start:]
