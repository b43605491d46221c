"""moodwire report"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from moodwire.cli.options import (
    MODEL_HELP,
    Target,
    json_option,
    option,
    output_option,
    partial_option,
    since_option,
    target_options,
    until_option,
    wait_option,
)
from moodwire.cli.progress import progress
from moodwire.cli.sheets import sheet_options
from moodwire.cli.sources import source_options
from moodwire.cli.terminal import print_json, print_notes
from moodwire.errors import UsageError
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions

if TYPE_CHECKING:
    from moodwire.export.sheets import SheetPlan
    from moodwire.reports.material import Material


@click.command("report")
@click.argument("sources", nargs=-1, metavar="[SOURCE...]")
@output_option("The page to write, as FILE.html; or the sheet for --to-label, as .csv or .xlsx.")
@option("--by", metavar="COLUMN", help="Also give the shares for each value of this column.")
@option("--every", metavar="DURATION", help="The timeline's period: 15m, 1h, 1d, 1w, 1mo. Without it, one that fits.")
@option("--audit", multiple=True, metavar="SHEET", help="Correct the shares with this filled-in sheet's random rows.")
@option("--model", metavar="MODEL", help=f"For a SOURCE. {MODEL_HELP}")
@since_option
@until_option
@wait_option
@partial_option
@sheet_options("Write a sheet of N posts to label instead: half random, half doubtful.")
@json_option
@source_options
@target_options
def command(
    sources: tuple[str, ...], output: Path | None, by: str | None, every: str | None, audit: tuple[str, ...],
    model: str | None, since: str | None, until: str | None, wait: bool, partial: bool,
    sheet_plan: "SheetPlan | None", as_json: bool, options: SourceOptions, target: Target,
) -> None:  # fmt: skip
    """Say what share of the posts has each label, how sure that is, when it changed, and what they are about.

    It reads each SOURCE, with no Redis, or else the pipeline's results. --since and --until select by when a post was
    written, and days are those of --tz.
    """
    from moodwire.cli.figures import shown_report
    from moodwire.reports.jobs import for_report, plan_report, report_on
    from moodwire.reports.material import Material, Written
    from moodwire.reports.pages import report_page, write_page
    from moodwire.reports.wording import data_name

    if sheet_plan and (by or every or audit):
        raise UsageError("--to-label writes a sheet and no report, so leave out --by, --every and --audit.")
    if not sheet_plan and output and output.suffix.lower() not in ("", ".html", ".htm"):
        raise UsageError(f"A report is a page, so name it like {output.stem}.html. For its figures, add --json.")
    plan = plan_report(by, every, audit, options)
    written, inputs = Written(since, until, options.tz), None
    if sources:
        inputs = Inputs(sources, for_report(options, by), output or "the report")
        chosen = target.model(model or "default")
        material = Material.of_posts(data_name(sources, target.pipeline), inputs, chosen, written, inputs.account)
        material.model_name = Path(model or "default").name
    elif model:
        raise UsageError("A pipeline's results are labelled already. To try another model on them: moodwire replay")
    else:
        material = Material.of_pipeline(target.store, written, options, partial, wait)
    with progress(lambda: (f"{material.count:,} posts", inputs.share_read if inputs else None)):
        if sheet_plan:
            _write_sheet(material, sheet_plan, output)
            return
        report = report_on(material, plan)
    if output:
        write_page(output, report_page(report))
    print_notes(*report.about.notes)
    if as_json:
        print_json(report.as_dict())
    else:
        click.echo(shown_report(report))
    if output:
        print_notes(f"The page is in {output}.")


def _write_sheet(material: "Material", plan: "SheetPlan", output: Path | None) -> None:
    from moodwire.export.writers import write_tables

    sheet = plan.start(output)
    sheet.offer_results(material)
    write_tables(output or sys.stdout.buffer, [sheet.table()])
    print_notes(*material.notes(), *sheet.notes())
    if output:
        print_notes(f"Wrote {len(sheet.rows()):,} of {material.count:,} posts to {output}. Fill in its column `label`.")
