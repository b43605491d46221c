"""A file's content as chunks of UTF-8, decompressed, as fast as it arrives."""

import codecs
import io
import os
import select
import stat
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from moodwire.errors import SourceError
from moodwire.producer.files.reading import Reading
from moodwire.producer.tally import Tally

CHUNK_BYTES = 4 << 20
GZIP_MAGIC = b"\x1f\x8b"
GZIP_WINDOW = zlib.MAX_WBITS | 16
PIPE_PATIENCE = 0.002
"""Seconds to wait for more from a pipe. A busy writer refills it sooner, which keeps batches large."""
PIPE_READS = 64


class CutOffError(Exception):
    """The content stops before its end."""


def read_chunks(file: BinaryIO, reading: Reading) -> Iterator[bytes]:
    start, chunks = _peek(_stored(file, reading.tally), GZIP_MAGIC)
    if start == GZIP_MAGIC:
        chunks = _decompressed(chunks, reading.name)
    encoding = reading.options.encoding
    if encoding and codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig"):
        chunks = _recoded(chunks, encoding, reading.name)
    start, chunks = _peek(chunks, codecs.BOM_UTF8)
    if start == codecs.BOM_UTF8:
        yield next(chunks)[len(start) :]
    yield from chunks


def _peek(chunks: Iterator[bytes], mark: bytes) -> tuple[bytes, Iterator[bytes]]:
    """Enough of the start to tell whether it is `mark`, and all the chunks again."""
    head = b""
    while len(head) < len(mark) and mark.startswith(head) and (chunk := next(chunks, None)) is not None:
        head += chunk
    return head[: len(mark)], chain([head], chunks)


def _stored(file: BinaryIO, tally: Tally) -> Iterator[bytes]:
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


def _decompressed(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """`gzip.open` would wait for a slow pipe, and works in steps too small to be quick."""
    member = zlib.decompressobj(GZIP_WINDOW)
    try:
        for data in chunks:
            while data := data.lstrip(b"\0") if member.eof else data:  # zeros may pad a member
                if member.eof:
                    member = zlib.decompressobj(GZIP_WINDOW)
                yield member.decompress(data, CHUNK_BYTES)
                data = member.unused_data if member.eof else member.unconsumed_tail
        yield member.flush()
    except zlib.error as error:
        raise SourceError(f"{name} is a damaged gzip file ({error}). Download or compress it again.") from error
    if not member.eof:
        raise CutOffError("the gzip data is cut off here, and whatever followed is missing")


def _recoded(chunks: Iterator[bytes], encoding: str, name: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        for chunk in chunks:
            yield decoder.decode(chunk).encode()
    except UnicodeError as error:
        raise SourceError(f"{name} is not {encoding} ({error}). Give its real encoding with --encoding.") from error
    if decoder.getstate()[0]:
        raise CutOffError("the file is cut off inside a character")
