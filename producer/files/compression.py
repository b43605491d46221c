"""Decompressing as the bytes arrive. The libraries' file objects wait for a slow pipe, and work in small steps."""

import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from moodwire.errors import SourceError

STEP_BYTES = 1 << 20
INPUT_BYTES = 128 << 10
MOST_RATIO, RATIO_FROM_BYTES = 500, 100 << 20
"""Past this many bytes, content this many times its compressed size is refused. Real posts reach about 20."""
MAGIC_BYTES = 10


class CutOffError(Exception):
    """The content stops before its end."""


def _gzip() -> Any:
    from isal import igzip_lib

    return igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_GZIP)


def _bzip2() -> Any:
    import bz2

    return bz2.BZ2Decompressor()


def _xz() -> Any:
    import lzma

    return lzma.LZMADecompressor(memlimit=256 << 20)


def _zstd() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return zstd.ZstdDecompressor()


KINDS: dict[str, tuple[bytes, Callable[[], Any]]] = {
    "gzip": (rb"\x1f\x8b", _gzip),
    "bzip2": (rb"BZh\d(1AY&SY|\x17rE8P\x90)", _bzip2),
    "xz": (rb"\xfd7zXZ", _xz),
    "zstd": (rb"\x28\xb5\x2f\xfd", _zstd),
}
SUFFIX = re.compile(r"\.(gz|bz2|xz|zst)$")


def kind_of(start: bytes) -> str | None:
    return next((kind for kind, (magic, _) in KINDS.items() if re.match(magic, start)), None)


def check_ratio(name: str, expanded: int, stored: int) -> None:
    if expanded > max(RATIO_FROM_BYTES, MOST_RATIO * stored):
        raise SourceError(
            f"{name} expands to over {MOST_RATIO} times its size, the limit. If that is right, decompress it first."
        )


def decompressed(chunks: Iterator[bytes], kind: str, name: str) -> Iterator[bytes]:
    new_member = KINDS[kind][1]
    member, stored, expanded = new_member(), 0, 0
    for data in (chunk[at : at + INPUT_BYTES] for chunk in chunks for at in range(0, len(chunk), INPUT_BYTES)):
        stored += len(data)
        while (data := data.lstrip(b"\0")) if member.eof else (data or not member.needs_input):  # zeros pad a member
            if member.eof:
                member = new_member()
            try:
                part = member.decompress(data, STEP_BYTES)
            except Exception as error:  # each library has its own
                raise SourceError(
                    f"{name} is a damaged {kind} file ({error}). Download or compress it again."
                ) from error
            check_ratio(name, expanded := expanded + len(part), stored)
            data = member.unused_data if member.eof else b""
            yield part
    if not member.eof:
        raise CutOffError(f"the {kind} data is cut off here, and whatever followed is missing")
