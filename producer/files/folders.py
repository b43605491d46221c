"""Folders and zip files: a folder for each label, just several files, or an account's archive from X or Mastodon.

An archive also holds private messages, so only its posts are ever read.
"""

import io
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from os.path import commonprefix
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from moodwire.admission.mapper import unescaped, wording
from moodwire.admission.names import listed
from moodwire.admission.nested import Record, value_at
from moodwire.errors import SourceError
from moodwire.posts import MAX_TEXT_BYTES, is_sentiment
from moodwire.producer.files import compression, corpora
from moodwire.producer.files.compression import CutOffError
from moodwire.producer.files.json_document import read_items
from moodwire.producer.files.lines import BLOCK_LINES, as_utf8, content_of
from moodwire.producer.files.pages import sound_records
from moodwire.producer.options import SourceOptions
from moodwire.producer.reading import Reading, Table
from moodwire.times import iso_time

READABLE = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".xlsx", ".parquet"}
UNLABELLED = ("unsup", "unlabelled", "unlabeled")
BLOCK_BYTES = 1 << 20

_ABOUT = re.compile(r"(readme(.*(?=\.))?|licen[cs]e)(\.(txt|md|rst|1st))?$|__macosx$|\.|~\$", re.IGNORECASE)

POSTS = re.compile(r"tweets?(-part\d+)?\.js|outbox\.json")
LONG_POSTS = re.compile(r"note-tweet(-part\d+)?\.js")
OF_AN_ARCHIVE = re.compile(rf"{POSTS.pattern}|(direct-messages.*|account|manifest)\.js|actor\.json")
OPENING_CHARACTERS = 30


class Member(NamedTuple):
    path: PurePosixPath
    """Inside the folder or zip file."""
    open: Callable[[], IO[bytes]]


def in_folder(folder: Path) -> list[Member]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return _tidied([Member(PurePosixPath(path.relative_to(folder)), partial(io.FileIO, path)) for path in files])


def in_zip(archive: zipfile.ZipFile) -> list[Member]:
    """Some programs on Windows write a path with backslashes."""
    paths = {member.filename.replace("\\", "/"): member for member in archive.infolist()}
    files = {path: member for path, member in paths.items() if path.rpartition("/")[2]}
    return _tidied([Member(PurePosixPath(path), partial(archive.open, member)) for path, member in files.items()])


def _tidied(members: list[Member]) -> list[Member]:
    """In the order that people number files in, less what is hidden or only describes the rest."""
    kept = [member for member in members if not any(map(_ABOUT.match, member.path.parts))]
    return sorted(
        kept, key=lambda member: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(member.path.with_suffix("")))
    )


def is_archive(members: Sequence[Member]) -> bool:
    return any(OF_AN_ARCHIVE.fullmatch(member.path.name) for member in members)


def files_of_posts(members: Sequence[Member], name: str, note: Callable[[str], None]) -> list[Member]:
    if is_archive(members):
        found = [member for member in members if POSTS.fullmatch(member.path.name)]
        why = "as only an archive's posts are read"
    else:
        found = [member for member in members if _is_readable(member.path.name)]
        why = "for their endings; name such a file to read it"
    if not found:
        raise SourceError(
            f"{name} has no tweets.js or outbox.json, and no file that ends in {', '.join(sorted(READABLE))}. "
            "Name a file."
        )
    read = {member.path for member in found}
    others = [one.path for one in members if one.path not in read and not LONG_POSTS.fullmatch(one.path.name)]
    if others:
        note(f"{printable(name)}: passed over {listed(list(map(printable, others)), most=5)}, {why}")
    return found


def _is_readable(name: str) -> bool:
    """A compressed file with no other ending counts too, as Reddit's dumps are named so."""
    plain = compression.SUFFIX.sub("", name.lower())
    return Path(plain).suffix in READABLE or (plain != name.lower() and not Path(plain).suffix)


