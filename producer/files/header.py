"""Finds a delimited file's header, and from it the separator. Tells a table from lines of prose."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from moodwire.admission.names import ANY_TEXT, USUAL_COLUMNS, is_guarded, listed, rank, unused
from moodwire.admission.nested import MAX_COLUMNS, Record, flattened
from moodwire.admission.text_column import SAMPLE_ROWS, TextFinder, is_sentence
from moodwire.errors import SourceError, UsageError
from moodwire.posts import find_names, fold
from moodwire.producer.files.formulas import unguard
from moodwire.producer.files.lines import decoded
from moodwire.producer.reading import Block, Reading
from moodwire.sheets import DRAWN

SEPARATORS = ",;\t|"
SEARCHED_LINES = 30
JUDGED_ROWS = 10
MAX_HEADER_CHARACTERS = 100_000

_VALUE = re.compile(r"[+-]?\d[\d.,:/ TZ+-]*")
"""A number or a date."""


@dataclass(frozen=True)
class Header:
    cells: list[str]
    """Trimmed, and without the empty ones at the end."""
    separator: str
    spaced: bool = False
    """Whether a space follows each separator."""
    opens_quoted: bool = False

    def unguarded(self, cells: list[Any]) -> list[Any]:
        """Cells as they were before moodwire made them safe for a spreadsheet, if it wrote the file."""
        return unguard(cells, self.opens_quoted or DRAWN in self.cells) if is_guarded(self.cells) else cells

    def names(self) -> list[str]:
        """A different name for every column."""
        cells = self.unguarded(self.cells)
        names: list[str] = []
        for position, cell in enumerate(cells, 1):
            names.append(cell if cell and cell not in names else unused(cell or f"column_{position}", cells + names))
        return names

    def sample(self, lines: list[bytes]) -> list[Record]:
        """The first rows under the header, read leniently."""
        rows = first_rows(
            [line.decode(errors="replace") for line in lines[: 2 * SAMPLE_ROWS]], self.separator, SAMPLE_ROWS
        )
        padded = [row + [""] * (len(self.cells) - len(row)) for row in rows if row != self.cells]
        names = self.names()
        return [dict(zip(names, row, strict=False)) for row in padded or [[""] * len(names)]]


def first_rows(lines: list[str], separator: str, most: int) -> list[list[str]]:
    """The first rows that are not blank, trimmed, as far as they can be parsed."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        parsed = map(_trimmed, csv.reader(lines, delimiter=separator, skipinitialspace=True))
        rows += islice(filter(None, parsed), most)
    return rows


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


class Candidate:
    """A line that might be the header, with one of the separators."""

    def __init__(self, lines: list[str], row: int, separator: str) -> None:
        self.row = row
        self._below = lines[row + 1 :]
        line = lines[row][:MAX_HEADER_CHARACTERS]
        self.cells = next(iter(first_rows([line], separator, 1)), [])
        self.filled = len(self.cells) - self.cells.count("")
        spaced = len(self.cells) > 1 and line.count(f"{separator} ") >= len(self.cells) - 1
        self.header = Header(self.cells, separator, spaced, line.startswith('"'))

    @cached_property
    def rows(self) -> list[list[str]]:
        return first_rows(self._below, self.header.separator, JUDGED_ROWS)

    @property
    def says_text(self) -> bool:
        return "text" in map(fold, self.cells)

    def names_text(self, given: str | None = None) -> bool:
        if given is not None:
            return bool(find_names(self.cells, given))
        # A sentence that happens to end in "text" is not a column's name.
        return any(len(cell.split()) <= 2 and rank(cell, ANY_TEXT) is not None for cell in self.cells)

    @property
    def usual_names(self) -> int:
        """How many kinds of column, apart from the text, go by a usual name."""
        return len({rank(cell, USUAL_COLUMNS) for cell in self.cells} - {None})

    @property
    def could_be_names(self) -> bool:
        """Unlike a row, it has no number, no sentence other than a question, and no cell that recurs below."""
        if any(_VALUE.fullmatch(cell) or (is_sentence(cell) and "?" not in cell) for cell in self.cells):
            return False
        positioned = {(position, cell) for position, cell in enumerate(self.cells) if cell}
        return all(positioned.isdisjoint(enumerate(row)) for row in self.rows if row != self.cells)

    @property
    def heads_values(self) -> bool:
        """Whether some column has only numbers or dates under a name that is none."""
        columns = zip(self.cells, *(row for row in self.rows if len(row) >= len(self.cells)), strict=False)
        return any(
            not _VALUE.fullmatch(name) and cells and all(map(_VALUE.fullmatch, cells)) for name, *cells in columns
        )

    @property
    def is_aligned(self) -> bool:
        """Whether nearly all the rows below have about as many cells. Their last cells may be empty."""
        fitting = [row for row in self.rows if 1 < len(row) <= len(self.cells) + 1 or row[0] in self.cells]
        return len(self.cells) > 1 and bool(fitting) and len(fitting) >= 0.75 * len(self.rows)

    @property
    def has_spaced_rows(self) -> bool:
        """Whether a space follows every separator below, as in prose."""
        separator = self.header.separator
        return all(line.count(separator) == line.count(f"{separator} ") for line in self._below)

    @property
    def is_clear(self) -> bool:
        """Unlike "nice, post", which has a text column's name too but is prose."""
        return self.filled > 1 and (self.says_text or (self.could_be_names and not self.header.spaced))

    @property
    def heads_table(self) -> bool:
        """Whether the rows below show it to be a header, though no cell is named as a text is."""
        if len(self.cells) == 1:
            one_name = len(self.cells[0].split()) == 1 or self.cells[0].endswith("?")
            return (
                self.row == 0
                and one_name
                and self.could_be_names
                and not any(mark in self.cells[0] for mark in SEPARATORS)
            )
        if not self.is_aligned or 2 * self.filled <= max(map(len, self.rows)):
            return False
        like_names = self.usual_names > 0 or all(len(cell.split()) <= 1 or "?" in cell for cell in self.cells)
        return self.heads_values or (like_names and self.could_be_names and not self.header.spaced)


