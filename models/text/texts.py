"""Turning what a caller passes into chunks of texts, and a chunk into tokens."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from moodwire.errors import UsageError
from moodwire.models.rows import Offsets
from moodwire.models.text.alphabet import Alphabet
from moodwire.models.text.blocks import Bytes
from moodwire.models.text.scanner import PADDING, TOKEN, Tokens, find_texts, scan

CHUNK_TEXTS = 2048
CHUNK_CHARACTERS = 1 << 19
"""These bound a chunk's working arrays, which then mostly stay in the processor's cache."""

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


def is_blank(text: object) -> bool:
    """Whether a text that was accepted is missing, empty or all white space."""
    return not isinstance(text, str) or not text or text.isspace()


def cleaned(text: object) -> str:
    """A plain str that UTF-8 can hold. Surrogates that make a pair are joined, and lone ones are dropped."""
    if isinstance(text, str):
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    if is_missing(text):
        return ""
    raise UsageError(f"A text must be a str, not {type(text).__name__} ({text!r:.40}). Convert or decode it first.")


def chunks(texts: list[Any]) -> list[list[Any]]:
    """Splits texts, in order, into lists within the bounds of a chunk. A longer text is a chunk by itself."""
    if len(texts) > CHUNK_TEXTS:
        parts = [texts[start : start + CHUNK_TEXTS] for start in range(0, len(texts), CHUNK_TEXTS)]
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


def pack_texts(texts: list[Any]) -> tuple[Bytes, Offsets]:
    """Lays texts end to end as UTF-8, with spaces before each. Text i is from offsets[i] up to offsets[i + 1]."""
    buffer = bytearray()
    try:
        encode_into(texts, buffer)
    except (TypeError, ValueError, OverflowError, RecursionError):
        return pack_texts([cleaned(text) for text in texts])
    buffer += PADDING
    data, offsets = np.frombuffer(buffer, np.uint8), np.empty(len(texts) + 1, np.int64)
    return (data, offsets) if find_texts(data, offsets) else pack_texts([cleaned(text) for text in texts])


def scan_texts(texts: list[Any], alphabet: Alphabet) -> Scanned:
    data, offsets = pack_texts(texts)
    tokens, losses = np.empty(len(data), TOKEN), np.empty(len(data), np.int64)
    count = scan(data, alphabet.pages, alphabet.rows, alphabet.breaks.tables, losses, tokens, offsets)
    return Scanned(data, tokens[:count], offsets)