def texts_by_label(members: Sequence[Member], options: SourceOptions, name: str) -> list[Member]:
    """The files that are each one text in a folder named after its label. Empty if that is not the layout."""
    texts = [one for one in members if len(one.path.parts) > 1 and one.path.suffix.lower() in (".txt", "")]
    depth = max((len(one.path.parts) for one in texts), default=0)
    texts = [one for one in texts if len(one.path.parts) == depth]
    folders = {one.path.parent for one in texts}
    named = any(is_sentiment(folder.name) for folder in folders)
    if options.format not in (None, "folders") or not (
        options.format or named or (options.labelled and len(folders) > 1)
    ):
        return []
    if len(parents := sorted({str(folder.parent) for folder in folders})) > 1:
        raise SourceError(f"{name} has label folders in each of {', '.join(parents)}. Name one of those.")
    return texts


def read_texts(members: Sequence[Member], reading: Reading) -> Iterator[Table]:
    reading.in_items = True
    return corpora.tables_of(corpora.COLUMNS, _batches(members, reading), reading)


def _batches(members: Sequence[Member], reading: Reading) -> Iterator[dict[int, corpora.Cells]]:
    rows: dict[int, corpora.Cells] = {}
    size = 0
    for number, member in enumerate(members, 1):
        if (text := _text_of(member, number, reading)) is not None:
            label = member.path.parent.name
            rows[number] = printable(member.path), None if label in UNLABELLED else printable(label), text
            size += len(text)
        if len(rows) == BLOCK_LINES or size >= BLOCK_BYTES:
            yield rows
            rows, size = {}, 0
    yield rows


def printable(path: object) -> str:
    """A file's name may hold bytes that are no text."""
    return str(path).encode(errors="replace").decode()


def _text_of(member: Member, number: int, reading: Reading) -> str | None:
    with member.open() as file:
        content = file.read(MAX_TEXT_BYTES + 1)
    if len(content) > MAX_TEXT_BYTES:
        reading.reject(number, f"{printable(member.path)} is longer than {MAX_TEXT_BYTES >> 20} MiB")
        return None
    try:
        return b"".join(as_utf8(iter([content]), reading)).decode().replace("\r\n", "\n").strip()
    except CutOffError as error:
        reading.reject(number, f"{printable(member.path)} is {error}")
        return None


class LongPosts:
    """X cuts a long post short in `tweets.js`. The whole is in `note-tweet.js` under another id, so the two are joined
    by their time and their opening words."""

    def __init__(self, members: Sequence[Member], reading: Reading) -> None:
        self._by_second: dict[int, list[str]] = {}
        for record in _long_posts(members, reading):
            text, second = value_at(record, "noteTweet.core.text"), _second(value_at(record, "noteTweet.createdAt"))
            if isinstance(text, str) and second:
                self._by_second.setdefault(second, []).append(unescaped(text))

    def completed(self, table: Table) -> Table:
        if self._by_second and "created_at" in table.columns:
            table.columns["text"] = list(map(self._whole, table.columns["text"], table.columns["created_at"]))
        return table

    def _whole(self, text: str, created: str | None) -> str:
        """The posts of a thread share their second, so the one that agrees for longest is taken."""
        second = _second(created)
        near = [whole for at in (second - 1, second, second + 1) for whole in self._by_second.get(at, ())]
        whole = max(near, key=lambda whole: _shared_opening([text, whole]), default=text)
        return whole if near and _shared_opening([text, whole]) >= OPENING_CHARACTERS else text


def _long_posts(members: Sequence[Member], reading: Reading) -> Iterator[Record]:
    for member in members:
        if LONG_POSTS.fullmatch(member.path.name):
            with member.open() as file:
                for block in read_items(as_utf8(content_of(file, reading, counted=False), reading), reading):
                    yield from sound_records(block.lines)


def _shared_opening(texts: Sequence[str]) -> int:
    """Links and the handles that a reply starts with differ between the two copies."""
    return len(commonprefix(list(map(wording, texts))))  # noqa: RUF071


def _second(created: object) -> int:
    moment = iso_time(created) if isinstance(created, str) else None
    return int(datetime.fromisoformat(moment).timestamp()) if moment else 0
