"""Which posts an entry of the input, the results or the dead letters holds, as an erasure needs to know."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import msgspec

from moodwire.admission.names import author_fields
from moodwire.errors import PayloadError
from moodwire.posts import NUMBERED_FIELD, REPOSTED_AUTHOR, Posts, is_repost
from moodwire.wire import entries, foreign, packed, payloads
from moodwire.wire.deletions import Identity, identities
from moodwire.wire.letters import Letter, flat_fields
from moodwire.wire.plain import Entry

JSON_PAIR = re.compile(rb'"([^"\\]{1,40})"\s*:\s*"([^"\\]{1,200})"')
"""A name with a short string, which can be found even in JSON that is cut off or broken."""


def posts_in(stream: str, entry: Entry, text_field: str) -> list[Identity]:
    """`text_field` is the pipeline's setting of that name."""
    if stream == "tweets":
        return _in_input(entry, text_field)
    return _in_result(entry) if stream == "results" else _in_dead(entry, text_field)


def _in_input(entry: Entry, text_field: str) -> list[Identity]:
    if b"text" in (fields := _named(entry[1])):
        return [_plain(fields, entry[0].decode())]
    decoded = entries.decode([entry], text_field)
    return [
        *(post for part in decoded.parts for post in identities(part.posts)),
        *(post for letter in decoded.letters for post in in_letter(letter)),
    ]


def _in_result(entry: Entry) -> list[Identity]:
    if b"entry" in (fields := _named(entry[1])):
        return [_plain(fields, fields[b"entry"].decode())]
    with suppress(PayloadError, KeyError):  # another program's entry
        return identities(packed.unpack_results(fields[packed.FIELD]).posts)
    return []


def _in_dead(entry: Entry, text_field: str) -> list[Identity]:
    with suppress(KeyError, msgspec.DecodeError):
        letter = Letter.from_fields({name.decode(): value for name, value in _named(entry[1]).items()})
        return [*in_letter(letter, text_field), *_packed_in(letter)]
    return []


def _packed_in(letter: Letter) -> list[Identity]:
    """The posts of a packed entry that became a dead letter as a whole."""
    with suppress(PayloadError, KeyError):
        columns = packed.split_cells(packed.split_columns(_named(letter.original)[packed.FIELD]))
        posts = (flat_fields(dict(zip(columns, cells, strict=True))) for cells in zip(*columns.values(), strict=True))
        return [_plain(_named(post), letter.entry) for post in posts]
    return []


def in_letter(letter: Letter, text_field: str = "") -> list[Identity]:
    """The post that its fields describe, any that can be read from a payload in it, and else whom a payload names."""
    fields = _named(letter.original)
    own = _plain(fields, letter.entry)._replace(is_guessed=b"text" not in fields)
    with suppress(PayloadError, KeyError):
        posts = payloads.decode(foreign.with_message_named(fields, text_field.encode())[b"json"])
        return [own, *identities(Posts.from_rows([post | {"entry": letter.entry} for post in posts]))]
    pairs = [pair for name, value in fields.items() if name != b"text" for pair in JSON_PAIR.findall(value)]
    named = {(name.decode(errors="replace"), value.decode(errors="replace")) for name, value in pairs}
    authors = {value for name, value in named if author_fields((name,))}
    return [own, *(own._replace(author=author, is_guessed=True) for author in authors)]


def _named(flat: Sequence[bytes]) -> dict[bytes, bytes]:
    return dict(zip(flat[::2], flat[1::2], strict=True))


def _plain(fields: dict[bytes, bytes], entry: str) -> Identity:
    post_id, text, repost_of, reposted_author, numbered = (
        value.decode(errors="replace") if (value := fields.get(name)) is not None else None
        for name in (b"id", b"text", b"repost_of", REPOSTED_AUTHOR.encode(), NUMBERED_FIELD.encode())
    )
    author = next(filter(None, map(fields.get, _author_fields(tuple(fields)))), b"").decode(errors="replace") or None
    return Identity(
        entry if post_id is None else post_id,
        author,
        entry,
        text or "",
        repost_of,
        reposted_author,
        is_repost(numbered),
    )


@lru_cache(maxsize=256)
def _author_fields(names: tuple[bytes, ...]) -> list[bytes]:
    return [name.encode() for name in author_fields(tuple(name.decode(errors="replace") for name in names))]
