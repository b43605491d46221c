"""The options of `export` and `replay` that write a sheet of posts to label."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from moodwire.cli.options import Decorator, option
from moodwire.errors import MoodwireError, UsageError
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions

if TYPE_CHECKING:
    from moodwire.export.sheets import Sheet

except_option = option(
    "--except", "earlier", multiple=True, metavar="SHEET", help="With --to-label: leave out this sheet's posts."
)


def to_label_option(help_text: str) -> Decorator:
    return option("--to-label", type=click.IntRange(1), metavar="N", help=help_text)


def new_sheet(size: int | None, output: Path | None, earlier: Sequence[str]) -> "Sheet | None":
    from moodwire.export.sheets import Sheet

    if size is None:
        if earlier:
            raise UsageError("--except goes with --to-label.")
        return None
    if output and output.is_file() and _may_have_labels(output):
        raise UsageError(
            f"Labels in {output} would be lost. For the next posts, give another -o and --except {output}."
        )
    return Sheet(size, (text for posts in Inputs(earlier, SourceOptions(), output) for text in posts.texts))


def _may_have_labels(path: Path) -> bool:
    """A file that cannot be read may have been saved in some other way, so it is kept too."""
    try:
        batches = Inputs([str(path)], SourceOptions())
        return any(any(posts.column("truth")) or any(posts.column("label")) for posts in batches)
    except MoodwireError:
        return True
