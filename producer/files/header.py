"""Finds a delimited file's header, and from it the separator. Tells a table from lines of prose."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise, takewhile, zip_longest
from statistics import median
from typing import Any

from moodwire.admission.names import ANY_TEXT, TEXT, USUAL_COLUMNS, is_guarded, listed, rank, unused
from moodwire.admission.nested import MAX_COLUMNS, Record, flattened
from moodwire.admission.roles import NoTextError
from moodwire.admission.text_column import MISSING, SAMPLE_ROWS, TextFinder, is_sentence
from moodwire.errors import SourceError, UsageError
from moodwire.posts import find_names, fold, is_sentiment
from moodwire.producer.files.formulas import unguard
from moodwire.producer.files.lines import MAX_LINE_BYTES
from moodwire.producer.reading import Block, Reading
from moodwire.sheets import DRAWN

# The csv module has only this process-wide limit, and its default is below the longest text.
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))

SEPARATORS = ",;\t|"
SEARCHED_LINES = 30
JUDGED_ROWS = 10
MOST_TITLES = 5
"""Above a table that has no header."""
MAX_HEADER_CHARACTERS = 100_000

_VALUE = re.compile(r"[+-]?\d[\d.,:/ TZ+-]*")
"""A number or a date."""
_QUOTED = re.compile(r'"[^"]*"')
_FIGURE = re.compile(r"[+-]?\d")
_RULE = re.compile(r"[-:=+]{3,}")
"""What Markdown and databases' consoles draw under a header."""
_LONE_NAME = re.compile(r"[^\s,;|]+|[^,;|\t]+\?")
"""The header of a single column: one word, or a question."""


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
        records = csv.reader(map(bytes.decode, lines), delimiter=self.separator, skipinitialspace=True)
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows += islice(filter(None, map(_trimmed, records)), SAMPLE_ROWS)
        padded = [row + [""] * (len(self.cells) - len(row)) for row in rows if row != self.cells]
        names = self.names()
        return [dict(zip(names, row, strict=False)) for row in padded or [[""] * len(names)]]


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


class Row:
    """One of a file's first records: a title, a header or a post. A quoted cell may take it over several lines."""

    def __init__(self, lines: list[str], start: int, separator: str) -> None:
        line = lines[start][:MAX_HEADER_CHARACTERS]
        reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
        try:
            record, length = next(reader), reader.line_num
        except csv.Error:
            record, length = line.replace('"', "").split(separator), 1
        self.start, self.end = start, start + length
        self.cells, self.width = _trimmed(record), len(record)
        self.filled = len(self.cells) - self.cells.count("")
        outside = _QUOTED.sub("", "".join([line, *lines[start + 1 : self.end]]))
        self.spaced = 0 < len(self.cells) - 1 <= outside.count(f"{separator} ")
        is_lone = self.width == 1 and separator != "\t"  # then the separator is only a mark in the texts
        self.header = Header(self.cells, "," if is_lone else separator, self.spaced, line.startswith('"'))
        self.below: list[Row] = []
        """The next few records, by which this one is judged."""

    @property
    def columns(self) -> Iterator[tuple[str, list[str]]]:
        """Each cell, with the values below it."""
        others = [row.cells for row in self.below if row.cells != self.cells]
        for cell, *below in zip_longest(self.cells, *others, fillvalue=""):
            yield cell, [value for value in below if value not in MISSING]

    @cached_property
    def likeness(self) -> float:
        """How much it is like the rows below. A post has more than 0, and a header less if its columns can tell."""
        names = list(filter(None, self.cells))
        if names == list(map(str, range(len(names)))):  # as pandas numbers the columns that have no names
            return -1
        return sum(_likeness(cell, below) for cell, below in self.columns if cell not in MISSING)

    @property
    def says_text(self) -> bool:
        return "text" in map(fold, self.cells)

    @property
    def names_text(self) -> bool:
        """A row that is like a post needs the very name of a text, and to be the first."""
        patterns = ANY_TEXT if self.likeness <= 0 else TEXT if self.start == 0 else ()
        # A sentence that happens to end in "text" is not a column's name.
        names = [cell for cell, below in self.columns if len(cell.split()) <= 2 and cell not in below]
        return self.says_text or any(name[:1] != "{" and rank(name, patterns) is not None for name in names)

    @property
    def is_surely_header(self) -> bool:
        """Whether it has a column's usual name besides the text's, or stands above numbers, dates or labels."""
        names = [cell for cell in self.cells if not is_sentence(cell)]
        return self.likeness < 0 or (self.likeness == 0 and any(rank(one, USUAL_COLUMNS) is not None for one in names))

    @property
    def is_split(self) -> bool:
        """Whether it has several cells, unlike prose, in which a space follows each comma."""
        return self.width > 1 and not self.spaced

    @cached_property
    def starts_table(self) -> bool:
        """Whether nearly all the rows below fit under it, and it is fuller than a title."""
        if not self.below:
            return False
        lengths = [len(row.cells) for row in self.below]
        is_post = self.likeness > 0 and self.below[0].likeness > 0 and len(self.cells) >= min(lengths)
        if not is_post and (len(self.cells) == 1 or 2 * self.filled <= median(lengths) > 2):
            return False
        alike = sum(row.width == self.width > 1 for row in self.below)
        if not (self.is_split and any(row.is_split for row in self.below)):  # like prose, so more has to speak for it
            return alike == len(self.below) > 3 or (self.is_surely_header and 2 * alike > len(self.below))
        fitting = sum(row.width > 1 and len(row.cells) <= self.width for row in self.below)
        return (alike if any(map(is_sentence, self.cells)) else fitting) >= 0.7 * len(self.below)

    def made_header(self) -> Header:
        """The header for a table that has none, of which this is the first row."""
        width = self.width if self.starts_table else 1
        names = [f"column_{position}" for position in range(1, width + 1)]
        return Header(names, self.header.separator, self.spaced and self.starts_table)

    def continues(self, header: "Row") -> bool:
        """Whether it is a further header row, such as survey tools write with each question or its code."""
        if len(header.cells) < 2 or self.cells == header.cells:
            return False
        if _RULE.fullmatch("".join(self.cells)):
            return True
        are_codes = [all(cell.startswith('{"') for cell in filter(None, row.cells)) for row in (self, *self.below)]
        if any(are_codes[:2]) and not any(are_codes[2:]):  # a last header row of JSON, which may follow this one
            return True
        # What it has in the columns that hold figures further down.
        tops = [top for top, below in self.columns if _mostly(_FIGURE.match, below)]
        if any(map(_FIGURE.match, tops)):
            return False
        pairs = list(zip(self.cells, header.cells, strict=False))
        if any(one != name and fold(one) == fold(name) for one, name in pairs) and all(tops):
            return True
        has_post = any(map(_is_statement, self.cells))
        if not self.cells[0] and tops.count("") > 1:  # only some columns have a second name
            return not has_post
        are_names = all(tops) and len(set(tops)) == len(tops)
        return are_names and ("?" in "".join(tops) or (len(tops) > 1 and not has_post))


