"""moodwire run"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from moodwire.cli import terminal
from moodwire.cli.options import (
    Target,
    exact_option,
    model_option,
    option,
    output_option,
    target_options,
    workers_option,
)
from moodwire.cli.progress import progress
from moodwire.cli.sources import source_options
from moodwire.cli.terminal import print_notes
from moodwire.export.writers import format_of
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions

if TYPE_CHECKING:
    from moodwire.local.run import RunSummary, TrueLabels

TOPICS_SHOWN = 20
SWITCH_SECONDS = 0.005
"""The reading and the writing thread are both busy, and lose less by long turns than by handing over often."""


@click.command("run")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@output_option("A .jsonl, .csv, .parquet or .xlsx file. Without it, JSON Lines go to standard output.")
@workers_option
@model_option
@exact_option
@option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
@source_options
@target_options
def command(
    sources: tuple[str, ...], output: Path | None, workers: int, model: str, exact: bool, as_json: bool,
    options: SourceOptions, target: Target,
) -> None:  # fmt: skip
    """Send posts through the whole pipeline once, and write a result for each, in input order.

    It runs on a throwaway local server or, with --redis, in a temporary pipeline that it deletes.
    A SOURCE is a path, `-` for standard input, `sample`, or a feed: `bluesky`, `mastodon` or `x`.
    """
    started = time.monotonic()
    from moodwire.local.temporary import temporary_pipeline

    sys.setswitchinterval(SWITCH_SECONDS)
    inputs = Inputs(sources, options, output)
    format_of(output or sys.stdout.buffer)
    with temporary_pipeline(target.redis, workers, model, lambda: target.store) as pipeline:
        from moodwire.local.run import Run

        run, draws = Run(inputs, exact), bool(output) or not sys.stdout.isatty()
        with progress(lambda: (f"{run.count:,} posts", inputs.share_done(run.count)), draws):
            summary = run.write(output or sys.stdout.buffer, pipeline, started)
    if as_json:
        terminal.print_json(summary, err=output is None)
    else:
        print_notes(*inputs.account())
        click.echo("\n".join(_lines(summary, inputs, model)), err=True)


def _lines(summary: "RunSummary", inputs: Inputs, given_model: str) -> Iterator[str]:
    model = f" with the model {terminal.model_title(given_model, summary.model)}" if summary.model else ""
    speed = f"{summary.seconds:.1f} s ({summary.rate:,} a second, with start-up)"
    yield f"Labelled {summary.count:,} posts{model} in {speed}."
    if summary.count:
        yield f"\n{terminal.label_bars(summary.labels)}\n"
    for note in summary.notes:
        yield f"{note}\n"
    if summary.truth:
        yield f"{_truth(summary.truth)}\n"
    if summary.topics:
        yield f"{_topics(summary.topics)}\n"
    yield f"{inputs.tally.skipped.total():,} skipped, {inputs.tally.rejected:,} rejected, {summary.dead:,} dead."
    for letter in summary.dead_letters:
        yield terminal.printable(f"  post {letter.id}: {letter.reason}")
    if summary.output:
        yield f"Results are in {terminal.printable(summary.output)}."


def _truth(truth: "TrueLabels") -> str:
    rows = [("", "True", "Model")]
    for label, count in truth.model.items():
        rows.append(
            (terminal.coloured(label), f"{truth.labels.get(label, 0) / truth.count:.1%}", f"{count / truth.count:.1%}")
        )
    head = f"{truth.count:,} posts have a true label, and the model agrees with {truth.agreed / truth.count:.1%}:"
    return f"{head}\n{terminal.table(rows, '<>>')}"


def _topics(topics: dict[str, dict[str, int]]) -> str:
    labels = list(next(iter(topics.values())))
    rows = [("Topic", "Posts", *map(terminal.printable, labels))]
    for name, counts in list(topics.items())[:TOPICS_SHOWN]:
        total = sum(counts.values())
        rows.append((terminal.printable(name), f"{total:,}", *(f"{counts[label] / total:.1%}" for label in labels)))
    return terminal.table(rows, "<>" + ">" * len(labels))
