"""Keeps a spreadsheet from running a cell as a formula, in a way that can be undone exactly."""

from typing import Any

OPENINGS = b"'=+-@\t\r"
"""A cell that starts with no such character is safe."""

_STARTS_FORMULA = frozenset(OPENINGS.decode()) - {"'"}


def guard(column: list[Any]) -> list[Any]:
    """Puts `'` before each string that would run, and before each that `unguard` would otherwise shorten."""
    return [
        "'" + cell if isinstance(cell, str) and cell.lstrip("'")[:1] in _STARTS_FORMULA else cell for cell in column
    ]


def unguard(column: list[Any]) -> list[Any]:
    return [
        cell[1:] if isinstance(cell, str) and cell[:1] == "'" and cell.lstrip("'")[:1] in _STARTS_FORMULA else cell
        for cell in column
    ]