def could_be_header(line: bytes) -> bool:
    candidates = _candidates([line.decode(errors="replace")], SEPARATORS)
    return any(one.says_text or (one.is_clear and (one.names_text() or one.usual_names)) for one in candidates)


def has_header(first: Block) -> bool:
    """Whether a file of unknown kind is a table. Prose has commas too, so the lines below have to bear it out."""
    lines = [line.decode(errors="replace") for line in first.lines[: 2 * SEARCHED_LINES]]
    if lines[0].strip().lower() in ("text", '"text"'):
        return len(lines) > 1
    return any(_is_borne_out(one, first) for one in _candidates(lines, SEPARATORS) if one.filled > 1)


def _is_borne_out(one: Candidate, first: Block) -> bool:
    if not one.names_text():
        is_table = not one.header.spaced and (one.row == 0 or one.usual_names) and one.heads_table
        return bool(is_table and TextFinder(flattened(one.header.sample(first.lines[one.row + 1 :]))).by_content())
    if not one.is_clear:
        return False
    if not one.rows:
        return one.row == 0 and not one.header.spaced and one.usual_names > 0
    if one.header.spaced:
        return one.is_aligned and (one.heads_values or one.usual_names > 0)
    if one.usual_names:
        return one.is_aligned or len(one.rows[0]) > 1
    return one.is_aligned and (one.heads_values or not one.has_spaced_rows)


def find_header(blocks: Iterator[Block], reading: Reading) -> tuple[Header, Block]:
    """The header, and the lines that have arrived after it: at least one row, if the file has any."""
    separators = "\t" if reading.options.format == "tsv" else SEPARATORS
    opening, found, candidates = Block(1, []), None, []
    for block in blocks:
        opening = opening.joined(block)
        lines = [line.decode(errors="replace") for line in opening.lines[: 2 * SEARCHED_LINES]]
        candidates = _candidates(lines, separators)
        found = _likeliest(candidates, reading.options.text_column)
        if (found and found.rows) or len(lines) > SEARCHED_LINES:
            break
    above = decoded(Block(opening.first, opening.lines[: found.row + 1 if found else SEARCHED_LINES]), reading)
    if found is None:
        raise _no_header(candidates, reading)
    _skip_titles(above[: found.row], opening.first + found.row, reading)
    if len(found.cells) > MAX_COLUMNS:
        raise SourceError(f"{reading.name} has {len(found.cells)} columns. Keep at most {MAX_COLUMNS}.")
    return found.header, opening.after(found.row + 1)


def _candidates(lines: list[str], separators: str) -> list[Candidate]:
    """For each of the first lines that is not blank, its best split."""
    found = []
    for row, line in enumerate(lines[:SEARCHED_LINES]):
        if _is_filled(line):
            splits = [
                Candidate(lines, row, separator)
                for separator in [one for one in separators if one in line] or separators[0]
            ]
            found.append(max(splits, key=lambda one: (one.names_text(), one.filled)))
    return found


def _likeliest(candidates: list[Candidate], given: str | None) -> Candidate | None:
    """The first line that names the text column, unless that is a title such as "Reviews" above a fuller header."""
    named = [
        one
        for one in candidates
        if one.names_text(given) and (one.row == 0 or one.is_clear or one.could_be_names or given)
    ]
    if named and (named[0].says_text or named[0].is_clear):
        return named[0]
    tables = [one for one in named if one.is_clear] or [one for one in candidates if one.heads_table]
    tables.sort(key=lambda one: one.filled == 1)
    fuller = [one for one in tables if not named or one.filled > named[0].filled]
    return next(iter(fuller + named), None)


def _is_filled(line: str) -> bool:
    return bool(line.strip(SEPARATORS + ' "\r\n'))


def _skip_titles(lines: list[str], header_line: int, reading: Reading) -> None:
    titles = sum(map(_is_filled, lines))
    reading.tally.skip("title", titles)
    reading.tally.skip("blank", len(lines) - titles)
    if titles:
        reading.note(f"the header is line {header_line}, and what is above it is skipped")


def _no_header(candidates: list[Candidate], reading: Reading) -> UsageError:
    first = next(iter([one for one in candidates[:5] if one.filled > 1] + candidates), None)
    given = reading.options.text_column
    return UsageError(
        f"{reading.name} has no {f'column {given!r}' if given else 'text column'}. "
        f"Its first row is {listed(first.cells if first else [])}. Name the column with --text-column, "
        "add a header if there is none, or use --format text if each line is a post."
    )
