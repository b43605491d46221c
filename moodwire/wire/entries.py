"""Input entries of either wire form to posts. Whatever cannot be read becomes a dead letter, and costs nothing else."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import msgspec

from moodwire.errors import PayloadError
from moodwire.posts import MAX_FIELDS, MAX_POST_BYTES, MAX_TEXT_BYTES, TEXT_FIELDS, Post, Posts, Value, passing_names
from moodwire.wire import packed, payloads, plain
from moodwire.wire.letters import Letter, flat_fields
from moodwire.wire.plain import Entry

_value = msgspec.msgpack.Decoder(Value).decode


@dataclass(slots=True)
class Parcel:
    """Posts that are classified and written together: one packed entry's, or those of similar plain entries."""

    posts: Posts
    """With `id` and `entry` filled in, and their other fields under the names they will have in a result."""
    packed: bool = False
    encoded: Mapping[str, msgspec.Raw] = field(default_factory=dict)
    """Those columns that still are as they were packed."""


@dataclass(slots=True)
class Decoded:
    parcels: list[Parcel] = field(default_factory=list)
    letters: list[Letter] = field(default_factory=list)
    skipped: int = 0
    """Entries whose payload is a notice, not a post."""
    deleted: list[str] = field(default_factory=list)
    """Pending entries that someone removed from the stream."""
    size: int = 0
    inputs: int = 0
    """Posts as a producer counts them: one for a plain entry, whatever its payload holds."""

    @property
    def posts(self) -> int:
        return sum(len(parcel.posts) for parcel in self.parcels)


def decode(entries: Sequence[Entry]) -> Decoded:
    decoded = Decoded()
    whole = [entry for entry in entries if entry[1]]
    if len(whole) < len(entries):
        decoded.deleted = [entry[0].decode() for entry in entries if not entry[1]]
    if not whole:
        return decoded
    ids, flats = zip(*whole, strict=True)
    decoded.inputs = len(ids)
    decoded.size = sum(map(len, chain.from_iterable(flats))) + packed.ENTRY_OVERHEAD * len(ids)
    if not _add_alike(decoded, ids, flats):
        shapes = defaultdict(list)
        for entry in whole:
            shapes[tuple(entry[1][::2])].append(entry)
        odd: list[Entry] = []
        for alike in shapes.values():
            if len(shapes) == 1 or not _add_alike(decoded, *zip(*alike, strict=True)):
                odd += alike
        _add_singly(decoded, odd)
    return decoded


def _parcel(posts: Posts, entries: list[str], is_packed: bool = False) -> Parcel:
    columns = dict(zip(passing_names(posts.columns), posts.columns.values(), strict=True))
    ids = columns.get("id")
    if ids is None and not is_packed:
        columns["id"] = entries
    elif ids is None or None in ids:
        made = [f"{entry}.{row}" for row, entry in enumerate(entries)] if is_packed else entries
        columns["id"] = [new if given is None else given for given, new in zip(posts.column("id"), made, strict=True)]
    return Parcel(Posts(columns | {"entry": entries}), is_packed)


def _add_alike(decoded: Decoded, ids: Sequence[bytes], flats: Sequence[Sequence[bytes]]) -> bool:
    """The fast path: plain entries with the same fields, a text among them, and nothing wrong."""
    if len(flats[0]) > 2 * MAX_FIELDS or not (same := plain.transpose(flats)) or b"text" not in same[0]:
        return False
    names, values = same
    if decoded.size > MAX_TEXT_BYTES and sum(max(map(len, part)) for part in (*values, *zip(names))) > MAX_TEXT_BYTES:
        return False
    try:
        columns = {name.decode(): list(map(bytes.decode, column)) for name, column in zip(names, values, strict=True)}
    except UnicodeDecodeError:
        return False
    decoded.parcels.append(_parcel(Posts(columns), list(map(bytes.decode, ids))))
    return True


