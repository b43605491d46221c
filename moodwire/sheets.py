"""The columns of a sheet of posts to label, and which of its rows may judge a model.

Doubtful posts are for teaching. They were picked because the model is weak on them, so a score on them says nothing
about other posts: a model that is adapted on them can gain 27 points there while it loses 10 everywhere else.
"""

from collections.abc import Container
from typing import Any

from moodwire.posts import Posts, Spelling, fold

SHEET_MARK = "moodwire_said"
"""The model's label for a doubtful post. A sheet is known by this column."""
DRAWN = "drawn"
RANDOM, DOUBTFUL = "random", "doubtful"
DRAWN_FROM = "drawn_from"
"""How many posts the sheet was drawn from, so that an audit can tell a sample of other data."""
FEWEST_JUDGING = 30
"""With fewer random rows than this, no model is judged and no share is audited."""
NOTABLE_SHARE = 0.01
"""A smaller share of posts that a model was trained on cannot move its scores by a point."""
CANNOT_TELL = (
    f"These rows cannot tell how good a model is: that takes {FEWEST_JUDGING} or more that were drawn at random, and "
    "that it was not trained on. Draw some with --to-label 200 --random."
)


def sheet_column(posts: Posts, name: str) -> list[Any] | None:
    """One of a sheet's columns, even if a person has changed the letter case or spacing of its name."""
    return next((column for given, column in posts.columns.items() if fold(given) == fold(name)), None)


def how_drawn(posts: Posts) -> list[str | None]:
    """RANDOM or DOUBTFUL for each row of a sheet, and None for a post that is from no sheet."""
    if not (cells := sheet_column(posts, DRAWN)):  # All rows of the sheets of version 0.1 are doubtful.
        return [DOUBTFUL if sheet_column(posts, SHEET_MARK) else None] * len(posts)
    words = {cell: Spelling({}).label(str(cell)) for cell in set(cells)}
    return [words[cell] if words[cell] in (RANDOM, DOUBTFUL) else None for cell in cells]


class Judging:
    """Chooses the labelled rows that may judge a model, and keeps an account of them."""

    def __init__(self) -> None:
        self._judges = 0
        self._doubtful = 0
        self._from_old_sheets = 0
        self._trained_on = 0
        self._trained_on_but_scored = 0
        self._has_sheet = False

    def among(self, posts: Posts, rows: list[int], trained_on: Container[int]) -> list[int]:
        """`trained_on` has the rows that a model has learned. A sheet's are left out, and any other file's are counted.

        A sheet of version 0.1 has no random rows. Its rows are still scored, but settle nothing.
        """
        if sheet_column(posts, DRAWN):
            drawn = how_drawn(posts)
            kept = [row for row in rows if drawn[row] != DOUBTFUL]
            self._has_sheet |= any(drawn)
            self._doubtful += len(rows) - len(kept)
            rows = [row for row in kept if not (drawn[row] and row in trained_on)]
            self._trained_on += len(kept) - len(rows)
        elif sheet_column(posts, SHEET_MARK):
            self._has_sheet = True
            self._from_old_sheets += len(rows)
            return rows
        self._judges += len(rows)
        self._trained_on_but_scored += sum(row in trained_on for row in rows)
        return rows

    @property
    def can_tell(self) -> bool:
        return not self._has_sheet or (self._judges >= FEWEST_JUDGING and not self._from_old_sheets)

    def notes(self) -> list[str]:
        notes = []
        if self._doubtful:
            notes.append(f"Left out {self._doubtful:,} doubtful rows, which can teach a model but not judge it.")
        if self._trained_on:
            notes.append(f"Left out {self._trained_on:,} rows that a model was trained on.")
        if self._trained_on_but_scored > NOTABLE_SHARE * self._judges:
            notes.append(
                f"A model was trained on at least {self._trained_on_but_scored:,} of these posts, so it will score "
                "lower on new ones."
            )
        if self._from_old_sheets:
            notes.append(f"{self._from_old_sheets:,} rows were picked for being doubtful, so their scores mislead.")
        return notes if self.can_tell else [*notes, CANNOT_TELL]
