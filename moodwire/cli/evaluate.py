"""moodwire evaluate"""

from dataclasses import replace
from pathlib import Path

import click

from moodwire.cli.options import (
    MODEL_HELP,
    Target,
    json_option,
    option,
    report_option,
    sources_argument,
    target_options,
)
from moodwire.cli.outputs import InputName
from moodwire.cli.scores import shown_calibration, shown_mistakes, shown_scores, shown_topics
from moodwire.cli.sources import file_options
from moodwire.cli.terminal import model_title, print_json, print_notes, printable, progress
from moodwire.errors import UsageError
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions


@click.command("evaluate")
@sources_argument(required=True)
@option("--model", "models", multiple=True, default=["default"], type=InputName(), metavar="MODEL", help=MODEL_HELP)
@option("--mistakes", default="10", metavar="N|all", help="How many misclassified posts to list.")
@report_option
@json_option
@file_options
@target_options
def command(
    sources: tuple[str, ...],
    models: tuple[str, ...],
    mistakes: str,
    report: Path | None,
    as_json: bool,
    options: SourceOptions,
    target: Target,
) -> None:
    """Score a model on labelled posts. An `unknown` counts as a miss. Needs no Redis."""
    from moodwire.replay.jobs import evaluate_posts
    from moodwire.results import as_plain

    if len(models) > 1:
        raise UsageError("evaluate takes one --model. To compare several: moodwire replay FILE --model A --model B")
    if mistakes != "all" and not mistakes.isdecimal():
        raise UsageError("--mistakes takes a number, or `all`.")
    inputs = Inputs(sources, replace(options, labelled=True, needs_dates=bool(report)), report)
    model, most = target.model(models[0]), None if mistakes == "all" else int(mistakes)
    with progress(lambda: (f"{inputs.tally.read:,} posts", inputs.share_read)):
        scores, found = evaluate_posts(inputs, model, printable(models[0]), most, inputs.account)
    if "sample" in sources:
        found.notes.append("The sample is made up and easy, so a model will score far lower on real posts.")
    if report:
        from moodwire.reports.pages import comparison_page, write_page
        from moodwire.reports.wording import data_name

        write_page(report, comparison_page("Evaluation", data_name(sources, target.pipeline), found))
    print_notes(*found.notes)
    if as_json:
        print_json(as_plain(scores) | {"input": inputs.tally.as_dict(), "notes": found.notes})
        return
    click.echo(f"Model {model_title(models[0], scores.model)} on {scores.count:,} posts\n")
    click.echo(f"{shown_scores(scores)}\n")
    click.echo(shown_calibration(scores.calibration))
    if found.topics:
        click.echo(f"\n{shown_topics(found.topics)}")
    if scores.mistakes:
        click.echo(f"\n{shown_mistakes(scores.mistakes)}")
