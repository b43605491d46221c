"""moodwire export"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from moodwire.cli.options import (
    Target,
    exact_option,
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
from moodwire.cli.sheets import sheet_options
from moodwire.cli.terminal import print_notes
from moodwire.errors import UsageError
from moodwire.export.writers import format_of
from moodwire.times import parse_duration

if TYPE_CHECKING:
    from moodwire.export.sheets import SheetPlan
    from moodwire.store.selection import Selection


@click.command("export")
@output_option("A .jsonl, .csv, .parquet or .xlsx file. Without it, JSON Lines go to standard output.")
@since_option
@until_option
@wait_option
@partial_option
@selection_options
@option("--counts", metavar="DURATION", help="Instead of results, their counts by topic and time bucket, such as 1h.")
@sheet_options("Write a sheet of N posts to label instead: half random, half doubtful.")
@exact_option
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
@target_options
def command(
    output: Path | None, since: str | None, until: str | None, wait: bool, partial: bool, selection: "Selection",
    counts: str | None, sheet_plan: "SheetPlan | None", exact: bool, target: Target,
) -> None:  # fmt: skip
    """Write out the results of the posts that are there now. --since and --until select by when a post arrived."""
    from moodwire.export.job import Export
    from moodwire.store.window import Window

    seconds = round(parse_duration(counts)) if counts else None
    if seconds == 0 or (counts and sheet_plan):
        raise UsageError("Give either --counts, with a second or more, or --to-label.")
    sheet, file = sheet_plan.start(output) if sheet_plan else None, output or sys.stdout.buffer
    format_of(file)  # so that a wrong name is refused before the wait for a backlog
    export = Export(target.store, Window.parse(since, until, partial), selection, wait)
    with progress(lambda: (f"{export.count:,} results", None), bool(output) or not sys.stdout.isatty()):
        if sheet:
            export.write_sheet(file, sheet, exact)
        elif seconds:
            export.write_counts(file, seconds, exact)
        else:
            export.write_results(file, exact)
    print_notes(*export.notes(), *(sheet.notes() if sheet else ()))
    if not export.count:
        advice = "--since and --until go by arrival, not by a post's date. " if since or until else ""
        print_notes(f"No results match. {advice}For the labels and the pipeline's state: moodwire status")
    elif output:
        chosen = f"{len(sheet.rows()):,} posts to " if sheet else ""
        print_notes(f"Wrote {chosen}{output} from {export.count:,} results.")
