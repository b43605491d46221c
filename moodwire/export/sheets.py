"""Sheets as files: starting one without losing anybody's labels, and reading one that has been filled in."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from moodwire.errors import MoodwireError, UsageError
from moodwire.export.drawing import Sheet
from moodwire.export.writers import format_of
from moodwire.models.seen import Seen, text_hashes
from moodwire.posts import Spelling
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions
from moodwire.sheets import DRAWN_FROM, RANDOM, how_drawn, sheet_column


@dataclass(frozen=True)
class SheetPlan:
    size: int
    random_share: float = 0.5
    earlier: Sequence[str] = ()
    """The paths of sheets whose posts are to be left out."""
    seed: int | None = None

    def start(self, output: Path | None) -> Sheet:
        if output:
            format_of(output)
        if output and output.is_file() and _may_have_labels(output):
            raise UsageError(
                f"Labels in {output} would be lost. For the next posts, give another -o and --except {output}."
            )
        return Sheet(self.size, self.random_share, Inputs(self.earlier, SourceOptions()), self.seed)


def _may_have_labels(path: Path) -> bool:
    """A file that cannot be read may have been saved in some other way, so it is kept too."""
    try:
        batches = Inputs([str(path)], SourceOptions())
        return any(any(posts.column("truth")) or any(posts.column("label")) for posts in batches)
    except MoodwireError:
        return True


@dataclass(frozen=True)
class FilledSheet:
    """The random rows of one or more sheets."""

    name: str
    texts: list[str] = field(default_factory=list)
    truths: list[str | None] = field(default_factory=list)
    """None where the row was left empty."""
    drawn_from: set[int] = field(default_factory=set)

    def unseen_by(self, seen: Seen) -> "FilledSheet":
        """Without the rows that a model was trained on. It knows their labels, so they would hide its errors."""
        is_known = seen.surely_has(text_hashes(self.texts)).tolist()
        rows = [row for row, known in enumerate(is_known) if not known]
        return replace(self, texts=[self.texts[row] for row in rows], truths=[self.truths[row] for row in rows])


def read_filled(paths: Sequence[str], label_map: Mapping[str, str] | None = None) -> FilledSheet:
    sheet, spelling, taken = FilledSheet(", ".join(paths)), Spelling(label_map or {}), set()
    for posts in Inputs(paths, SourceOptions(label_map=dict(label_map or {}))):
        for post, drawn in zip(posts.rows(), how_drawn(posts), strict=True):
            if drawn == RANDOM and (key := (post.get("id"), post["text"])) not in taken:
                taken.add(key)
                sheet.texts.append(str(post["text"]))
                # A reader leaves a column of bare numbers under its own name.
                sheet.truths.append(spelling.label(str(post.get("truth", post.get("label", "")))))
        sizes = (
            re.match(r"\s*(\d+)\s+posts", str(cell), re.IGNORECASE) for cell in sheet_column(posts, DRAWN_FROM) or ()
        )
        sheet.drawn_from.update(int(size[1]) for size in sizes if size)
    if not sheet.texts:
        raise UsageError(
            f"{sheet.name} has no rows that were drawn at random, and only those can audit. Draw some with "
            "--to-label 200 --random."
        )
    return sheet
