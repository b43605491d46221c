"""JSON from bytes, with every way of failing turned into a PayloadError."""

import json
import re
from typing import Any, TypeVar

import msgspec

from moodwire.errors import PayloadError

T = TypeVar("T")

OBJECT = msgspec.json.Decoder(dict[str, Any])

_SURROGATE = re.compile("[\ud800-\udfff]")


class ShapeError(PayloadError):
    """JSON of another shape than the decoder's."""


class EncodingError(PayloadError):
    """Bytes that are not UTF-8."""

    def __str__(self) -> str:
        return "not valid UTF-8"


def require_utf8(raw: bytes) -> None:
    """A typed decoder does not check the fields that it skips."""
    try:
        raw.decode()
    except UnicodeDecodeError as error:
        raise EncodingError from error


def parse(raw: bytes, decoder: msgspec.json.Decoder[T]) -> T:
    try:
        try:
            return decoder.decode(raw)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            return decoder.decode(_mended(raw))
    except msgspec.ValidationError as error:
        raise ShapeError(f"JSON of an unexpected shape ({error})") from error
    except UnicodeDecodeError as error:
        raise EncodingError from error
    except RecursionError as error:
        raise PayloadError("JSON that is nested too deeply") from error
    except (msgspec.DecodeError, ValueError) as error:
        cause = f"{error.msg}, character {error.pos + 1}" if isinstance(error, json.JSONDecodeError) else error
        raise PayloadError(f"broken or cut-off JSON ({cause})") from error


def _mended(raw: bytes) -> bytes:
    """Strict JSON from what real writers emit: half a surrogate pair, NaN, a bare tab, a byte-order mark."""
    value = json.loads(raw.decode("utf-8-sig"), strict=False, parse_constant=lambda _: None)
    return _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)).encode()
