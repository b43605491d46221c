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
from moodwire.cli.selection import selection_options, sheet_options
from moodwire.cli.terminal import print_notes
from moodwire.errors import UsageError
from moodwire.export.writers import format_of, write_tables

if TYPE_CHECKING:
    from moodwire.analysis.filter import Filter
    from moodwire.export.sheets import SheetPlan


@click.command("export")
@output_option("A .jsonl, .csv, .parquet or .xlsx file. Without it, JSON Lines go to standard output.")
@since_option
@until_option
@wait_option
@partial_option
@selection_options
@option(
    "--counts", metavar="DURATION", help="Instead of results, their counts by topic and period: 15m, 1h, 1d, 1w, 1mo."
)
@sheet_options("Write a sheet of N posts to label instead: half random, half doubtful.")
@exact_option
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
@target_options
def command(
    output: Path | None, since: str | None, until: str | None, wait: bool, partial: bool, only: "Filter",
    counts: str | None, sheet_plan: "SheetPlan | None", exact: bool, target: Target,
) -> None:  # fmt: skip
    """Write out the results of the posts that are there now. --since and --until select by when a post arrived."""
    from moodwire.analysis.periods import Period
    from moodwire.export.job import Export
    from moodwire.store.window import Window

    if counts and sheet_plan:
        raise UsageError("Give either --counts or --to-label.")
    period, file, sheet = Period.parse(counts) if counts else None, output or sys.stdout.buffer, None
    format_of(file)  # so that a wrong name is refused before the wait for a backlog
    if sheet_plan:
        sheet_plan.check(output)
    export = Export(target.store, Window.parse(since, until, partial), only, wait)
    with progress(lambda: (f"{export.count:,} results", None), bool(output) or not sys.stdout.isatty()):
        if sheet_plan:
            sheet = export.sheet(sheet_plan)
            write_tables(file, [sheet.table], exact)
        elif period:
            export.write_counts(file, period, exact)
        else:
            export.write_results(file, exact)
    print_notes(*export.notes(), *(sheet.notes if sheet else ()))
    if not export.count:
        advice = "--since and --until go by arrival, not by a post's date. " if since or until else ""
        print_notes(f"No results match. {advice}For the labels and the pipeline's state: moodwire status")
    elif output:
        chosen = f"{sheet.rows:,} posts to " if sheet else ""
        print_notes(f"Wrote {chosen}{output} from {export.count:,} results.")
