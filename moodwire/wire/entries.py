"""Input entries of either wire form to posts. Whatever cannot be read becomes a dead letter, and costs nothing else."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import msgspec
from msgspec import Raw

from moodwire.admission.admit import Admission
from moodwire.admission.dates import Dates
from moodwire.admission.limits import size_fault
from moodwire.admission.mentions import MentionFinder
from moodwire.admission.topics import with_topics
from moodwire.errors import PayloadError
from moodwire.posts import MENTIONS_FIELD, Post, Posts, Value, passing_names
from moodwire.wire import foreign, packed, payloads, plain
from moodwire.wire.letters import Letter, flat_fields
from moodwire.wire.plain import Entry

_value = msgspec.msgpack.Decoder(Value).decode
_ADMISSION = Admission(Dates(one_source=False))


@dataclass(slots=True)
class DecodedPosts:
    """Posts that are classified and written together: one packed entry's, or those of similar plain entries."""

    posts: Posts
    """With `id` and `entry` filled in, and their other fields under the names they will have in a result."""
    packed: bool = False
    encoded: Mapping[str, Raw] = field(default_factory=dict)
    """The columns that admission left unchanged, still in msgpack, so that the result need not encode them again."""

    def add_topics(self, finder: MentionFinder | None) -> None:
        """Gives the posts the pipeline's topics, beside any that their producer gave them."""
        if finder and (found := finder.find(self.posts.texts)):
            self.posts = with_topics(self.posts, found)
            self.encoded = {name: raw for name, raw in self.encoded.items() if name not in ("topics", MENTIONS_FIELD)}

    def drop(self, name: str) -> None:
        if self.posts.columns.pop(name, None):
            self.encoded = {other: raw for other, raw in self.encoded.items() if other != name}


@dataclass(slots=True)
class Decoded:
    parts: list[DecodedPosts] = field(default_factory=list)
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
        return sum(len(part.posts) for part in self.parts)


def decode(entries: Sequence[Entry], text_field: str = "") -> Decoded:
    """`text_field` is the pipeline's setting: where an entry that has no `text` or `json` keeps its message."""
    their_field = text_field.encode()
    decoded = Decoded(deleted=[entry_id.decode() for entry_id, flat in entries if not flat])
    present = [entry for entry in entries if entry[1]]
    decoded.inputs = len(present)
    field_bytes = sum(map(len, chain.from_iterable(flat for _, flat in present)))
    decoded.size = field_bytes + packed.ENTRY_OVERHEAD * len(present)
    if present and not _add_alike(decoded, present, their_field):
        by_fields = defaultdict(list)
        for entry in present:
            by_fields[tuple(entry[1][::2])].append(entry)
        for alike in by_fields.values():
            if not _add_alike(decoded, alike, their_field):
                _add_singly(decoded, alike, their_field)
    return decoded


def _add_part(
    decoded: Decoded,
    offered: Posts,
    entries: list[str],
    encoded: Mapping[str, Raw] | None = None,
    packed_bytes: int | None = None,
) -> None:
    """Admits posts that have their ids. `entries` has each one's entry id, and `encoded` a packed entry's columns."""
    posts, rejected, _ = _ADMISSION.admit(offered, packed_bytes)
    if rejected:
        for (row, reason), post in zip(rejected.items(), offered.take(list(rejected)).rows(), strict=True):
            decoded.letters.append(Letter.of(entries[row], reason, flat_fields(post)))
        entries = [entry for row, entry in enumerate(entries) if row not in rejected]
    if posts:
        columns = dict(zip(passing_names(posts.columns), posts.columns.values(), strict=True))
        unchanged = {name: raw for name, raw in (encoded or {}).items() if columns.get(name) is offered.columns[name]}
        decoded.parts.append(
            DecodedPosts(posts.with_columns(columns | {"entry": entries}), encoded is not None, unchanged)
        )


