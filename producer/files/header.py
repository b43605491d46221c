"""Finds a delimited file's header, and from it the separator. Tells a table from lines of prose."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile, zip_longest
from typing import Any

from moodwire.admission.names import ANY_TEXT, TEXT, USUAL_COLUMNS, is_guarded, listed, rank, unused
from moodwire.admission.nested import MAX_COLUMNS, Record, flattened
from moodwire.admission.roles import NoTextError
from moodwire.admission.text_column import SAMPLE_ROWS, TextFinder, is_sentence
from moodwire.errors import SourceError, UsageError
from moodwire.posts import find_names, fold, is_sentiment
from moodwire.producer.files.formulas import unguard
from moodwire.producer.reading import Block, Reading
from moodwire.sheets import DRAWN

SEPARATORS = ",;\t|"
SEARCHED_LINES = 30
JUDGED_ROWS = 10
MAX_HEADER_CHARACTERS = 100_000

_VALUE = re.compile(r"[+-]?\d[\d.,:/ TZ+-]*")
"""A number or a date."""
_QUOTED = re.compile(r'"[^"]*"')
_FIGURE = re.compile(r"[+-]?\d")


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
        rows = first_rows([line.decode() for line in lines[: 2 * SAMPLE_ROWS]], self.separator, SAMPLE_ROWS)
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
    """A record that might be the header, with one of the separators. A quoted cell may take it over several lines."""

    def __init__(self, lines: list[str], row: int, separator: str) -> None:
        line = lines[row][:MAX_HEADER_CHARACTERS]
        reader = csv.reader([line, *lines[row + 1 :]], delimiter=separator, skipinitialspace=True, strict=True)
        try:
            self.cells = _trimmed(next(reader))
            self.row, self.end = row, row + reader.line_num
        except csv.Error:
            self.cells = next(iter(first_rows([line], separator, 1)), [])
            self.row, self.end = row, row + 1
        self._below = lines[self.end :]
        self.filled = len(self.cells) - self.cells.count("")
        outside = _QUOTED.sub("", line)
        spaced = len(self.cells) > 1 and outside.count(f"{separator} ") >= len(self.cells) - 1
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
        return any(
            len(cell.split()) <= 2 and cell[:1] != "{" and rank(cell, ANY_TEXT) is not None for cell in self.cells
        )

    @property
    def usual_names(self) -> int:
        """How many kinds of column, apart from the text, go by a usual name."""
        return len({rank(cell, USUAL_COLUMNS) for cell in self.cells} - {None})

    @property
    def could_be_names(self) -> bool:
        """Unlike a row, it has no number, no label, no sentence but a question, and no cell that recurs below."""
        if any(_VALUE.fullmatch(cell) or (is_sentence(cell) and "?" not in cell) for cell in self.cells):
            return False
        if any(all(map(is_sentiment, column)) for column in zip(self.cells, *self.rows, strict=False)):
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

    @property
    def starts_table(self) -> bool:
        """Whether it has as many cells as the records below, which prose with commas seldom has for long."""
        alike = sum(len(row) == len(self.cells) for row in self.rows)
        if self.header.spaced:
            return alike == len(self.rows) > 3
        return len(self.cells) > 1 and alike >= 0.7 * len(self.rows)

    def made_header(self) -> Header:
        """The header for a table that has none, of which this is the first row."""
        width = max(map(len, [self.cells, *self.rows])) if self.starts_table else 1
        names = [f"column_{position}" for position in range(1, width + 1)]
        return Header(names, self.header.separator, self.header.spaced and self.starts_table)

    def continues(self, header: "Candidate") -> bool:
        """Whether it is a further header row, such as survey tools write with each question or its code."""
        columns = list(zip_longest(self.cells, *self.rows, fillvalue=""))
        # What it has in the columns that hold figures further down.
        tops = [top for top, *cells in columns if 0 < len(cells) <= 2 * len(list(filter(_FIGURE.match, cells)))]
        if len(header.cells) < 2 or self.cells == header.cells:
            return False
        are_codes = [all(cell.startswith('{"') for cell in filter(None, row)) for row in (self.cells, *self.rows)]
        if any(are_codes[:2]) and not any(are_codes[2:]):  # a last header row of JSON, which may follow this one
            return True
        if any(map(_FIGURE.match, tops)):
            return False
        pairs = list(zip(self.cells, header.cells, strict=False))
        if any(one != name and fold(one) == fold(name) for one, name in pairs) and all(tops):
            return True
        has_post = any(is_sentence(cell) and "?" not in cell for cell in self.cells)
        if not self.cells[0] and tops.count("") > 1:  # only some columns have a second name
            return not has_post
        are_names = all(tops) and len(set(tops)) == len(tops)
        return are_names and ("?" in "".join(tops) or (len(tops) > 1 and not has_post))


def could_be_header(line: bytes) -> bool:
    candidates = _candidates([line.decode()], SEPARATORS)
    return any(one.says_text or (one.is_clear and (one.names_text() or one.usual_names)) for one in candidates)


def is_table(first: Block) -> bool:
    """Whether a file of unknown kind is a table. Prose has commas too, so the lines below have to bear it out."""
    lines = _opening(first)
    if lines[0].strip().lower() in ("text", '"text"'):
        return len(lines) > 1
    candidates = _candidates(lines, SEPARATORS)
    if any(_is_borne_out(one, first) for one in candidates if one.filled > 1):
        return True
    top = _first_row(candidates, None)
    return bool(top and top.starts_table and not top.header.spaced and len(top.rows) > 3 and _has_text(top, first))


def _opening(block: Block) -> list[str]:
    return list(map(bytes.decode, block.lines[: 2 * SEARCHED_LINES]))


def _has_text(first_row: Candidate, block: Block) -> bool:
    return bool(TextFinder(flattened(first_row.made_header().sample(block.lines[first_row.row :]))).guesses())


def _is_borne_out(one: Candidate, first: Block) -> bool:
    if not one.names_text():
        is_table = not one.header.spaced and (one.row == 0 or one.usual_names) and one.heads_table
        return bool(is_table and TextFinder(flattened(one.header.sample(first.lines[one.end :]))).by_content())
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
    separators, given = "\t" if reading.options.format == "tsv" else SEPARATORS, reading.options.text_column
    opening, found, candidates = Block(1, []), None, []
    for block in blocks:
        opening = opening.joined(block)
        candidates = _candidates(_opening(opening), separators)
        found = _likeliest(candidates, given)
        if (found and found.rows) or len(opening.lines) > SEARCHED_LINES:
            break
    if first := _first_row(candidates, found):
        if not found and len(first.cells) > 1 and first.could_be_names and not given:
            found = first
        elif find_names(first.made_header().cells, given) if given else _has_text(first, opening):
            _skip_titles(opening, first.row, "first row", reading)
            reading.note("it has no header, so its columns are called column_1 and so on")
            return first.made_header(), opening.after(first.row)
    if found is None:
        raise _no_header(candidates, reading)
    if len(found.cells) > MAX_COLUMNS:
        raise SourceError(f"{reading.name} has {len(found.cells)} columns. Keep at most {MAX_COLUMNS}.")
    _skip_titles(opening, found.row, "header", reading)
    end = found.end
    for further in takewhile(lambda one: one.continues(found), [one for one in candidates if one.row >= end][:3]):
        reading.tally.skip("header")
        reading.note(f"line {opening.first + further.row} is a further header row, and is skipped")
        end = further.end
    return found.header, opening.after(end)


def _candidates(lines: list[str], separators: str) -> list[Candidate]:
    """For each of the first records that is not blank, its best split."""
    found: list[Candidate] = []
    for row, line in enumerate(lines[:SEARCHED_LINES]):
        if _is_filled(line) and not (found and row < found[-1].end):
            likely = [one for one in separators if one in line or line.count('"') % 2] or separators[0]
            splits = [Candidate(lines, row, separator) for separator in likely]
            splits = [one for one in splits if one.filled > 1] or splits
            found.append(max(splits, key=_promise) if len(splits) > 1 else splits[0])
    return found


def _promise(split: Candidate) -> tuple[bool, bool, int, int]:
    return split.names_text(), split.starts_table, split.filled, split.end


def _first_row(candidates: list[Candidate], header: Candidate | None) -> Candidate | None:
    """The first row of a table that may have no header. A short row further down can look like one."""
    first = next((one for one in candidates[:5] if one.starts_table), None)
    if header is None:
        is_prose = all(one.filled == 1 or one.header.spaced for one in candidates)
        starts_with_post = bool(candidates) and is_sentence(" ".join(candidates[0].cells))
        return first or (candidates[0] if is_prose and starts_with_post else None)
    if not first or first.row >= header.row or first.filled < header.filled or first.header.spaced:
        return None
    is_sure = header.heads_values or header.usual_names or any(rank(cell, TEXT) is not None for cell in header.cells)
    return first if not is_sure and any(map(is_sentence, first.cells)) else None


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
    if any(one.starts_table and not one.header.spaced and len(one.rows) > 2 for one in candidates[:5]):
        # A lone word above a table is its title.
        tables, named = ([one for one in some if one.filled > 1] for some in (tables, named))
    tables.sort(key=lambda one: one.filled == 1)
    fuller = [one for one in tables if not named or one.filled > named[0].filled]
    return next(iter(fuller + named), None)


def _is_filled(line: str) -> bool:
    return bool(line.strip(SEPARATORS + ' "\r\n'))


def _skip_titles(opening: Block, rows: int, what: str, reading: Reading) -> None:
    titles = sum(map(_is_filled, _opening(opening)[:rows]))
    reading.tally.skip("title", titles)
    reading.tally.skip("blank", rows - titles)
    if titles:
        reading.note(f"the {what} is line {opening.first + rows}, and what is above it is skipped")


def _no_header(candidates: list[Candidate], reading: Reading) -> UsageError:
    first = next(iter([one for one in candidates[:5] if one.filled > 1] + candidates), None)
    given = reading.options.text_column
    return NoTextError(
        f"{reading.name} has no {f'column {given!r}' if given else 'text column'}. "
        f"Its first row is {listed(first.cells if first else [])}. Name the column with --text-column, "
        "by its header or, with none, as in column_2. If each line is a post, give --format text."
    )
