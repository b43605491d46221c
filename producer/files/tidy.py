"""Splits a block of tidy delimited rows in one go, with no list made for each row."""

from typing import Any, NamedTuple

import numpy as np

QUOTE, LINE_FEED, RETURN = b'"\n\r'
MARK, DROPPED = b"\xff", b"\xfe"
"""UTF-8 never holds these bytes."""


class Tidy(NamedTuple):
    columns: list[list[str]]
    ends: list[int]
    """For each row, how many lines have been read at its end."""


def split_tidy(block: bytes, separator: str, width: int) -> Tidy | None:
    """None unless every row is whole, has `width` cells, and has quotes only around cells or doubled inside them."""
    if not block.endswith(b"\n") or MARK in block or DROPPED in block:
        return None
    data, between = np.frombuffer(block, np.uint8).copy(), ord(separator)
    places = np.flatnonzero((data == QUOTE) | (data == between) | (data == LINE_FEED) | (data == RETURN))
    kinds = data[places]
    quotes, outside = places[kinds == QUOTE], ~np.logical_xor.accumulate(kinds == QUOTE)
    opening, closing, returns = quotes[::2], quotes[1::2], places[outside & (kinds == RETURN)]
    bounds = places[outside & ((kinds == between) | (kinds == LINE_FEED))]
    ends_row = data[bounds] == LINE_FEED
    if not (
        outside[-1]
        and _all_among(data[opening - 1], between, LINE_FEED, QUOTE)
        and _all_among(data[closing + 1], between, LINE_FEED, QUOTE, RETURN)
        and _all_among(data[returns + 1], LINE_FEED)
        and len(bounds) == width * np.count_nonzero(ends_row)
        and ends_row[width - 1 :: width].all()
    ):
        return None
    ends = np.flatnonzero(outside[kinds == LINE_FEED]) + 1
    data[np.concatenate([opening[data[opening - 1] != QUOTE], closing, returns])] = ord(DROPPED)
    data[bounds] = ord(MARK)
    try:
        cells = list(map(bytes.decode, data[:-1].tobytes().replace(DROPPED, b"").split(MARK)))
    except UnicodeDecodeError:
        return None
    return Tidy([cells[position::width] for position in range(width)], ends.tolist())


def _all_among(found: Any, *allowed: int) -> bool:
    return not found.tobytes().translate(None, bytes(allowed))
