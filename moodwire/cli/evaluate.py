"""moodwire evaluate"""

from dataclasses import replace

import click

from moodwire.cli.options import Target, json_option, model_option, option, target_options
from moodwire.cli.progress import progress
from moodwire.cli.scores import left_out, shown_calibration, shown_mistakes, shown_scores
from moodwire.cli.sources import Inputs, source_options
from moodwire.cli.terminal import print_json
from moodwire.errors import UsageError
from moodwire.producer.options import SourceOptions


@click.command("evaluate")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@model_option
@option("--mistakes", default="10", metavar="N|all", help="How many misclassified posts to list.")
@json_option
@source_options
@target_options
def command(
    sources: tuple[str, ...], model: str, mistakes: str, as_json: bool, reading: SourceOptions, target: Target
) -> None:
    """Score a model on labelled posts. An `unknown` counts as a miss. Needs no Redis."""
    from moodwire.jobs.labelling import evaluate

    if mistakes != "all" and not mistakes.isdecimal():
        raise UsageError("--mistakes takes a number, or `all`.")
    inputs = Inputs(sources, replace(reading, labelled=True))
    with progress(lambda: (f"{inputs.tally.read:,} posts", inputs.share_read)):
        report = evaluate(target.model(model), inputs, None if mistakes == "all" else int(mistakes))
    inputs.print_account(left_out(report["left_out"]))
    if as_json:
        print_json(report | {"input": inputs.tally.as_dict()})
    else:
        click.echo(f"Model {report['model']} on {report['count']:,} posts\n\n{shown_scores(report)}\n")
        click.echo(shown_calibration(report["calibration"]))
        if report["mistakes"]:
            click.echo(f"\n{shown_mistakes(report['mistakes'])}")
