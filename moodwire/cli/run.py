"""moodwire run"""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import click

from moodwire.cli import terminal
from moodwire.cli.options import Target, model_option, option, output_option, target_options, workers_option
from moodwire.cli.progress import progress
from moodwire.cli.sources import source_options
from moodwire.cli.terminal import print_notes
from moodwire.posts import MAX_TOPICS
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions

CLAIM_SECONDS = 5
TOPICS_SHOWN = 20


@click.command("run")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@output_option("Write here, in the format of the name's ending. Without it, JSON Lines go to standard output.")
@workers_option
@model_option
@option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
@source_options
@target_options
def command(
    sources: tuple[str, ...], output: Path | None, workers: int, model: str, as_json: bool, options: SourceOptions,
    target: Target,
) -> None:  # fmt: skip
    """Send posts through the whole pipeline once, and write a result for each, in input order.

    It runs on a throwaway local server or, with --redis, in a temporary pipeline that it deletes.
    A SOURCE is a path, `-` for standard input, `sample`, or a feed: `bluesky`, `mastodon` or `x`.
    """
    started = time.monotonic()
    from moodwire.export.output import write_results
    from moodwire.export.writers import format_of
    from moodwire.grouping import split_by_topic
    from moodwire.local.in_order import InOrder
    from moodwire.local.server import throwaway_server
    from moodwire.local.temporary import temporary_store
    from moodwire.local.workers import worker_processes
    from moodwire.models.model import Model
    from moodwire.results import Results

    inputs, counts, models = Inputs(sources, options, output), Counter[str](), set()
    by_topic: defaultdict[str, Counter[str]] = defaultdict(Counter)
    if output:
        format_of(output)
    with ExitStack() as stack:
        # The temporary pipeline has no registry, and a file might change during the run, so workers get a copy.
        if model != "default" and isinstance(chosen := target.model(model), Model):
            copy = stack.enter_context(NamedTemporaryFile(prefix="moodwire-", suffix=".model", buffering=0))
            copy.write(chosen.to_bytes())
            model = copy.name
        server = None if target.redis else stack.enter_context(throwaway_server())
        url = server.url if server else target.url
        store = stack.enter_context(temporary_store(url))
        arguments = ["--quiet", f"--model={model}", f"--claim-after={CLAIM_SECONDS}"]
        children = stack.enter_context(worker_processes(url, store.name, workers, *arguments, gentle=False))
        in_order = InOrder(store, [children.check, *([server.check] if server else [])])

        def counted() -> Iterator[Results]:
            for batch in in_order.results(inputs):
                counts.update(batch.predictions.counts())
                models.add(batch.predictions.model)
                for topic, (_, own) in split_by_topic(batch.posts, batch.predictions).items():
                    if topic in by_topic or len(by_topic) < MAX_TOPICS:
                        by_topic[topic].update(own.counts())
                yield batch

        with progress(
            lambda: (f"{counts.total():,} posts", inputs.share_done(counts.total())),
            bool(output) or not sys.stdout.isatty(),
        ):
            write_results(output or sys.stdout.buffer, counted())
    seconds = time.monotonic() - started
    summary: dict[str, Any] = {
        "count": counts.total(),
        "labels": dict(counts),
        "topics": dict(sorted(by_topic.items(), key=lambda item: -item[1].total())),
        "model": min(models, default=None),
        "dead": in_order.dead,
        "dead_letters": [{"id": letter.post_id, "reason": letter.reason} for letter in in_order.letters],
        "input": inputs.tally.as_dict(),
        "seconds": round(seconds, 3),
        "rate": round(counts.total() / seconds),
        "output": output and str(output),
    }
    if as_json:
        terminal.print_json(summary, err=output is None)
    else:
        print_notes(*inputs.account())
        click.echo(_shown(summary, inputs), err=True)


def _shown(summary: dict[str, Any], inputs: Inputs) -> str:
    tally, count, seconds = inputs.tally, summary["count"], summary["seconds"]
    model = f" with model {summary['model']}" if summary["model"] else ""
    lines = [
        f"Labelled {count:,} posts{model} in {seconds:.1f} s ({summary['rate']:,} a second, with start-up).",
        *(["", terminal.label_bars(summary["labels"]), ""] if summary["count"] else []),
        *([_topics(summary["topics"]), ""] if summary["topics"] else []),
        f"{tally.skipped.total():,} skipped, {tally.rejected:,} rejected, {summary['dead']:,} dead.",
        *(terminal.printable(f"  post {letter['id']}: {letter['reason']}") for letter in summary["dead_letters"]),
    ]
    if summary["output"]:
        lines.append(f"Results are in {terminal.printable(summary['output'])}.")
    return "\n".join(lines)


def _topics(topics: dict[str, Counter[str]]) -> str:
    labels = list(next(iter(topics.values())))
    rows = [("Topic", "Posts", *map(terminal.printable, labels))]
    for name, counts in list(topics.items())[:TOPICS_SHOWN]:
        shares = (f"{counts[label] / counts.total():.1%}" for label in labels)
        rows.append((terminal.printable(name), f"{counts.total():,}", *shares))
    return terminal.table(rows, "<>" + ">" * len(labels))
