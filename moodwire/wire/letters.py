"""Dead letters: input that could not be labelled, with the reason and its original bytes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import msgspec

from moodwire.admission.values import as_text
from moodwire.posts import MAX_FIELDS, Value
from moodwire.wire.packed import BROKEN

WHOLE_BYTES = 4 << 20
"""A larger original is cut, so that one entry cannot push all the others out of the cap."""
CUT_BYTES = 64 << 10
LONGEST_ID = 200


@dataclass(frozen=True, slots=True)
class Letter:
    entry: str
    """The id of the input entry."""
    reason: str
    original: Sequence[bytes]
    """Alternating names and values. A post out of a packed entry is kept as the plain entry it would have been."""
    cut: bool = False
    """Whether `original` is only the start."""

    @classmethod
    def of(cls, entry: str, reason: str, flat: Sequence[bytes]) -> Self:
        if flat and sum(map(len, flat)) <= WHOLE_BYTES and len(flat) <= 8 * MAX_FIELDS:
            return cls(entry, reason, flat)
        kept = flat[: 2 * MAX_FIELDS]
        return cls(entry, reason, [part[: CUT_BYTES // len(kept)] for part in kept], cut=True)

    @classmethod
    def from_fields(cls, fields: Mapping[str, bytes]) -> Self:
        original = msgspec.msgpack.decode(fields["original"], type=list[bytes])
        return cls(fields["entry"].decode(), fields["reason"].decode(), original, "cut" in fields)

    @property
    def post_id(self) -> str:
        given = dict(zip(self.original[::2], self.original[1::2], strict=True)).get(b"id")
        return self.entry if given is None else given[:LONGEST_ID].decode(errors="replace")

    def fields(self) -> list[str]:
        """Its names and values on the dead-letter stream, except `original`."""
        return ["reason", self.reason, "entry", self.entry, "id", self.post_id, *(["cut", "true"] if self.cut else [])]

    def packed_original(self) -> bytes:
        return msgspec.msgpack.encode(self.original)


def flat_fields(post: Mapping[str, Any]) -> list[bytes]:
    """A post as a plain entry's names and values. A value may still be msgpack, and stays so if it cannot be read."""
    flat = []
    for name, value in post.items():
        if isinstance(value, msgspec.Raw):
            try:
                value = msgspec.msgpack.decode(value, type=Value)
            except UnicodeDecodeError as error:
                value = error.object
            except BROKEN:
                value = bytes(value)
        if value is not None:
            flat += [name.encode(), value if isinstance(value, bytes) else str(as_text(value)).encode()]
    return flat
