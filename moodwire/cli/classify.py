"""moodwire classify"""

import os
import sys
from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING

import click

from moodwire.cli.options import Target, model_option, option, target_options
from moodwire.cli.sources import Inputs, source_options
from moodwire.cli.terminal import coloured, printable
from moodwire.errors import UsageError
from moodwire.producer.options import SourceOptions

if TYPE_CHECKING:
    from moodwire.records import Results


@click.command("classify")
@click.argument("texts", nargs=-1, metavar="[TEXT...]")
@option("--input", "sources", multiple=True, metavar="SOURCE", help="A path, `-` or `sample`. May be repeated.")
@model_option
@option("--json", "as_json", is_flag=True, help="Print a result a line, as JSON.")
@source_options
@target_options
def command(
    texts: tuple[str, ...], sources: tuple[str, ...], model: str, as_json: bool, reading: SourceOptions, target: Target
) -> None:
    """Label each TEXT, the posts of --input, or those on standard input. Needs no Redis."""
    if not texts and not sources and sys.stdin.isatty():
        raise UsageError('Give a text or --input FILE, as in: moodwire classify "loving this"')
    from moodwire.jobs.labelling import label
    from moodwire.records import Posts

    inputs = Inputs(sources or ["-"], reading) if sources or not texts else None
    typed = [os.fsencode(text).decode(errors="replace") for text in texts]
    given: list[Posts] = [Posts({"id": [str(row + 1) for row in range(len(typed))], "text": typed})] if typed else []
    batches = label(target.model(model), chain(given, inputs or ()))
    if as_json:
        from moodwire.jobs.output import write_results

        write_results(sys.stdout.buffer, batches)
    else:
        _print(batches)
    if inputs:
        inputs.print_account()


def _print(batches: Iterable["Results"]) -> None:
    for batch in batches:
        names = (*batch.found.classes, "unknown")
        width = max(map(len, names))
        heads = {name: printable(name).ljust(width) for name in names}
        if sys.stdout.isatty():
            heads = {name: coloured(name, head) for name, head in heads.items()}
        rows = zip(
            batch.found.labels, batch.found.confidence.tolist(), batch.found.reasons, batch.posts.texts, strict=True
        )
        sys.stdout.write(
            "".join(
                f"{heads[name]}  {f'({reason})' if reason else f'{confidence:.2f}'}  "
                f"{text if text.isprintable() else printable(text)}\n"
                for name, confidence, reason, text in rows
            )
        )
        sys.stdout.flush()
