"""The options of every SOURCE, and reading several sources with one account."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from moodwire.cli.options import bundle, option
from moodwire.cli.terminal import printable
from moodwire.errors import UsageError
from moodwire.producer.options import FEEDS, FORMATS, TOKEN_VARIABLES, SourceOptions, parse_label_map, parse_track

if TYPE_CHECKING:
    from moodwire.records import Posts

REJECTIONS_SHOWN = 10
NOTES_SHOWN = 12
FORMAT_HELP = f"If it is not detected: {', '.join(FORMATS)}."


def _options(label_map: str | None, track: tuple[str, ...], lang: tuple[str, ...], **given: Any) -> SourceOptions:
    tokens = {feed: next(filter(None, map(os.environ.get, names)), "") for feed, names in TOKEN_VARIABLES.items()}
    codes = tuple(code.strip() for listed in lang for code in listed.split(","))
    return SourceOptions(
        label_map=parse_label_map(label_map or ""), track=parse_track(track), lang=codes, tokens=tokens, **given
    )


source_options = bundle(
    "reading",
    _options,
    format=option("--format", type=click.Choice(FORMATS, case_sensitive=False), metavar="NAME", help=FORMAT_HELP),
    encoding=option("--encoding", metavar="NAME", help="If it is not UTF-8."),
    text_column=option("--text-column", metavar="NAME", help="The column or field that holds the text."),
    id_column=option("--id-column", metavar="NAME", help="The one that holds the id."),
    label_column=option("--label-column", metavar="NAME", help="The one that holds a known label."),
    label_map=option("--label-map", metavar="0=negative,4=positive", help="What those labels mean."),
    date_order=option("--date-order", type=click.Choice(["dmy", "mdy"]), help="For dates like 01/02/2026."),
    track=option(
        "--track", multiple=True, metavar="NAME[=TERM,...]", help="Keep posts about this topic. May be repeated."
    ),
    exclude=option("--exclude", multiple=True, metavar="TERM", help="Drop posts with this word or phrase."),
    lang=option("--lang", multiple=True, metavar="CODE", help="Drop posts that are tagged as in other languages."),
    no_reposts=option("--no-reposts", is_flag=True, help="Drop retweets and boosts."),
    url=option(
        "--url", metavar="URL", help="A feed's server. Tokens go in MOODWIRE_X_TOKEN and MOODWIRE_MASTODON_TOKEN."
    ),
    stall=option(
        "--stall", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="Reconnect a silent feed."
    ),
    limit=option("--limit", type=click.IntRange(1), metavar="N", help="Stop after this many posts of each source."),
)


class Inputs:
    """Sources that are known to exist, read one after another."""

    def __init__(self, sources: Sequence[str], reading: SourceOptions, output: Path | None = None) -> None:
        from moodwire.producer.sources import check_source, expand, listen
        from moodwire.producer.tally import Tally

        self.sources = [path for source in sources for path in expand(source, reading)]
        self.reading = reading
        self.tally = Tally()
        for source in self.sources:
            check_source(source)
            if output and output.is_file() and Path(source).is_file() and output.samefile(source):
                raise UsageError(f"{output} is also a source, and would be overwritten. Choose another output.")
        for feed in self.feeds:
            if reading.labelled:
                raise UsageError(
                    f"Posts from {feed} have no labels. Export some with `export --to-label`, and label them."
                )
            if output and reading.limit is None:
                raise UsageError(f"{feed} never ends, so {output} would never be complete. Give --limit N.")
            listen(feed, reading, self.tally)

    @property
    def feeds(self) -> list[str]:
        return [source for source in self.sources if source in FEEDS]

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
        lines = [printable(note) for note in tally.notes[:NOTES_SHOWN]]
        lines += [f"Filtered out {tally.filtered:,}."] * bool(tally.filtered)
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
