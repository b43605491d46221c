"""Cells of any JSON type as the scalars that a post can hold."""

from typing import Any

import msgspec

from moodwire.posts import Value

WIRE_INTEGERS = range(-(1 << 63), 1 << 63)

_TEXT_TYPES = {str, type(None)}
_SCALAR_TYPES = {*_TEXT_TYPES, float, bool}
_json = msgspec.json.Encoder().encode


def as_texts(column: list[Any]) -> list[str | None]:
    if set(map(type, column)) <= _TEXT_TYPES:
        return column
    return [cell if type(cell) in _TEXT_TYPES else _json(cell).decode() for cell in column]


def as_scalars(column: list[Any]) -> list[Value]:
    """Nested values, and integers too long for the wire, become JSON text."""
    if set(map(type, column)) <= _SCALAR_TYPES:
        return column
    return [
        cell if type(cell) in _SCALAR_TYPES or (type(cell) is int and cell in WIRE_INTEGERS) else _json(cell).decode()
        for cell in column
    ]
