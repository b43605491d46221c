"""Turning what a caller passes into chunks of texts, and a chunk into tokens."""

import math
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from moodwire.errors import UsageError
from moodwire.models.text.alphabet import Alphabet
from moodwire.models.text.blocks import Bytes
from moodwire.models.text.scanner import PADDING, TOKEN, Offsets, Tokens, scan

CHUNK_TEXTS = 1024
CHUNK_CHARACTERS = 1 << 19
"""These bound a chunk's working arrays, which then mostly stay in the processor's cache."""
BACKGROUND_CHUNK_TEXTS = 4096
"""A background thread loses more by waiting for the interpreter's lock after each kernel."""

encode_into = msgspec.msgpack.Encoder().encode_into


@dataclass(slots=True, eq=False)
class Scanned:
    data: Bytes
    """The folded texts, which the tokens' spans point into."""
    tokens: Tokens
    offsets: Offsets
    """Text i has the tokens from offsets[i] up to offsets[i + 1]."""

    def only(self, kept: NDArray[np.bool_]) -> "Scanned":
        """The same texts with only some of their tokens."""
        return Scanned(self.data, self.tokens[kept], np.concatenate([[0], np.cumsum(kept)])[self.offsets])

    def spellings(self, picked: Any) -> list[str]:
        data, tokens = self.data.tobytes(), self.tokens[picked]
        spans = zip(tokens["start"].tolist(), tokens["end"].tolist(), strict=True)
        return [data[start:end].lower().decode() for start, end in spans]


def as_list(items: Iterable[Any], name: str) -> list[Any]:
    if isinstance(items, list):
        return items
    is_table = len(getattr(items, "shape", (1,))) != 1
    if is_table or isinstance(items, str | bytes | bytearray | Mapping) or not isinstance(items, Iterable):
        raise UsageError(f"Expected a list of {name}, not one {type(items).__name__}. Pass a list or a column.")
    convert = getattr(items, "tolist", None) or getattr(items, "to_list", None)  # NumPy and pandas, or polars
    return list(convert() if convert else items)


def is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value)) or type(value).__name__ == "NAType"


def cleaned(text: object) -> str:
    """A plain str that UTF-8 can hold. Surrogates that make a pair are joined, and lone ones are dropped."""
    if isinstance(text, str):
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    if is_missing(text):
        return ""
    raise UsageError(f"A text must be a str, not {type(text).__name__} ({text!r:.40}). Convert or decode it first.")


def chunks(texts: list[Any]) -> list[list[Any]]:
    most = CHUNK_TEXTS if threading.current_thread() is threading.main_thread() else BACKGROUND_CHUNK_TEXTS
    if len(texts) > most:
        parts = [texts[start : start + most] for start in range(0, len(texts), most)]
    elif len(texts) > 1 and characters_in(texts) > CHUNK_CHARACTERS:
        parts = [texts[: len(texts) // 2], texts[len(texts) // 2 :]]
    else:
        return [texts]
    return [chunk for part in parts for chunk in chunks(part)]


def characters_in(texts: list[Any]) -> int:
    try:
        return sum(map(len, texts))
    except TypeError:
        return sum(len(cleaned(text)) for text in texts)


def scan_texts(texts: list[Any], alphabet: Alphabet) -> Scanned:
    buffer = bytearray()
    try:
        encode_into(texts, buffer)
    except (TypeError, ValueError, OverflowError, RecursionError):
        return scan_texts([cleaned(text) for text in texts], alphabet)
    buffer += PADDING
    data = np.frombuffer(buffer, np.uint8)
    tokens, offsets = np.empty(len(buffer), TOKEN), np.empty(len(texts) + 1, np.int64)
    count = scan(data, alphabet.pages, alphabet.rows, tokens, offsets)
    if count < 0:
        return scan_texts([cleaned(text) for text in texts], alphabet)
    return Scanned(data, tokens[:count], offsets)