def _add_alike(decoded: Decoded, entries: Sequence[Entry], text_field: bytes) -> bool:
    """Adds plain entries a column at a time, if all have the same fields, with a text, in valid UTF-8."""
    ids, flats = zip(*entries, strict=True)
    if size_fault(len(flats[0]) // 2) or not (same := plain.transpose(flats)):
        return False
    fields = foreign.with_texts_named(dict(zip(*same, strict=True)), text_field)
    if b"text" not in fields:
        return False
    try:
        columns = {name.decode(): list(map(bytes.decode, column)) for name, column in fields.items()}
    except UnicodeDecodeError:
        return False
    entry_ids = list(map(bytes.decode, ids))
    columns.setdefault("id", entry_ids)
    _add_part(decoded, Posts(columns), entry_ids)
    return True


def _add_singly(decoded: Decoded, entries: Sequence[Entry], text_field: bytes) -> None:
    """Adds entries with the same fields that are packed, hold a platform's payload, or are not all readable."""
    plain_entries = []
    for raw_id, flat in entries:
        entry, fields = raw_id.decode(), dict(zip(flat[::2], flat[1::2], strict=True))
        try:
            if packed.FIELD in fields and b"text" not in fields and b"json" not in fields:
                _add_packed(decoded, entry, fields[packed.FIELD])
            else:
                plain_entries.append((entry, flat, *_fields_and_payload(fields, text_field)))
        except PayloadError as error:
            decoded.letters.append(Letter.of(entry, str(error), flat))
    in_payloads = iter(payloads.decode_all([payload for *_, payload in plain_entries if payload is not None]))
    rows: list[Post] = []
    origins: list[str] = []
    for entry, flat, given, payload in plain_entries:
        posts = [given] if payload is None else next(in_payloads)
        if isinstance(posts, PayloadError):
            decoded.letters.append(Letter.of(entry, str(posts), flat))
            continue
        if not posts:
            decoded.skipped += 1
        rows += [{"id": entry} | post | given for post in posts]
        origins += [entry] * len(posts)
    if rows:
        _add_part(decoded, Posts.from_rows(rows), origins)


def _fields_and_payload(fields: dict[bytes, bytes], text_field: bytes) -> tuple[Post, bytes | None]:
    if fault := size_fault(len(fields), post_bytes=sum(map(len, fields.values()))):  # before a huge payload is parsed
        raise PayloadError(fault)
    fields = foreign.with_message_named(fields, text_field)
    payload = None if b"text" in fields else fields.pop(b"json", None)
    given: Post = {}
    for name, value in fields.items():
        try:
            given[name.decode()] = value.decode()
        except UnicodeDecodeError as error:
            raise PayloadError(f"bad UTF-8 in the field {name[:50].decode(errors='replace')!r}") from error
    if payload is None and "text" not in given:
        raise PayloadError(
            "no text: the entry needs a text, json or packed field. If it is in another, name that one with "
            "`moodwire init --text-field NAME`, then retry"
        )
    return given, payload


def _add_packed(decoded: Decoded, entry: str, blob: bytes) -> None:
    encoded = packed.split_columns(blob)
    count = packed.container_header(encoded["text"])[0]
    if (posts := packed.decode_columns(encoded)) is None:
        posts, encoded = Posts.from_rows(list(_readable_rows(decoded, entry, encoded))), {}
    ids = posts.column("id")
    if not all(ids) and None in ids:
        posts.columns["id"] = [f"{entry}.{row}" if own is None else own for row, own in enumerate(ids)]
        encoded.pop("id", None)
    decoded.inputs += count - 1
    _add_part(decoded, posts, [entry] * len(posts), encoded, len(blob))


def _readable_rows(decoded: Decoded, entry: str, encoded: Mapping[str, Raw]) -> Iterator[Post]:
    """A packed entry's posts, one by one. Those that cannot be decoded become dead letters."""
    for row, cells in enumerate(zip(*packed.split_cells(encoded).values(), strict=True)):
        named, made = dict(zip(encoded, cells, strict=True)), {"id": f"{entry}.{row}"}
        try:
            yield made | {name: value for name, cell in named.items() if (value := _cell(name, cell)) is not None}
        except PayloadError as error:
            decoded.letters.append(Letter.of(entry, str(error), flat_fields(made | named)))


def _cell(name: str, cell: Raw) -> Any:
    try:
        return _value(cell)
    except UnicodeDecodeError as error:
        raise PayloadError(f"bad UTF-8 in the field {name[:50]!r}") from error
    except packed.BROKEN as error:
        raise PayloadError(f"the field {name[:50]!r} is no string, number, boolean or nil") from error
