"""Keeps a spreadsheet from running a cell as a formula, in a way that can be undone exactly.

Version 0.1 guarded only a formula at a cell's very start, so it wrote `' =1` for the text `' =1`, and not for ` =1`.
A CSV file that needs the wider rule says so by putting quotes round the first name of its header.
"""

import re
from typing import Any

_NARROW = re.compile(r"'*[=+\-@\t\r]")
_WIDE = re.compile(r"'*(?:[\t\r]|[\s\u200b\ufeff]*[=+\-@＝＋－＠])")
_NUMBER = re.compile(r" *[+-](?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?%? *", re.ASCII)

SURE_STARTS = b"=@"
DOUBTFUL_STARTS = bytes([*range(ord(" ") + 1), *b"'+-\xc2\xe1\xe2\xe3\xef"])
"""By its first byte in UTF-8, a cell is sure to need the guard, may need it, or else does not."""


def guard(column: list[Any]) -> list[Any]:
    """Puts `'` before each string that would run, and before each that `unguard` would otherwise shorten."""
    return [
        "'" + cell if isinstance(cell, str) and _WIDE.match(cell) and not _NUMBER.fullmatch(cell) else cell
        for cell in column
    ]


def unguard(column: list[Any], wide: bool = True) -> list[Any]:
    may_run = (_WIDE if wide else _NARROW).match
    return [cell[1:] if isinstance(cell, str) and cell[:1] == "'" and may_run(cell) else cell for cell in column]


def needs_wide_rule(guarded: str) -> bool:
    return not _NARROW.match(guarded)
