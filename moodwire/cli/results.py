"""The commands that hand out a pipeline's results: `export`, `tail` and `sink`."""

import sys
import threading
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from moodwire.cli import process
from moodwire.cli.options import (
    Target,
    exact_option,
    json_option,
    log_option,
    option,
    output_option,
    partial_option,
    selection_options,
    sheet_options,
    since_option,
    target_options,
    until_option,
    wait_option,
)
from moodwire.cli.terminal import print_json, print_notes, progress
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
def export(
    output: Path | None, since: str | None, until: str | None, wait: bool, partial: bool, only: "Filter",
    counts: str | None, sheet_plan: "SheetPlan | None", exact: bool, target: Target,
) -> None:  # fmt: skip
    """Write out the results of the posts that are there now. --since and --until select by when a post arrived."""
    from moodwire.analysis.periods import Period
    from moodwire.export.job import Export
    from moodwire.producer.publish.files import note_output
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
    if output and export.count and not period:
        note_output(target.store, output)
    print_notes(*export.notes(), *(sheet.notes if sheet else ()))
    if not export.count:
        advice = "--since and --until go by arrival, not by a post's date. " if since or until else ""
        print_notes(f"No results match. {advice}For the labels and the pipeline's state: moodwire status")
    elif output:
        chosen = f"{sheet.rows:,} posts to " if sheet else ""
        print_notes(f"Wrote {chosen}{output} from {export.count:,} results.")


@click.command("tail")
@option("-n", "--last", type=click.IntRange(0), default=10, metavar="N", help="Start with the last N results (10).")
@since_option
@selection_options
@option("--follow/--no-follow", default=True, help="Wait for more results (the default), or exit at the end.")
@option("--group", metavar="NAME", help="Read as this consumer group, from where it stopped: none is missed.")
@option("--consumer", metavar="NAME", default="reader", help="This reader's fixed name, if several share a group.")
@option("--remove", is_flag=True, help="Delete the --group, so that results are no longer kept for it.")
@partial_option
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
@target_options
def tail(
    last: int,
    since: str | None,
    only: "Filter",
    follow: bool,
    group: str | None,
    consumer: str,
    remove: bool,
    partial: bool,
    target: Target,
) -> None:
    """Print results as JSON Lines as they come, until Ctrl-C."""
    from moodwire.connection.failures import patiently
    from moodwire.export.handover import hand_over
    from moodwire.export.output import write_results
    from moodwire.store import results
    from moodwire.store.window import Window

    window, store = Window.parse(since, None, partial), patiently(lambda: target.store)
    if remove:
        if group is None or not results.remove_group(store, group):
            raise UsageError("--remove needs the --group of a reader. `moodwire status` lists them.")
        click.echo(f"Removed the group {group}.", err=True)
        return
    out = sys.stdout.buffer
    with process.stop_request() if follow or group else nullcontext(threading.Event()) as stop:
        if group is not None:
            reader = results.GroupReader(store, group, consumer, window if since else None)
            hand_over(reader.deliveries(stop, follow), only.apply, out, stop)
        elif follow:
            start_with = None if since else last
            followed = results.follow(store, stop, window, start_with, only.apply)
            write_results(out, only.apply(results.noting_dates(followed, window)))
        elif since:
            write_results(out, only.apply(results.noting_dates(results.read_whole(store, window), window)))
        else:
            latest = results.latest(store, last, only.apply)
            write_results(out, latest)
            if last and not latest:
                print_notes(
                    "No recent result matches. `moodwire status` lists the labels, and `track list` the topics."
                )


@click.command("sink")
@click.argument("url", envvar="MOODWIRE_DATABASE")
@option("--drain", is_flag=True, help="Exit when the posts that are in the pipeline now have been written.")
@wait_option
@partial_option
@json_option
@log_option
@target_options
def sink(url: str, drain: bool, wait: bool, partial: bool, as_json: bool, log: str, target: Target) -> None:
    """Keep the table `results` of a database in step with the pipeline, until Ctrl-C.

    URL is like sqlite:///results.db or postgresql://USER@HOST/DATABASE. Give one that has a password as
    MOODWIRE_DATABASE instead, since other users can read a command line.
    """
    from moodwire.connection.failures import patiently

    try:
        from moodwire.sink.database import open_database
        from moodwire.sink.sink import Sink

        database = open_database(url)
    except ImportError as error:
        raise UsageError(
            "A sink needs SQLAlchemy and psycopg. In the moodwire checkout: pip install '.[sink]'"
        ) from error
    process.set_up_logs(log)
    with closing(database), process.stop_request() as stop:
        sink = Sink(patiently(lambda: target.store, stop), database, stop)
        if drain:
            sink.drain(wait, partial)
        else:
            sink.follow()
    if as_json:
        print_json({"written": sink.written, "deleted": sink.deleted})
    else:
        deleted = f", and deleted {sink.deleted:,}" if sink.deleted else ""
        click.echo(f"Wrote {sink.written:,} results to {database.shown}{deleted}.", err=True)
