"""moodwire export"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from moodwire.cli.options import (
    Target,
    option,
    output_option,
    partial_option,
    since_option,
    target_options,
    until_option,
    wait_option,
)
from moodwire.cli.progress import progress
from moodwire.cli.selection import selection_options
from moodwire.cli.sheets import except_option, new_sheet, to_label_option
from moodwire.errors import UsageError
from moodwire.times import parse_duration

if TYPE_CHECKING:
    from moodwire.store.selection import Selection


@click.command("export")
@output_option("A .jsonl, .csv, .parquet or .xlsx file. Without it, JSON Lines go to standard output.")
@since_option
@until_option
@wait_option
@partial_option
@selection_options
@option("--counts", metavar="DURATION", help="Instead of results, their counts by topic and time bucket, such as 1h.")
@to_label_option("Instead, the N least certain posts, as a sheet to label.")
@except_option
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
@target_options
def command(
    output: Path | None, since: str | None, until: str | None, wait: bool, partial: bool,
    selection: "Selection", counts: str | None,
    to_label: int | None, earlier: tuple[str, ...], target: Target,
) -> None:  # fmt: skip
    """Write out the results of the posts that are there now. --since and --until select by when a post arrived."""
    from moodwire.export.counts import count_tables
    from moodwire.export.output import write_results
    from moodwire.export.sheets import sheet_tables
    from moodwire.export.writers import write_tables
    from moodwire.results import Results
    from moodwire.store import results
    from moodwire.store.backlog import await_backlog
    from moodwire.store.registry import Registry
    from moodwire.store.window import Window

    width = round(parse_duration(counts)) if counts else None
    if width == 0 or (counts and to_label):
        raise UsageError("Give either --counts, with a second or more, or --to-label.")
    window, sheet, exported = Window.parse(since, until, partial), new_sheet(to_label, output, earlier), 0
    await_backlog(target.store, window, wait)
    whole = results.read_whole(target.store, window)

    def chosen() -> Iterator[Results]:
        nonlocal exported
        for batch in selection.apply(whole):
            exported += len(batch)
            yield batch

    with progress(lambda: (f"{exported:,} results", None), bool(output) or not sys.stdout.isatty()):
        if sheet:
            live = target.stored_model("live") if Registry(target.store).live() else None
            write_tables(output or sys.stdout.buffer, sheet_tables(chosen(), sheet, live))
        elif width:
            write_tables(output or sys.stdout.buffer, count_tables(chosen(), width))
        else:
            write_results(output or sys.stdout.buffer, chosen())
    if not exported:
        advice = "--since and --until go by arrival, not by a post's date. " if since or until else ""
        click.echo(f"No results match. {advice}For the labels and the pipeline's state: moodwire status", err=True)
    elif output:
        chosen_posts = f"{len(sheet.table()['id']):,} posts to " if sheet else ""
        click.echo(f"Wrote {chosen_posts}{output} from {exported:,} results.", err=True)
