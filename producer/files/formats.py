"""Unpacks a file, tells its format from its first lines and its name, and runs the reader of that format."""

import re
import zipfile
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from lzma import LZMAError
from pathlib import PurePath
from tempfile import TemporaryFile
from typing import IO, BinaryIO, cast

from moodwire.admission.names import COLUMN_OPTIONS, listed, unused
from moodwire.admission.roles import NoTextError
from moodwire.errors import SourceError
from moodwire.producer.files import (
    chats,
    compression,
    corpora,
    delimited,
    folders,
    json_document,
    json_lines,
    recording,
)
from moodwire.producer.files.header import SEARCHED_LINES, could_be_header, is_table
from moodwire.producer.files.lines import (
    ENCODING_CURE,
    MAX_LINE_BYTES,
    START_BYTES,
    as_utf8,
    content_of,
    read_blocks,
    with_start,
)
from moodwire.producer.files.parts import with_posts
from moodwire.producer.options import JSON_FORMATS, SourceOptions
from moodwire.producer.reading import Block, Reading, Table

READERS: dict[str, Callable[[Iterator[Block], Reading], Iterator[Table]]] = {
    "text": corpora.read_text,
    "csv": delimited.read,
    "tsv": delimited.read,
    "jsonl": json_lines.read,
    "recording": recording.read,
    "sse": json_lines.read_events,
    "sentiment140": corpora.read_sentiment140,
    "semeval": corpora.read_semeval,
    "labelled": corpora.read_labelled,
    "chat": chats.read,
}
BINARY = {b"PK\x03\x04": "zip", b"PAR1\x15": "parquet", b"\xd0\xcf\x11\xe0": "xlsx"}

