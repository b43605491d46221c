"""moodwire replay"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from moodwire.cli.options import (
    Target,
    json_option,
    option,
    output_option,
    partial_option,
    report_option,
    sheet_options,
    since_option,
    sources_argument,
    target_options,
    until_option,
)
from moodwire.cli.outputs import InputName
from moodwire.cli.scores import shown_findings
from moodwire.cli.sources import source_options
from moodwire.cli.terminal import print_json, print_notes, printable, progress
from moodwire.errors import UsageError
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions

if TYPE_CHECKING:
    from moodwire.export.sheets import SheetPlan


@click.command("replay")
@sources_argument(required=False)
@option(
    "--model",
    "models",
    multiple=True,
    default=["live"],
    type=InputName(),
    metavar="MODEL",
    help="A model to run. Repeat it to compare others with the first.",
)
@since_option
@until_option
@partial_option
@report_option
@sheet_options("Write the N most disputed posts to -o, to label.", with_random=False)
@output_option("The sheet for --to-label: .csv or .xlsx.")
@json_option
@source_options
@target_options
def command(
    sources: tuple[str, ...], models: tuple[str, ...], since: str | None, until: str | None, partial: bool,
    report: Path | None, sheet_plan: "SheetPlan | None", output: Path | None, as_json: bool, options: SourceOptions,
    target: Target,
) -> None:  # fmt: skip
    """Label the retained input again, or a recording or other SOURCE, with one or more models. Changes nothing."""
    from moodwire.export.writers import write_tables
    from moodwire.replay.comparison import Comparison
    from moodwire.replay.jobs import replay_retained, replay_sources
    from moodwire.replay.retained import Retained
    from moodwire.store.window import Window

    if bool(sheet_plan) != bool(output) or (sources and (since or until)):
        raise UsageError("--to-label and -o go together, and --since and --until are for the stream, not for a SOURCE.")
    if sheet_plan:
        sheet_plan.check(output)
    comparison = Comparison(list(map(target.model, models)), list(map(printable, models)), sheet_plan)
    if sources:
        inputs = Inputs(sources, replace(options, needs_dates=bool(report)), output or report)
        with progress(lambda: (f"{comparison.count:,} posts", inputs.share_read)):
            found = replay_sources(inputs, comparison)
    else:
        retained = Retained(target.store, Window.parse(since, until, partial), options)
        with progress(lambda: (f"{retained.posts:,} posts", retained.share)):
            found = replay_retained(retained, comparison)
    if report:
        from moodwire.reports.pages import comparison_page, write_page
        from moodwire.reports.wording import data_name, window_name

        write_page(
            report, comparison_page("Replay", data_name(sources, target.pipeline), found, window_name(since, until))
        )
    if (sheet := comparison.sheet) and output:
        write_tables(output, [sheet.table])
    print_notes(*found.notes, *(sheet.notes if sheet else ()))
    if as_json:
        print_json(found.as_dict())
    else:
        click.echo(shown_findings(found))
