"""moodwire evaluate"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from moodwire.cli.options import MODEL_HELP, Target, json_option, option, report_option, target_options
from moodwire.cli.progress import progress
from moodwire.cli.scores import left_out, shown_calibration, shown_mistakes, shown_scores
from moodwire.cli.sources import file_options
from moodwire.cli.terminal import print_json, print_notes
from moodwire.errors import UsageError
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions

if TYPE_CHECKING:
    from moodwire.models.classifier import Classifier
    from moodwire.models.labelling import Evaluation


@click.command("evaluate")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@option("--model", "models", multiple=True, default=["default"], metavar="MODEL", help=MODEL_HELP)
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
    from moodwire.models.labelling import evaluate

    if len(models) > 1:
        raise UsageError("evaluate takes one --model. To compare several: moodwire replay FILE --model A --model B")
    if mistakes != "all" and not mistakes.isdecimal():
        raise UsageError("--mistakes takes a number, or `all`.")
    inputs, chosen = (
        Inputs(sources, replace(options, labelled=True, needs_dates=bool(report)), report),
        target.model(models[0]),
    )
    most = None if mistakes == "all" else int(mistakes)
    with progress(lambda: (f"{inputs.tally.read:,} posts", inputs.share_read)):
        scores = _with_report(chosen, inputs, most, report) if report else evaluate(chosen, inputs, most)
    print_notes(*inputs.account(), *left_out(scores.left_out))
    if as_json:
        print_json(msgspec.to_builtins(scores) | {"input": inputs.tally.as_dict()})
        return
    click.echo(f"Model {scores.model} on {scores.count:,} posts\n\n{shown_scores(scores)}\n")
    click.echo(shown_calibration(scores.calibration))
    if scores.mistakes:
        click.echo(f"\n{shown_mistakes(scores.mistakes)}")


def _with_report(model: "Classifier", inputs: Inputs, mistakes: int | None, path: Path) -> "Evaluation":
    from moodwire.models.labelling import evaluate
    from moodwire.replay.comparison import Comparison
    from moodwire.report.page import write_report
    from moodwire.spool import PostSpool

    with PostSpool() as spool:
        spool.extend(inputs)
        scores = evaluate(model, spool.batches(), mistakes)
        write_report(path, f"Evaluation of {model.id}", Comparison([model]).run(spool.batches()))
    return scores
