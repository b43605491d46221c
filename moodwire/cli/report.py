"""moodwire report"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from moodwire.cli.options import (
    MODEL_HELP,
    Target,
    exact_option,
    filter_options,
    json_option,
    option,
    output_option,
    partial_option,
    sheet_options,
    since_option,
    sources_argument,
    target_options,
    until_option,
    wait_option,
    was_typed,
)
from moodwire.cli.outputs import InputName
from moodwire.cli.sources import source_options
from moodwire.cli.terminal import print_json, print_notes, progress
from moodwire.errors import UsageError
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions

if TYPE_CHECKING:
    from moodwire.analysis.filter import Filter
    from moodwire.export.sheets import SheetPlan


@click.command("report")
@sources_argument(required=False)
@output_option("The page to write, as FILE.html; or the sheet for --to-label, as .csv or .xlsx.")
@option("--by", multiple=True, metavar="COLUMN", help="Give the shares for each value of this column, or pair of two.")
@option("--every", metavar="DURATION", help="The timeline's period: 15m, 1h, 1d, 1w, 1mo. Without it, one that fits.")
@option(
    "--compare", metavar="DURATION", help="Compare the latest span of this length, such as 7d, with the one before."
)
@output_option("Also write every post with its theme to this file, the most pressing first.", "--posts")
@filter_options("With --posts, write only this label.")
@exact_option
@option("--title", metavar="TEXT", help="The report's title.")
@option(
    "--audit",
    multiple=True,
    type=InputName(),
    metavar="SHEET",
    help="Correct the shares with this filled-in sheet's random rows.",
)
@option("--model", type=InputName(), metavar="MODEL", help=f"For a SOURCE. {MODEL_HELP}")
@since_option
@until_option
@wait_option
@partial_option
@sheet_options("Write a sheet of N posts to label instead: half random, half doubtful.")
@json_option
@source_options
@target_options
def command(
    sources: tuple[str, ...], output: Path | None, by: tuple[str, ...], every: str | None, compare: str | None,
    posts: Path | None, only: "Filter", exact: bool, title: str | None, audit: tuple[str, ...], model: str | None,
    since: str | None, until: str | None, wait: bool, partial: bool, sheet_plan: "SheetPlan | None", as_json: bool,
    options: SourceOptions, target: Target,
) -> None:  # fmt: skip
    """Say what share of the posts has each label, what they are about, what changed, and which to answer first.

    It reads each SOURCE, with no Redis, or else the pipeline's results. --since and --until select by when a post was
    written, and days are those of --tz.
    """
    from moodwire.cli.figures import shown_report
    from moodwire.export.writers import format_of, write_tables
    from moodwire.reports.source import Request, Source
    from moodwire.reports.wording import data_name

    if sheet_plan and (every or compare or posts or audit):
        raise UsageError("--to-label writes a sheet and no report: leave out --every, --compare, --posts and --audit.")
    if not sheet_plan and output and output.suffix.lower() not in ("", ".html", ".htm"):
        raise UsageError(f"A report is a page, so name it like {output.stem}.html. For its figures, add --json.")
    if only.labels and not posts:
        raise UsageError("--label chooses the posts for --posts FILE. The report itself is of all labels.")
    if sheet_plan:
        sheet_plan.check(output)
    if posts:
        format_of(posts)
    request, inputs = Request(options, by, every, compare, since, until, only.where, audit, title), None
    if sources:
        inputs, name = Inputs(sources, request.reading, output or "the report"), data_name(sources, target.pipeline)
        source = Source.of_posts(name, request, inputs, target.model(model or "default"), inputs.account)
        source.model_name = Path(model or "default").name
    elif was_typed("model"):
        raise UsageError("A pipeline's results are labelled already. To try another model on them: moodwire replay")
    else:
        source = Source.of_pipeline(target.store, request, partial, wait)
    reading = progress(lambda: (f"{source.count:,} posts", inputs.share_read if inputs else None))
    if sheet_plan:
        with reading:
            sheet = source.sheet(sheet_plan)
        write_tables(output or sys.stdout.buffer, [sheet.table], exact)
        wrote = f"Wrote {sheet.rows:,} of {source.count:,} posts to {output}. Fill in its column `label`."
        print_notes(*sheet.notes, *([wrote] if output else []))
        return
    with reading:
        report = source.report(posts, only.labels, exact)
    if output:
        from moodwire.reports.pages import report_page, write_page

        write_page(output, report_page(report))
    print_notes(*report.about.notes)
    if as_json:
        print_json(report.as_dict())
    else:
        click.echo(shown_report(report))
    print_notes(*(f"{what} in {path}." for what, path in (("The page is", output), ("The posts are", posts)) if path))
