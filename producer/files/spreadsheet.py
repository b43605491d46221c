"""Keeps a spreadsheet from running a cell as a formula, in a way that can be undone exactly."""

import re
from typing import Any

OPENINGS = b"'=+-@\t\r"
"""A cell that starts with no such character is safe."""

_RUNNABLE = re.compile(r"'*[=+\-@\t\r]")


def guard(column: list[Any]) -> list[Any]:
    """Puts `'` before each string that would run, and before each that `unguard` would otherwise shorten."""
    return ["'" + cell if isinstance(cell, str) and _RUNNABLE.match(cell) else cell for cell in column]


def unguard(column: list[Any]) -> list[Any]:
    return [
        cell[1:] if isinstance(cell, str) and cell and cell[0] == "'" and _RUNNABLE.match(cell) else cell
        for cell in column
    ]
