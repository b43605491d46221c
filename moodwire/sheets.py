"""The columns of a sheet of posts to label, and how each of its rows was drawn.

Doubtful posts are for teaching. They were picked because the model is weak on them, so a score on them says nothing
about other posts: a model that is adapted on them can gain 27 points there while it loses 10 everywhere else.
"""

from typing import Any

from moodwire.posts import Posts, Spelling, fold

SHEET_MARK = "moodwire_said"
"""The model's label for a doubtful post. A sheet is known by this column."""
DRAWN = "drawn"
RANDOM, DOUBTFUL = "random", "doubtful"
DRAWN_FROM = "drawn_from"
"""How many posts a row was drawn from, in all and in its group. An audit weights the rows by it."""
FEWEST_JUDGING = 30
"""With fewer random rows than this, no model is judged and no share is audited."""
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