def _likeness(cell: str, below: list[str]) -> float:
    """A cell's vote on whether it is of its column's kind. A word above numbers, dates or labels tells most."""
    for is_of_kind in (_VALUE.fullmatch, is_sentiment):
        if _mostly(is_of_kind, below or [cell]):
            return 1 if is_of_kind(cell) else -2
    if _is_statement(cell) and any(map(is_sentence, below or [cell])):
        return 1.5
    return 1 if cell in below else 0


def _mostly(fits: Callable[[Any], object], items: list[Any]) -> bool:
    return 2 * len(list(filter(fits, items))) > len(items)


def _is_statement(cell: str) -> bool:
    """A question may be a column's name."""
    return is_sentence(cell) and "?" not in cell


def _opening(block: Block, separators: str = SEPARATORS) -> list[Row]:
    """The first records that are not blank, split at the separator that divides them most evenly."""
    lines = list(map(bytes.decode, block.lines[: 2 * SEARCHED_LINES]))
    rows = max((_rows(lines, separator) for separator in separators), key=_evenness)
    return [row for row in rows if row.start < SEARCHED_LINES and not lines[row.start].startswith("sep=")]


def _rows(lines: list[str], separator: str) -> list[Row]:
    rows: list[Row] = []
    for start, line in enumerate(lines):
        is_inside_last = rows and start < rows[-1].end
        if _is_filled(line) and not is_inside_last and (row := Row(lines, start, separator)).cells:
            rows.append(row)
    for position, row in enumerate(rows, 1):
        row.below = rows[position : position + JUDGED_ROWS]
    return rows


def _evenness(rows: list[Row]) -> tuple[bool, float, int]:
    """A header that names the text tells most. Then it is the share of the records that are split, and split alike."""
    widths = Counter(row.width for row in rows if row.width > 1)
    alike = max(widths.values(), default=0) + sum(row.is_split for row in rows)
    return any(row.is_split and row.says_text for row in rows), alike / max(len(rows), 1), max(widths, default=0)