def _add_singly(decoded: Decoded, entries: Sequence[Entry]) -> None:
    rows: list[Post] = []
    origins: list[str] = []
    names: set[str] = set()

    def close_parcel() -> None:
        if rows:
            decoded.parcels.append(_parcel(Posts.from_rows(rows), origins.copy()))
        for gathered in (rows, origins, names):
            gathered.clear()

    for raw_id, flat in entries:
        entry = raw_id.decode()
        try:
            if len(flat) > 2 * MAX_FIELDS:
                raise PayloadError(f"too many fields: the limit is {MAX_FIELDS}")
            fields = dict(zip(flat[::2], flat[1::2], strict=True))
            if packed.FIELD in fields and b"text" not in fields and b"json" not in fields:
                _add_packed(decoded, entry, fields[packed.FIELD])
                continue
            posts = _plain_posts(fields)
        except PayloadError as error:
            decoded.letters.append(Letter.of(entry, str(error), flat))
            continue
        decoded.skipped += not posts
        if len(names.union(*posts)) > MAX_FIELDS:
            close_parcel()
        names.update(*posts)
        rows += posts
        origins += [entry] * len(posts)
    close_parcel()


def _check_size(text_bytes: int, post_bytes: int) -> None:
    if text_bytes > MAX_TEXT_BYTES:
        raise PayloadError(f"too large: a text may have {MAX_TEXT_BYTES:,} bytes, this has {text_bytes:,}")
    if post_bytes > MAX_POST_BYTES:
        raise PayloadError(f"too large: a post may have {MAX_POST_BYTES:,} bytes, this has {post_bytes:,}")


def _plain_posts(fields: dict[bytes, bytes]) -> list[Post]:
    _check_size(len(fields.get(b"text", b"")), sum(map(len, chain(fields, fields.values()))))
    payload = None if b"text" in fields else fields.pop(b"json", None)
    given: Post = {}
    for name, value in fields.items():
        try:
            given[name.decode()] = value.decode()
        except UnicodeDecodeError as error:
            raise PayloadError(f"bad UTF-8 in the field {name[:50].decode(errors='replace')!r}") from error
    if payload is not None:
        return [post | given for post in payloads.decode(payload)]
    if "text" not in given:
        raise PayloadError("no text: the entry needs a text, json or packed field")
    return [given]


def _add_packed(decoded: Decoded, entry: str, blob: bytes) -> None:
    columns = packed.split_columns(blob)
    posts = packed.decode_columns(columns) if len(blob) <= MAX_TEXT_BYTES else None
    if posts is not None:
        parcel = _parcel(posts, [entry] * len(posts), is_packed=True)
        parcel.encoded = {
            name: raw for name, raw in columns.items() if parcel.posts.columns.get(name) is posts.columns[name]
        }
        decoded.inputs += len(posts) - 1
        decoded.parcels.append(parcel)
        return
    rows = []
    for row, cells in enumerate(zip(*packed.split_cells(columns).values(), strict=True)):
        named, made = dict(zip(columns, cells, strict=True)), {"id": f"{entry}.{row}"}
        decoded.inputs += row > 0
        try:
            rows.append(made | _packed_post(named))
        except PayloadError as error:
            decoded.letters.append(Letter.of(entry, str(error), flat_fields(made | named)))
    if rows:
        decoded.parcels.append(_parcel(Posts.from_rows(rows), [entry] * len(rows), is_packed=True))


def _packed_post(cells: Mapping[str, msgspec.Raw]) -> dict[str, Any]:
    post = {}
    for name, cell in cells.items():
        try:
            value = _value(cell)
        except UnicodeDecodeError as error:
            raise PayloadError(f"bad UTF-8 in the field {name[:50]!r}") from error
        except packed.BROKEN as error:
            raise PayloadError(f"the field {name[:50]!r} is no string, number, boolean or nil") from error
        if value is not None:
            post[name] = plain.as_text(value) if name in TEXT_FIELDS else value
    if "text" not in post:
        raise PayloadError("no text: the post's text is nil")
    _check_size(len(str(post["text"]).encode()), sum(map(len, cells.values())))
    return post
