"""Reading a command's sources, with one account of them all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moodwire.errors import UsageError
from moodwire.interpreter import can_start_python
from moodwire.producer.locations import check_source, expand, path_of
from moodwire.producer.options import ANY_FEED, FEEDS, SourceOptions
from moodwire.producer.tally import Tally

if TYPE_CHECKING:
    from moodwire.posts import Posts

REJECTIONS_SHOWN = 10
NOTES_SHOWN = 12
LARGE_BYTES = 32 << 20
"""From this size on, another process reads files. That repays the fifth of a second that it takes to start."""


class Inputs:
    """Sources that are known to exist, read one after another."""

    def __init__(self, sources: Sequence[str], options: SourceOptions, output: Path | str | None = None) -> None:
        """With an `output` to complete, a feed needs a limit."""
        self.options = options
        self.tally = Tally()
        self.sources = [path for source in sources for path in expand(source, options, self.tally)]
        for source in self.sources:
            check_source(source)
        if len(self.feeds) > 1 and ANY_FEED in options.urls:
            raise UsageError("With several feeds, say which one a server is for, as in --url mastodon=mastodon.social.")
        for feed in self.feeds:
            from moodwire.producer.sources import listen

            if options.labelled:
                raise UsageError(
                    f"Posts from {feed} have no labels. Export some with `export --to-label`, and label them."
                )
            if output and options.limit is None:
                raise UsageError(f"{feed} never ends, so {output} would never be complete. Give --limit N.")
            listen(feed, options, self.tally)

    @property
    def feeds(self) -> list[str]:
        return [source for source in self.sources if source in FEEDS]

    def read(self, *sources: str, **changes: Any) -> Iterator["Posts"]:
        """The posts of some of the sources, with these changes to the options."""
        if can_start_python() and self._are_large_files(sources):
            from moodwire.producer.ahead import read_in_child as read
        else:
            from moodwire.producer.sources import read_sources as read
        return read(sources, replace(self.options, **changes), self.tally)

    def __iter__(self) -> Iterator["Posts"]:
        return self.read(*self.sources)

    def _are_large_files(self, sources: Sequence[str]) -> bool:
        paths = list(map(path_of, sources))
        if self.feeds or self.options.limit is not None or not all(map(Path.is_file, paths)):
            return False
        return sum(path.stat().st_size for path in paths) >= LARGE_BYTES

    @property
    def share_read(self) -> float | None:
        return min(self.tally.bytes_read / self.tally.bytes_total, 1) if self.tally.bytes_total else None

    def share_done(self, posts: int) -> float | None:
        """For work that runs behind the reading."""
        return self.share_read and self.share_read * posts / max(self.tally.read, 1)

    def _filters(self) -> str:
        given = self.options
        filters = {
            "topic": given.track,
            "excluded word": given.exclude,
            "language": given.lang,
            "being a repost": given.no_reposts,
        }
        used = [name for name, value in filters.items() if value]
        return f", by {' or '.join(used)}" if used else ""

    def account(self) -> list[str]:
        """What was taken for what, and every line that did not become a post."""
        tally = self.tally
        notes = _merged(tally.notes)
        lines = notes[:NOTES_SHOWN]
        if more_notes := len(notes) - len(lines):
            lines.append(f"There are {more_notes:,} more notes like these.")
        if tally.filtered:
            lines.append(f"Filtered out {tally.filtered:,}{self._filters()}.")
        if skipped := +tally.skipped:
            kinds = ", ".join(f"{count:,} {kind}" for kind, count in skipped.most_common())
            lines.append(f"Skipped {skipped.total():,} ({kinds}).")
        if tally.rejected:
            shown = tally.rejections[:REJECTIONS_SHOWN]
            lines.append(f"Rejected {tally.rejected:,}:")
            lines += [f"  {source} line {line}: {reason}" for source, line, reason in shown]
            if more := tally.rejected - len(shown):
                lines.append(f"  and {more:,} more")
        return lines


def _merged(notes: list[str]) -> list[str]:
    """What holds for several files is said once, so that it does not crowd out a warning about one."""
    sources: dict[str, list[str]] = {}
    for note in notes:
        source, colon, text = note.partition(": ")
        sources.setdefault(colon + text if colon else source, []).append(source if colon else "")
    return [
        f"{first} and {len(others):,} more{text}" if others else first + text
        for text, (first, *others) in sources.items()
    ]
