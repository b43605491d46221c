"""The packed wire form: a batch of posts or results as msgpack columns. docs/formats.md specifies it."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Raw

from moodwire.admission.limits import size_fault
from moodwire.errors import PayloadError
from moodwire.posts import Posts, Value, passing_names
from moodwire.results import MILLION, REASONS, Predictions, Results

FIELD = b"packed"
VERSION = 1
MAX_ENTRY_BYTES = 8 << 20
MAX_ENTRY_POSTS = 10_000
MAX_NAME_BYTES = 32 << 20
"""The most for the column names' length times the posts, which is what the names take as plain results."""

ENTRY_OVERHEAD = 24
"""Bytes that Redis spends on an entry beyond its fields."""

BROKEN = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class Encoded(NamedTuple):
    """Entries of either form, as a script takes them."""

    data: bytes
    widths: list[int] | Literal[False]
    """For plain entries, how many names and values each has."""
    size: int
    """About how many bytes they will fill in Redis."""

    @classmethod
    def packed(cls, data: bytes) -> "Encoded":
        return cls(data, False, len(FIELD) + len(data) + ENTRY_OVERHEAD)


class _Input(msgspec.Struct):
    v: int
    columns: Raw = Raw()


class _Output(msgspec.Struct, omit_defaults=True):
    v: int
    model: str
    entry: str
    labels: tuple[str, ...]
    codes: bytes
    probabilities: bytes
    columns: dict[str, Any]
    toward: list[dict[str, str] | None] | None = None


_encode = msgspec.msgpack.Encoder().encode
_input = msgspec.msgpack.Decoder(_Input).decode
_output = msgspec.msgpack.Decoder(_Output).decode
_named = msgspec.msgpack.Decoder(dict[str, Raw]).decode
_cells = msgspec.msgpack.Decoder(list[Raw]).decode
_values = msgspec.msgpack.Decoder(list[Value]).decode

FIXMAP, FIXARRAY, FIXSTR, ARRAY16, ARRAY32, MAP16, MAP32 = 0x80, 0x90, 0xA0, 0xDC, 0xDD, 0xDE, 0xDF


def container_header(data: Raw | bytes) -> tuple[int, int]:
    """How many items a msgpack array or map claims, and where they start. Nothing is allocated for them."""
    view = memoryview(data)
    if view and FIXMAP <= view[0] < FIXSTR:
        return view[0] % (FIXARRAY - FIXMAP), 1
    if view and view[0] in (ARRAY16, MAP16, ARRAY32, MAP32):
        start = 3 if view[0] in (ARRAY16, MAP16) else 5
        return int.from_bytes(view[1:start]), start
    raise PayloadError("broken packed entry: columns must be a map of arrays")


def pack_posts(posts: Posts) -> bytes:
    return _encode({"v": VERSION, "columns": posts.marked()})


def split_columns(blob: bytes) -> dict[str, Raw]:
    """A packed input's columns, still encoded, once their shape is known to be sound."""
    if len(blob) > MAX_ENTRY_BYTES:
        raise PayloadError(f"too large: a packed entry may have {MAX_ENTRY_BYTES:,} bytes, this has {len(blob):,}")
    try:
        envelope = _input(blob)
        if envelope.v != VERSION:
            raise PayloadError(f"packed format version {envelope.v} is unknown: upgrade the workers, then retry it")
        if fault := size_fault(container_header(envelope.columns)[0]):
            raise PayloadError(fault)
        columns = _named(envelope.columns)
    except BROKEN as error:
        raise PayloadError(f"broken msgpack: {str(error)[:200]}") from error
    if "text" not in columns:
        raise PayloadError("no text: the packed entry has no text column")
    lengths = {container_header(column)[0] for column in columns.values()}
    if len(lengths) > 1:
        raise PayloadError("broken packed entry: its columns differ in length")
    if not 0 < (length := lengths.pop()) <= MAX_ENTRY_POSTS:
        raise PayloadError(f"a packed entry holds 1 to {MAX_ENTRY_POSTS:,} posts, this has {length:,}")
    if length * sum(map(len, columns)) > MAX_NAME_BYTES:
        raise PayloadError("too large: the column names are too long for so many posts")
    return columns


def count_posts(fields: Sequence[bytes]) -> int:
    """How many posts an input entry with these names and values holds, without decoding them."""
    try:
        return container_header(split_columns(fields[fields.index(FIELD) + 1])["text"])[0]
    except (ValueError, IndexError, PayloadError):
        return 1


def decode_columns(columns: Mapping[str, Raw]) -> Posts | None:
    """The posts, or None if some cell is unreadable, so that they must be decoded one by one."""
    try:
        return Posts({name: _values(column) for name, column in columns.items()})
    except BROKEN:
        return None


def split_cells(columns: Mapping[str, Raw]) -> dict[str, list[Raw]]:
    try:
        return {name: _cells(column) for name, column in columns.items()}
    except BROKEN as error:
        raise PayloadError("broken packed entry: columns must be a map of arrays") from error


def pack_results(entry: str, columns: Mapping[str, Any], found: Predictions) -> bytes:
    """`columns` may still be encoded as they came, which spares encoding the texts again."""
    millionths = np.rint(found.probabilities * MILLION).astype("<u4").tobytes()
    codes = found.codes.astype("<i2", copy=False).tobytes()
    return _encode(_Output(VERSION, found.model, entry, found.classes, codes, millionths, dict(columns), found.toward))


def unpack_results(blob: bytes) -> Results:
    try:
        output = _output(blob)
        if output.v != VERSION:
            raise ValueError(f"format version {output.v} is unknown")
        codes = np.frombuffer(output.codes, "<i2")
        probabilities = np.frombuffer(output.probabilities, "<u4").reshape(len(codes), len(output.labels)) / MILLION
        if {len(codes)} != {
            len(output.columns["text"]),
            len(output.toward or codes),
            *map(len, output.columns.values()),
        }:
            raise ValueError("its columns differ in length")
        if not min(REASONS) <= codes.min() <= codes.max() < len(output.labels):
            raise ValueError("a code names no label")
    except (*BROKEN, ValueError, KeyError, TypeError) as error:
        raise PayloadError(f"broken packed result: {error}") from error
    # A result from an earlier version may have passed on a field whose name results have since come to use.
    columns = dict(zip(passing_names(output.columns), output.columns.values(), strict=True))
    posts = Posts.from_marked(columns | {"entry": [output.entry] * len(codes)})
    return Results(posts, Predictions(output.model, output.labels, codes, probabilities, output.toward))
