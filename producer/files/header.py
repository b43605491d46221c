"""Finds a delimited file's header, and from it the separator."""

import csv
from collections.abc import Iterator
from typing import NamedTuple

from moodwire.errors import SourceError, UsageError
from moodwire.posts import MAX_FIELDS, fold
from moodwire.producer.files.lines import decoded
from moodwire.producer.files.names import TEXT, is_guarded, listed, unused
from moodwire.producer.files.spreadsheet import unguard
from moodwire.producer.reading import Block, Reading

SEPARATORS = ",;\t|"
SEARCHED_LINES = 30
MAX_COLUMNS = MAX_FIELDS - 2
"""A post gains an id, and a result its entry."""
MAX_HEADER_CHARACTERS = 100_000


class Header(NamedTuple):
    cells: list[str]
    """Trimmed, and without the empty ones at the end."""
    separator: str
    spaced: bool
    """Whether a space follows each separator."""

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def says_text(self) -> bool:
        return "text" in map(fold, self.cells)

    @property
    def is_clear(self) -> bool:
        """Unlike "nice, post", which has a text column's name too but is prose."""
        short = all(len(cell.split()) <= 3 for cell in self.cells)
        return self.filled > 1 and (self.says_text or (short and not self.spaced))

    def names(self) -> list[str]:
        """A different name for every column."""
        cells = unguard(self.cells) if is_guarded(self.cells) else self.cells
        names: list[str] = []
        for position, cell in enumerate(cells, 1):
            names.append(cell if cell and cell not in names else unused(cell or f"column_{position}", cells + names))
        return names


def has_header(first: Block) -> bool:
    """Whether a file of unknown kind is a table. Prose has commas too, so the header has to be a clear one."""
    lines = list(filter(_is_filled, (line.decode(errors="replace") for line in first.lines[:SEARCHED_LINES])))
    for row, line in enumerate(lines):
        header = _as_header(line, SEPARATORS, None)
        if header and header.is_clear:
            below = [_split(later, header.separator) for later in lines[row + 1 : row + 3]]
            if all(len(later.cells) > 1 for later in below) and (below or row == 0):
                return True
    return bool(lines) and lines[0].strip().lower() in ("text", '"text"')


def find_header(blocks: Iterator[Block], reading: Reading) -> tuple[Header, Block]:
    """The header, and the lines after it in its block."""
    separators = "\t" if reading.options.format == "tsv" else SEPARATORS
    above: list[str] = []
    for block in blocks:
        lines = decoded(Block(block.first, block.lines[: SEARCHED_LINES - len(above)]), reading)
        if found := _first_header(lines, separators, reading.options.text_column):
            row, header = found
            _skip_titles(above + lines[:row], block.first + row, reading)
            if len(header.cells) > MAX_COLUMNS:
                raise SourceError(f"{reading.name} has {len(header.cells)} columns. Keep at most {MAX_COLUMNS}.")
            return header, block.after(row + 1)
        above += lines
        if len(above) >= SEARCHED_LINES:
            break
    raise _no_header(above, separators, reading)


def _is_filled(line: str) -> bool:
    return bool(line.strip(SEPARATORS + " \r\n"))


def _skip_titles(lines: list[str], header_line: int, reading: Reading) -> None:
    titles = sum(map(_is_filled, lines))
    reading.tally.skip("title", titles)
    reading.tally.skip("blank", len(lines) - titles)
    if titles:
        reading.note(f"the header is line {header_line}, and what is above it is skipped")


def _first_header(lines: list[str], separators: str, given: str | None) -> tuple[int, Header] | None:
    found = [(row, header) for row, line in enumerate(lines) if (header := _as_header(line, separators, given))]
    if not found:
        return None
    first = found[0][1]
    if first.says_text or first.is_clear:
        return found[0]
    # "Reviews" alone on a line is a title if a fuller header follows.
    return next((pair for pair in found if pair[1].is_clear and pair[1].filled > first.filled), found[0])


def _as_header(line: str, separators: str, given: str | None) -> Header | None:
    splits = (_split(line, separator) for separator in separators)
    fitting = [header for header in splits if _names_text(header, given)]
    return max(fitting, key=lambda header: (header.filled, header.separator in line), default=None)


def _names_text(header: Header, given: str | None) -> bool:
    # A sentence that happens to end in "text" is not a column's name.
    names = header.cells if given else [cell for cell in header.cells if len(cell.split()) <= 2]
    return bool(TEXT.candidates(names, given))


def _split(line: str, separator: str) -> Header:
    try:
        row = next(csv.reader([line[:MAX_HEADER_CHARACTERS]], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        row = []
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return Header(cells, separator, len(cells) > 1 and line.count(f"{separator} ") >= len(cells) - 1)


def _no_header(lines: list[str], separators: str, reading: Reading) -> UsageError:
    splits = [_split(line, separator) for line in lines[:5] for separator in separators]
    likeliest = next((header for header in splits if header.filled > 1), splits[0] if splits else None)
    given = reading.options.text_column
    return UsageError(
        f"{reading.name} has no {f'column {given!r}' if given else 'text column'}. "
        f"Its first row is {listed(likeliest.cells if likeliest else [])}. Name the column with --text-column, "
        "add a header if there is none, or use --format text if each line is a post."
    )
