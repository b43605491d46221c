"""moodwire run"""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from moodwire.cli import terminal
from moodwire.cli.options import (
    Target,
    exact_option,
    filter_options,
    model_option,
    option,
    output_option,
    sources_argument,
    target_options,
    workers_option,
)
from moodwire.cli.sources import source_options
from moodwire.cli.terminal import print_notes, progress
from moodwire.export.writers import format_of
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SAMPLE, SourceOptions

if TYPE_CHECKING:
    from moodwire.analysis.filter import Filter
    from moodwire.local.run import RunSummary, TrueLabels

TOPICS_SHOWN = 20


@click.command("run")
@sources_argument(required=True)
@output_option("A .jsonl, .csv, .parquet or .xlsx file. Without it, JSON Lines go to standard output.")
@workers_option
@model_option
@filter_options("Write only the results with this label.")
@exact_option
@option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
@source_options
@target_options
def command(
    sources: tuple[str, ...], output: Path | None, workers: int, model: str, only: "Filter", exact: bool,
    as_json: bool, options: SourceOptions, target: Target,
) -> None:  # fmt: skip
    """Send posts through the whole pipeline once, and write a result for each, in input order.

    It runs on a throwaway local server or, with --redis, in a temporary pipeline that it deletes.
    A SOURCE is a path, `-` for standard input, `sample`, or a feed: `bluesky`, `mastodon` or `x`.
    """
    started = time.monotonic()
    from moodwire.local.temporary import temporary_pipeline

    inputs = Inputs(sources, replace(options, wanted_columns=tuple(only.fields)), output)
    format_of(output or sys.stdout.buffer)
    with temporary_pipeline(target.redis, workers, model, lambda: target.store) as pipeline:
        from moodwire.local.run import Run

        run, draws = Run(inputs, only, exact), bool(output) or not sys.stdout.isatty()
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
        yield f"\n{terminal.label_bars(summary.labels, summary.empty)}\n"
    for note in summary.notes:
        yield f"{note}\n"
    if summary.repeats:
        yield f"{summary.repeats:,} of these rows repeat an earlier post. `moodwire report` counts each post once.\n"
    if summary.truth and SAMPLE not in inputs.sources:  # its posts are far easier than real ones
        yield f"{_truth(summary.truth)}\n"
    if summary.topics:
        yield f"{_topics(summary.topics)}\n"
    yield f"{inputs.tally.skipped.total():,} skipped, {inputs.tally.rejected:,} rejected, {summary.dead:,} dead."
    for letter in summary.dead_letters:
        yield terminal.printable(f"  post {letter.id}: {letter.reason}")
    if summary.output:
        some = f"{summary.written:,} results are" if summary.written < summary.count else "Results are"
        yield f"{some} in {terminal.printable(summary.output)}."


def _truth(truth: "TrueLabels") -> str:
    from moodwire.analysis.figures import Slice

    given, said = (Slice.of_counts(counts).labels for counts in (truth.labels, truth.model))
    rows = [(terminal.coloured(label), f"{given[label].share:.1%}", f"{said[label].share:.1%}") for label in said]
    head = f"{truth.count:,} posts have a true label, and the model agrees with {truth.agreed / truth.count:.1%}:"
    return f"{head}\n{terminal.table([('', 'True', 'Model'), *rows], '<>>')}"


def _topics(topics: dict[str, dict[str, int]]) -> str:
    from moodwire.analysis.figures import Slice

    slices = {name: Slice.of_counts(counts) for name, counts in list(topics.items())[:TOPICS_SHOWN]}
    rows = [("Topic", "Posts", "unknown", *map(terminal.printable, next(iter(slices.values())).labels))]
    for name, one in slices.items():
        shares = (f"{own.share:.1%}" for own in one.labels.values())
        rows.append((terminal.printable(name), f"{one.posts:,}", f"{one.unknown:,}", *shares))
    return terminal.table(rows, "<" + ">" * (len(rows[0]) - 1))
