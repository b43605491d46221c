"""Cells of any type as the scalars that a post can hold."""

import math
from datetime import date
from typing import Any

import msgspec

from moodwire.posts import TEXT_FIELDS, Value, is_repost

WIRE_INTEGERS = range(-(1 << 63), 1 << 63)
EXACT_FLOATS = 1 << 53
LIST_FIELDS = ("topics", "lang")
MISSING_TYPES = ("NAType", "NaTType")
"""The types of pandas' missing values, by name, as pandas may not be installed."""

_TEXT_TYPES = {str, type(None)}
_json = msgspec.json.Encoder(enc_hook=str).encode


def as_field(name: str, column: list[Any]) -> list[Any]:
    """A column with the types that its field takes. One that has them already is returned itself."""
    if set(map(type, column)) <= _TEXT_TYPES:
        return column
    if name == "repost":
        return ["true" if is_repost(cell) else None for cell in column]
    if name in LIST_FIELDS:
        column = list(map(_joined, column))
    if name in ("id", "repost_of", "author") and float in map(type, column):  # pandas' whole numbers, beside a gap
        column = [
            int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) <= EXACT_FLOATS else cell
            for cell in column
        ]
    return as_texts(column) if name in TEXT_FIELDS else as_scalars(column)


def as_texts(column: list[Any]) -> list[str | None]:
    if set(map(type, column)) <= _TEXT_TYPES:
        return column
    return [as_text(_scalar(cell)) for cell in column]


def as_scalars(column: list[Any]) -> list[Value]:
    """Nested values, and integers too long for msgpack, become JSON text. NaN is a missing value."""
    types = set(map(type, column))
    if types <= _TEXT_TYPES | {bool} or (types == {int} and _all_fit(column)):
        return column
    if types == {float} and not any(map(math.isnan, column)):
        return column
    return list(map(_scalar, column))


def as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else _json(value).decode()


def is_missing(cell: Any) -> bool:
    """Whether a cell is None, NaN, or one of pandas' missing values."""
    return cell is None or type(cell).__name__ in MISSING_TYPES or (isinstance(cell, float) and math.isnan(cell))


def without_surrogates(cell: Any) -> Any:
    """UTF-8 cannot hold half a surrogate pair, so that becomes U+FFFD. Whole pairs are joined."""
    return cell.encode("utf-16", "surrogatepass").decode("utf-16", "replace") if isinstance(cell, str) else cell


def _all_fit(numbers: list[int]) -> bool:
    return min(numbers) in WIRE_INTEGERS and max(numbers) in WIRE_INTEGERS


def _joined(cell: Any) -> Any:
    cell = _from_numpy(cell)
    return ",".join(map(str, cell)) if isinstance(cell, list | tuple | set) else cell


def _from_numpy(cell: Any) -> Any:
    return cell.tolist() if hasattr(cell, "tolist") else cell


def _scalar(cell: Any) -> Value:
    if type(cell) in _TEXT_TYPES:
        return cell  # type: ignore[no-any-return]
    cell = _from_numpy(cell)
    if is_missing(cell):
        return None
    if isinstance(cell, float) or (isinstance(cell, int) and int(cell) in WIRE_INTEGERS):
        return cell
    if isinstance(cell, date):
        return cell.isoformat()
    return as_text(cell) if isinstance(cell, int | dict | list | tuple) else str(cell)
