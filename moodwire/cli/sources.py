"""The options of every SOURCE, and reading several sources with one account."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from moodwire.cli.options import bundle, option
from moodwire.cli.terminal import printable
from moodwire.errors import UsageError
from moodwire.producer.options import FORMATS, SourceOptions, parse_label_map

if TYPE_CHECKING:
    from moodwire.records import Posts

REJECTIONS_SHOWN = 10


def _options(label_map: str | None, **given: Any) -> SourceOptions:
    return SourceOptions(label_map=parse_label_map(label_map or ""), **given)


source_options = bundle(
    "reading",
    _options,
    format=option("--format", type=click.Choice(FORMATS, case_sensitive=False), help="If it is not plain to see."),
    encoding=option("--encoding", metavar="NAME", help="If it is not UTF-8."),
    text_column=option("--text-column", metavar="NAME", help="The column or field that holds the text."),
    id_column=option("--id-column", metavar="NAME", help="The one that holds the id."),
    label_column=option("--label-column", metavar="NAME", help="The one that holds a known label."),
    label_map=option("--label-map", metavar="0=negative,4=positive", help="What those labels mean."),
    limit=option("--limit", type=click.IntRange(1), metavar="N", help="Stop after this many posts of each source."),
)


class Inputs:
    """Sources that are known to exist, read one after another."""

    def __init__(self, sources: Sequence[str], reading: SourceOptions, output: Path | None = None) -> None:
        from moodwire.producer.sources import check_source
        from moodwire.producer.tally import Tally

        for source in sources:
            check_source(source)
            if output and output.is_file() and Path(source).is_file() and output.samefile(source):
                raise UsageError(f"{output} is also a source, and would be overwritten. Choose another output.")
        self.sources = sources
        self.reading = reading
        self.tally = Tally()

    def read(self, source: str, **changes: Any) -> Iterator["Posts"]:
        from moodwire.producer.sources import read_posts

        return read_posts(source, replace(self.reading, **changes), self.tally)

    def __iter__(self) -> Iterator["Posts"]:
        for source in self.sources:
            yield from self.read(source)

    @property
    def share_read(self) -> float | None:
        return min(self.tally.bytes_read / self.tally.bytes_total, 1) if self.tally.bytes_total else None

    def share_done(self, posts: int) -> float | None:
        """For work that runs behind the reading."""
        return self.share_read and self.share_read * posts / max(self.tally.read, 1)

    def account(self) -> list[str]:
        """What was taken for what, and every line that did not become a post."""
        tally = self.tally
        lines = [printable(note) for note in tally.notes]
        if skipped := +tally.skipped:
            kinds = ", ".join(f"{count:,} {kind}" for kind, count in skipped.most_common())
            lines.append(f"Skipped {skipped.total():,} ({kinds}).")
        if tally.rejected:
            shown = tally.rejections[:REJECTIONS_SHOWN]
            lines.append(f"Rejected {tally.rejected:,}:")
            lines += [printable(f"  {source} line {line}: {reason}") for source, line, reason in shown]
            lines += [f"  and {tally.rejected - len(shown):,} more"] * (tally.rejected > len(shown))
        return lines

    def print_account(self, more: Sequence[str] = ()) -> None:
        for line in (*self.account(), *more):
            click.echo(line, err=True)
