"""A delimited file's header, and a lenient look at the rows under it."""

import csv
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from moodwire.admission.names import is_guarded, unused
from moodwire.admission.text_column import SAMPLE_ROWS, Sample
from moodwire.producer.files.spreadsheet import unguard
from moodwire.sheets import DRAWN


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

    def sample(self, lines: list[bytes]) -> Sample:
        """The first rows under the header, read leniently."""
        rows = first_rows(
            [line.decode(errors="replace") for line in lines[: 2 * SAMPLE_ROWS]], self.separator, SAMPLE_ROWS
        )
        padded = [row + [""] * (len(self.cells) - len(row)) for row in rows if row != self.cells]
        return {name: [row[position] for row in padded] for position, name in enumerate(self.names())}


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
