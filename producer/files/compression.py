"""Decompressing as the bytes arrive, with a guard against files that expand out of all proportion.

It uses the libraries' decompressor objects rather than their `open`. isal's `open` waits for a slow pipe to fill its
buffer and loses the last megabyte of a cut-off file, and the standard library's gzip is much slower.
"""

import bz2
import lzma
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from zipfile import ZipInfo

from isal import igzip_lib

from moodwire.errors import SourceError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

STEP_BYTES = 1 << 20
INPUT_BYTES = 128 << 10
MOST_RATIO, RATIO_FROM_BYTES = 500, 100 << 20
"""Past this many bytes, content this many times its compressed size is refused. Real posts reach about 20."""
ZSTD_OPTIONS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
"""Reddit's dumps are made with `zstd --long=31`, which is more than the library accepts by default."""


class CutOffError(Exception):
    """The content stops before its end."""


KINDS: dict[str, tuple[bytes, Callable[[], Any]]] = {
    "gzip": (rb"\x1f\x8b", partial(igzip_lib.IgzipDecompressor, flag=igzip_lib.DECOMP_GZIP)),
    "bzip2": (rb"BZh\d(1AY&SY|\x17rE8P\x90)", bz2.BZ2Decompressor),
    "xz": (rb"\xfd7zXZ", partial(lzma.LZMADecompressor, memlimit=256 << 20)),
    "zstd": (rb"\x28\xb5\x2f\xfd", partial(zstd.ZstdDecompressor, options=ZSTD_OPTIONS)),
}
"""For each kind, what its files start with, and what makes a decompressor."""
SUFFIX = re.compile(r"\.(gz|bz2|xz|zst)$")


def kind_of(start: bytes) -> str | None:
    return next((kind for kind, (magic, _) in KINDS.items() if re.match(magic, start)), None)


def check_ratio(name: str, expanded: int, stored: int) -> None:
    if expanded > max(RATIO_FROM_BYTES, MOST_RATIO * stored):
        raise SourceError(
            f"{name} expands to over {MOST_RATIO} times its size, the limit. If that is right, decompress it first, "
            "or save it as CSV."
        )


def check_zip(name: str, members: list[ZipInfo]) -> None:
    check_ratio(name, sum(member.file_size for member in members), sum(member.compress_size for member in members))


def decompressed(chunks: Iterator[bytes], kind: str, name: str) -> Iterator[bytes]:
    """A file may be several compressed members one after another, with zeros as padding between them."""
    new_member = KINDS[kind][1]
    member, stored, expanded = new_member(), 0, 0
    for data in _in_pieces(chunks):
        stored += len(data)
        while data or not (member.eof or member.needs_input):
            if member.eof:
                if not (data := data.lstrip(b"\0")):
                    break
                member = new_member()
            try:
                part = member.decompress(data, STEP_BYTES)
            except Exception as error:  # each library has its own
                raise SourceError(
                    f"{name} is a damaged {kind} file ({error}). Download or compress it again."
                ) from error
            expanded += len(part)
            check_ratio(name, expanded, stored)
            data = member.unused_data if member.eof else b""
            yield part
    if not member.eof:
        raise CutOffError(f"the {kind} data is cut off here, and whatever followed is missing")


def _in_pieces(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A decompressor copies the input that it has not used yet, so it is given little at a time."""
    for chunk in chunks:
        for start in range(0, len(chunk), INPUT_BYTES):
            yield chunk[start : start + INPUT_BYTES]