SUFFIXES = {".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}

_OBJECT = re.compile(rb'\s*\{\s*"')
_DOCUMENT = re.compile(rb'\s*(\[\s*(\{\s*["}]|\]\s*$|$)|\{[ \t]*[\r\n])')
_STRINGS = re.compile(rb'\s*\[\s*"')
_PLAINLY_STRINGS = re.compile(rb'\s*\[(\s*\n\s*"|\s*".*", ?")')
_PAGE = re.compile(rb"\s*(%PDF-|\{\\rtf|<\?xml|<!doctype html|<html|<table)", re.IGNORECASE)
_FENCE = re.compile(rb"\A\s*```\w*[ \t]*(?=\r?\n)")
_LAST_FENCE = re.compile(rb"(?<=\n)```\s*\Z")
_EVENTS = re.compile(rb"(event|data): ?(\{|[a-z._]+\s*$)|:(\)|thump)\s*$")


def read_file(file: IO[bytes], reading: Reading) -> Iterator[Table]:
    start, chunks = with_start(content_of(file, reading, counted=not isinstance(file, zipfile.ZipExtFile)))
    given = reading.options.format
    if kind := next((kind for magic, kind in BINARY.items() if start.startswith(magic)), None):
        return _read_binary(kind, file, chunks, reading)
    if given in ("xlsx", "parquet", "folders"):
        raise SourceError(f"{reading.name} is not in the format {given}. Check the path, or leave out --format.")
    if start.startswith(BOM_UTF8):  # files that were joined have one each
        chunks = (chunk.replace(b"\n" + BOM_UTF8, b"\n") for chunk in chunks)
    is_sentiment140 = given == "sentiment140" or corpora.SENTIMENT140_START.match(start)
    start, chunks = with_start(as_utf8(chunks, reading, "latin-1" if is_sentiment140 else "utf-8"))
    if given is None and _PAGE.match(start):
        raise NoTextError(
            f"{reading.name} is a PDF, RTF, XML or HTML document. Save its posts as CSV. "
            "If each line is a post, give --format text."
        )
    if given != "text" and _FENCE.match(start):
        start, chunks = with_start(_without_fence(chunks))
    if given in (None, *JSON_FORMATS):
        if _OBJECT.match(start):
            start, chunks = with_start(chunks, MAX_LINE_BYTES + 1)
        if _is_json_document(start, reading):
            return json_lines.read(json_document.read_items(chunks, reading), reading)
    return _read_lines(chunks, reading, "jsonl" if given in JSON_FORMATS else given)


def _without_fence(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Makes blank lines of the Markdown fence around something that was copied from a chat or a page."""
    for count, chunk in enumerate(chunks):
        yield _LAST_FENCE.sub(b"", chunk if count else _FENCE.sub(b"", chunk))


def read_members(members: Sequence[folders.Member], reading: Reading) -> Iterator[Table]:
    if texts := folders.texts_by_label(members, reading.options, reading.name):
        yield from folders.read_texts(texts, reading)
        return
    whole = reading.name
    long_posts = folders.LongPosts(members, reading)
    for member in members_with_posts(members, whole, reading.options, reading.tally.note):
        reading.name, reading.in_items = folders.printable(f"{whole}/{member.path}"), False
        yield from map(long_posts.completed, _read_member(member, reading))


def _read_member(member: folders.Member, reading: Reading) -> Iterator[Table]:
    with member.open() as file:
        yield from read_file(file, reading)


def members_with_posts(
    members: Sequence[folders.Member], name: str, options: SourceOptions, note: Callable[[str], None]
) -> list[folders.Member]:
    """The files of a folder or zip file that are to be read. The others are named in a note."""
    files = {str(member.path): member for member in folders.files_of_posts(members, name, note)}
    kept = files if folders.is_archive(members) else with_posts(files, _read_member, options)
    if others := [folders.printable(path) for path in files if path not in kept]:
        note(f"{folders.printable(name)}: found no posts in {listed(others, most=5)}; name such a file to read it")
    plain = [folders.printable(path) for path in kept if path.lower().endswith(".txt")]
    if 0 < len(plain) < len(kept):
        note(f"{folders.printable(name)}: also read {listed(plain, most=5)}; name the other files to leave it out")
    return list(kept.values())


def _read_sheets(file: BinaryIO, reading: Reading) -> Iterator[Table]:
    """Every sheet that has posts. If there are several, a column says which each post is from."""
    from moodwire.producer.files import workbook

    def read(sheet: workbook.Sheet, reading: Reading) -> Iterator[Table]:
        return _read_lines(sheet.as_csv(reading), reading, "csv")

    whole, sheets = reading.name, workbook.sheets(file, reading)
    kept = with_posts(sheets, read, reading.options)
    if others := [name for name in sheets if name not in kept]:
        reading.note(f"found no posts on the sheets {listed(others, most=5)}; --sheet reads one all the same")
    for name, sheet in kept.items():
        reading.name = f"{whole}, sheet {name}" if len(sheets) > 1 else whole
        for table in read(sheet, reading):
            if len(kept) > 1:
                table.columns[unused("sheet", table.columns)] = [name] * len(table.lines)
            yield table


def _read_binary(kind: str, file: IO[bytes], chunks: Iterator[bytes], reading: Reading) -> Iterator[Table]:
    """These formats are read from their end, so a pipe's or a compressed file's content is first saved whole."""
    in_zip = isinstance(file, zipfile.ZipExtFile)
    with TemporaryFile() as copy:
        if in_zip or not file.seekable() or _is_compressed(file):
            try:
                copy.writelines(chunks)
            except compression.CutOffError as error:
                raise SourceError(f"{reading.name} is cut off. Download it again.") from error
            file = copy
        else:
            reading.tally.bytes_total = None  # the position in such a file says little
        try:
            yield from _read_whole(kind, cast(BinaryIO, file), reading, in_zip)
        except (zipfile.BadZipFile, zlib.error, LZMAError, EOFError, RuntimeError, UnicodeDecodeError) as error:
            raise SourceError(
                f"{reading.name} is a damaged or locked zip file ({error}). Unpack or download it again."
            ) from error


def _is_compressed(file: IO[bytes]) -> bool:
    position = file.tell()
    file.seek(0)
    kind = compression.kind_of(file.read(START_BYTES))
    file.seek(position)
    return kind is not None


def _read_whole(kind: str, file: BinaryIO, reading: Reading, in_zip: bool) -> Iterator[Table]:
    if kind == "parquet":
        from moodwire.producer.files import parquet

        return parquet.read(file, reading)
    from moodwire.producer.files import workbook

    if kind == "zip":
        archive = zipfile.ZipFile(file)
        compression.check_zip(reading.name, archive.infolist())
        if "xl/workbook.xml" not in archive.namelist():
            if in_zip:
                raise SourceError(f"{reading.name} is a zip file inside another. Unpack the outer one first.")
            return read_members(folders.in_zip(archive), reading)
        workbook.check_size(archive, reading.name)
    file.seek(0)
    return _read_sheets(file, reading)


def _read_lines(chunks: Iterator[bytes], reading: Reading, given: str | None) -> Iterator[Table]:
    blocks = read_blocks(chunks, reading)
    if first := _first_filled(blocks, reading):
        _require_text(first, reading)
        if given is None and len(first.lines) == 1 and could_be_header(first):
            first = first.joined(next(blocks, Block(0, [])))  # from a slow pipe: the next line will tell
        yield from READERS[_format_of_lines(first, reading, given)](chain([first], blocks), reading)


def _first_filled(blocks: Iterator[Block], reading: Reading) -> Block | None:
    for block in blocks:
        blank = next((row for row, line in enumerate(block.lines) if line.strip()), len(block.lines))
        reading.tally.skip("blank", blank)
        if blank < len(block.lines):
            return block.after(blank)
    return None


def _require_text(first: Block, reading: Reading) -> None:
    if b"\0" in first.lines[0].rstrip(b"\0\r\n"):
        raise SourceError(
            f"{reading.name} is not UTF-8 text. If it is text, {ENCODING_CURE}. Otherwise save its posts as CSV."
        )


def _is_json_document(start: bytes, reading: Reading) -> bool:
    """An array, or an object that spans lines. If an object starts the file, `start` has its whole first line."""
    if _DOCUMENT.match(start) or json_document.ARCHIVE_START.match(start):
        return True
    if _OBJECT.match(start):
        return json_document.is_document(start)
    if reading.options.format is not None or _suffix(reading) == ".json":
        return _STRINGS.match(start) is not None
    return _suffix(reading) not in SUFFIXES and _PLAINLY_STRINGS.match(start) is not None


def _format_of_lines(first: Block, reading: Reading, given: str | None) -> str:
    """A format that was `given` stands, though JSON Lines may be a recording or events, and TSV a corpus."""
    options, line, opening = reading.options, first.lines[0], first.lines[:SEARCHED_LINES]
    if line.startswith(recording.START):
        return "recording"
    if given in (None, "jsonl") and _are_events(opening):
        return "sse"
    if given in (None, "csv") and corpora.SENTIMENT140_START.match(line):
        return "sentiment140"
    if given is not None and given != "tsv":
        return given
    if given is None and (_OBJECT.match(line) or any(later.startswith(b'{"') for later in opening[1:2])):
        return "jsonl"  # a capture may start in the middle of a line
    if given is None and _suffix(reading) not in SUFFIXES and chats.is_chat(first):
        return "chat"
    tabbed = corpora.tabbed_format(opening)
    if tabbed and not options.text_column and (not is_table(first) or corpora.tabbed_format([line])):
        return tabbed
    if named := given or SUFFIXES.get(_suffix(reading)):
        return named
    needs_columns = options.labelled or any(getattr(options, name) for name in COLUMN_OPTIONS)
    return "csv" if needs_columns or is_table(first) or corpora.start_with_labels(opening) else "text"


def _are_events(lines: list[bytes]) -> bool:
    """Mastodon opens its stream with `:)`, and so may a post."""
    if lines[0].startswith(b":)") and not any(line.startswith(b"event:") for line in lines):
        return False
    return _EVENTS.match(lines[0]) is not None


def _suffix(reading: Reading) -> str:
    return PurePath(compression.SUFFIX.sub("", reading.name.lower())).suffix