def _top(rows: list[Row], given: str | None) -> tuple[Row | None, bool]:
    """The row at which the table starts, and whether that is a header."""
    named = [row for row in rows if (find_names(row.cells, given) if given else row.names_text)]
    rows = _without_preamble(rows)
    table = next((row for row in rows if row.starts_table), None)
    for row in named:
        # A lone word above a table is its title, and a short post inside one is no header.
        is_title = row.filled == 1 and table and (len(table.below) > 2 or table.likeness <= 0)
        follows_post = table and any(one.likeness > 0 for one in rows if table.start <= one.start < row.start)
        is_post = follows_post and not row.is_surely_header
        if row.says_text or given or not (is_title or is_post or (row.spaced and table and table is not row)):
            return row, True
    if table and (table.likeness <= 0 or table in rows[:MOST_TITLES]):
        return table, table.likeness <= 0
    if not rows:
        return None, False
    first = rows[0]
    if first.likeness <= 0 and ((first.is_split and first.filled > 1) or _LONE_NAME.fullmatch(" ".join(first.cells))):
        return first, True
    is_prose = is_sentence(" ".join(first.cells)) and not _mostly(lambda row: row.is_split, rows)
    return (first if is_prose else None), False


def _without_preamble(rows: list[Row]) -> list[Row]:
    """Leaves out a few rows that hold no post and stand apart from the rest, such as an export's date and source."""
    for count, (row, following) in enumerate(pairwise(rows[: MOST_TITLES + 1]), 1):
        if row.likeness > 0 and (_FIGURE.match(row.cells[0]) or any(map(is_sentence, row.cells))):
            break
        if row.end < following.start and (count > 1 or row.filled == 1):
            return rows[count:]
    return rows


def could_be_header(first: Block) -> bool:
    """Whether a file's only line so far has columns' names."""
    return any(row.says_text or (row.is_split and (row.names_text or row.is_surely_header)) for row in _opening(first))


def is_table(first: Block) -> bool:
    """Whether a file of unknown kind is a table. Prose has commas too, so the lines below have to bear it out."""
    if first.lines[0].strip().lower() in (b"text", b'"text"'):
        return len(first.lines) > 1
    top, is_header = _top(_opening(first), None)
    if top is None or len(top.cells) == 1:
        return False
    if is_header and top.names_text:
        if not (top.is_split and top.is_surely_header):
            return top.starts_table
        return top.starts_table or (top.below[0].width > 1 if top.below else top.start == 0)
    is_borne_out = top.is_surely_header or len(top.below) > (1 if is_header and top.start == 0 else 3)
    if not (is_borne_out and top.is_split and top.starts_table):
        return False
    return _has_text(top.header, top.below[0], first) if is_header else _has_text(top.made_header(), top, first)


def _has_text(header: Header, first: Row, block: Block) -> bool:
    return bool(TextFinder(flattened(header.sample(block.lines[first.start :]))).guesses())


def find_header(blocks: Iterator[Block], reading: Reading) -> tuple[Header, Block]:
    """The header, and the lines that have arrived after it: at least one row, if the file has any."""
    separators, given = "\t" if reading.options.format == "tsv" else SEPARATORS, reading.options.text_column
    opening, rows, top, is_header = Block(1, []), [], None, False
    for block in blocks:
        opening = opening.joined(block)
        top, is_header = _top(rows := _opening(opening, separators), given)
        if (top and is_header and top.below) or len(opening.lines) > SEARCHED_LINES:
            break
    if top is None:
        raise _no_header(rows, reading)
    if not is_header:
        header = top.made_header()
        if not (find_names(header.cells, given) if given else _has_text(header, top, opening)):
            raise _no_header(rows, reading)
        _skip_titles(opening, top.start, "first row", reading)
        reading.note("it has no header, so its columns are called column_1 and so on")
        return header, opening.after(top.start)
    if len(top.cells) > MAX_COLUMNS:
        raise SourceError(f"{reading.name} has {len(top.cells)} columns. Keep at most {MAX_COLUMNS}.")
    _skip_titles(opening, top.start, "header", reading)
    end = top.end
    for further in takewhile(lambda row: row.continues(top), top.below[:3]):
        reading.tally.skip("header")
        reading.note(f"line {opening.first + further.start} is a further header row, and is skipped")
        end = further.end
    return top.header, opening.after(end)


def _is_filled(line: str) -> bool:
    return bool(line.strip(SEPARATORS + ' "\r\n'))


def _skip_titles(opening: Block, count: int, what: str, reading: Reading) -> None:
    titles = sum(_is_filled(line.decode()) for line in opening.lines[:count])
    reading.tally.skip("title", titles)
    reading.tally.skip("blank", count - titles)
    if titles:
        reading.note(f"the {what} is line {opening.first + count}, and what is above it is skipped")


def _no_header(rows: list[Row], reading: Reading) -> UsageError:
    first = next(iter([row for row in rows[:MOST_TITLES] if row.filled > 1] + rows), None)
    given = reading.options.text_column
    return NoTextError(
        f"{reading.name} has no {f'column {given!r}' if given else 'text column'}. "
        f"Its first row is {listed(first.cells if first else [])}. Name the column with --text-column, "
        "by its header or, with none, as in column_2. If each line is a post, give --format text."
    )
