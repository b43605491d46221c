"""A file's content as UTF-8, and then as blocks of numbered lines, as fast as it arrives and in bounded memory."""

import codecs
import io
import os
import re
import select
import stat
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

import webencodings

from moodwire.errors import SourceError
from moodwire.producer.files import compression
from moodwire.producer.files.compression import CutOffError
from moodwire.producer.reading import Block, Reading
from moodwire.producer.tally import Tally

CHUNK_BYTES = 4 << 20
PIECE_BYTES = 64 << 10
"""So much is decoded at a time, which stays in the processor's cache."""
PIPE_PATIENCE = 0.002
"""Seconds to wait for more from a pipe. A busy writer refills it sooner, which keeps batches large."""
PIPE_READS = 64
START_BYTES = 200

BLOCK_LINES = 4000
MAX_LINE_BYTES = 8 << 20
"""Room for the longest text with every character escaped, and more than a chunk."""
ENCODING_CURE = "name the file's encoding, as in --encoding cp1252 or --encoding utf-16-le"
REPLACEMENT = "\ufffd"

_LINE_END = re.compile(rb"\r*\n|\r+")


def content_of(file: IO[bytes], reading: Reading, counted: bool = True) -> Iterator[bytes]:
    """The file's bytes, decompressed. `counted` is false for a file inside another, whose size is counted."""
    start, chunks = with_start(_stored(file, reading.tally if counted else Tally()))
    kind = compression.kind_of(start)
    return compression.decompressed(chunks, kind, reading.name) if kind else chunks


def as_utf8(chunks: Iterator[bytes], reading: Reading, usual: str = "utf-8") -> Iterator[bytes]:
    """The text in UTF-8. A byte-order mark overrides the encoding that was given, and what is damaged is replaced.

    If most characters beyond ASCII are damaged, the file is in another encoding, unless it is known to be UTF-8.
    """
    name = reading.options.encoding or usual
    assumed = webencodings.Encoding(name, codecs.lookup(name))
    is_utf8 = assumed.codec_info.name.startswith("utf-8")
    is_known = is_utf8 and reading.options.encoding is not None
    decoder, damaged, further_bytes = webencodings.IncrementalDecoder(assumed, errors="replace"), 0, 0
    is_between_characters = False
    try:
        for chunk in chunks:
            # Sound UTF-8 that is cut between characters is passed on as it is, which saves a tenth of a push's time.
            is_whole = is_between_characters and chunk[-1:].isascii()
            if is_whole and chunk.isascii():
                yield chunk
                continue
            texts = [decoder.decode(chunk[at : at + PIECE_BYTES]) for at in range(0, len(chunk), PIECE_BYTES)]
            text = next((text for text in texts if REPLACEMENT in text), "")
            recoded = chunk if is_whole and not text else b"".join(map(str.encode, texts))
            further_bytes += len(recoded) - sum(map(len, texts))
            is_between_characters = is_utf8 and decoder.encoding is assumed and b"" < chunk[-1:] < b"\x80"
            reading.has_damage |= bool(text)
            if text and recoded != chunk:  # otherwise the file has the replacement character itself
                damaged += recoded.count(mark := REPLACEMENT.encode()) - chunk.count(mark)
                # Beyond its first byte, a replacement takes two, and a sound character at least one.
                if decoder.encoding is assumed and not is_known and 3 * damaged > further_bytes:
                    at = text.index(REPLACEMENT)
                    raise UnicodeError(f"as in {text[max(at - 20, 0) : at + 20]!r}")
            yield recoded
        rest = decoder.decode(b"", final=True)
    except UnicodeError as error:
        raise SourceError(
            f"{reading.name} is not {name} text ({error}). Save it as UTF-8, or {ENCODING_CURE}. "
            "If it is UTF-8 with some damage, give --encoding utf-8."
        ) from error
    if REPLACEMENT in rest:
        raise CutOffError(f"cut off inside a character; if the line is whole, {ENCODING_CURE}")
    yield rest.encode()


def with_start(chunks: Iterator[bytes], most: int = START_BYTES) -> tuple[bytes, Iterator[bytes]]:
    """Enough of the start to tell a format by, and all the chunks again. A slow pipe's first line is enough."""
    head = b""
    try:
        while len(head) < most and not _tells_enough(head) and (chunk := next(chunks, None)) is not None:
            head += chunk
    except CutOffError as error:
        return head, _then_raise(head, error)
    return head[:most], chain([head], chunks)


def _tells_enough(head: bytes) -> bool:
    return b"\n" in head.lstrip(b"[ \t\r\n") or compression.kind_of(head) is not None


def _then_raise(head: bytes, error: CutOffError) -> Iterator[bytes]:
    yield head
    raise error


def _stored(file: IO[bytes], tally: Tally) -> Iterator[bytes]:
    try:
        status = os.fstat(file.fileno())
    except io.UnsupportedOperation:  # standard input replaced by a buffer
        status = None
    piped = status is not None and not stat.S_ISREG(status.st_mode)
    if status and not piped:
        tally.bytes_total = (tally.bytes_total or 0) + status.st_size
    for chunk in _arriving(file.fileno()) if piped else iter(lambda: file.read(CHUNK_BYTES // 2), b""):
        tally.bytes_read += len(chunk)
        yield chunk


def _arriving(pipe: int) -> Iterator[bytes]:
    parts = []
    while part := os.read(pipe, CHUNK_BYTES // PIPE_READS):
        parts.append(part)
        if len(parts) == PIPE_READS or not select.select([pipe], [], [], PIPE_PATIENCE)[0]:
            yield b"".join(parts)
            parts.clear()
    if parts:
        yield b"".join(parts)


def read_blocks(chunks: Iterator[bytes], reading: Reading) -> Iterator[Block]:
    number = 1
    unfinished = b""
    dropping = False
    try:
        for chunk in _with_line_feeds(chunks):
            buffer = io.BytesIO(chunk)
            unfinished += buffer.readline()
            if len(unfinished) > MAX_LINE_BYTES and not dropping:
                reading.reject(number, f"the line is longer than {MAX_LINE_BYTES >> 20} MiB")
                dropping = True
            if not unfinished.endswith(b"\n"):
                unfinished = b"" if dropping else unfinished
                continue
            lines = [unfinished]
            if dropping:
                number, lines = number + 1, []
            unfinished, dropping = b"", False
            while lines := lines + list(islice(buffer, BLOCK_LINES - len(lines))):
                if not lines[-1].endswith(b"\n"):
                    unfinished = lines.pop()
                if lines:
                    yield Block(number, lines)
                number, lines = number + len(lines), []
    except CutOffError as error:
        reading.reject(number, str(error))
    else:
        if unfinished:
            yield Block(number, [unfinished])


def _with_line_feeds(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A lone CR ends lines only in a file whose first line ends so. Elsewhere it is part of a text."""
    held = b""
    for chunk in chunks:
        chunk = held + chunk
        end = _LINE_END.search(chunk)
        if end is None:
            yield chunk
        elif end[0].endswith(b"\n"):
            yield chunk
            yield from chunks
            return
        elif end.end() == len(chunk):
            yield chunk[: end.start()]
            held = b"\r"
        else:
            yield chunk.replace(b"\r", b"\n")
            yield from (later.replace(b"\r", b"\n") for later in chunks)
            return
    yield held.replace(b"\r", b"\n")
