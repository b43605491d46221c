"""A file's content as chunks of UTF-8, decompressed, as fast as it arrives."""

import codecs
import io
import os
import select
import stat
from collections.abc import Iterator
from itertools import chain
from typing import IO

from moodwire.errors import SourceError
from moodwire.producer.files import compression
from moodwire.producer.files.compression import CutOffError
from moodwire.producer.reading import Reading
from moodwire.producer.tally import Tally

CHUNK_BYTES = 4 << 20
PIPE_PATIENCE = 0.002
"""Seconds to wait for more from a pipe. A busy writer refills it sooner, which keeps batches large."""
PIPE_READS = 64
START_BYTES = 200


def content_of(file: IO[bytes], reading: Reading, counted: bool = True) -> Iterator[bytes]:
    """The file's bytes, decompressed. `counted` is false for a file inside another, whose size is counted."""
    start, chunks = with_start(_stored(file, reading.tally if counted else Tally()))
    kind = compression.kind_of(start)
    return compression.decompressed(chunks, kind, reading.name) if kind else chunks


def as_utf8(chunks: Iterator[bytes], encoding: str | None, name: str) -> Iterator[bytes]:
    if encoding and codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig"):
        chunks = _recoded(chunks, encoding, name)
    start, chunks = with_start(chunks)
    if start.startswith(codecs.BOM_UTF8):
        yield next(chunks).removeprefix(codecs.BOM_UTF8)
    yield from chunks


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


def _recoded(chunks: Iterator[bytes], encoding: str, name: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        for chunk in chunks:
            yield decoder.decode(chunk).encode()
    except UnicodeError as error:
        raise SourceError(f"{name} is not {encoding} ({error}). Give its real encoding with --encoding.") from error
    if decoder.getstate()[0]:
        raise CutOffError("the file is cut off inside a character")
