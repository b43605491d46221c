"""moodwire classify"""

import os
import sys
from itertools import chain
from pathlib import Path

import click

from moodwire.cli.options import Target, model_option, option, target_options
from moodwire.cli.sources import source_options
from moodwire.cli.terminal import print_notes, result_lines
from moodwire.errors import UsageError
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions


@click.command("classify")
@click.argument("texts", nargs=-1, metavar="[TEXT...]")
@option("--input", "sources", multiple=True, metavar="SOURCE", help="A path, `-` or `sample`. May be repeated.")
@model_option
@option("--toward", metavar="TERM", help="Judge the mood toward this subject, in the texts that name it.")
@option("--explain", is_flag=True, help="Show the words that moved the score, or the nearest neighbours.")
@option("--json", "as_json", is_flag=True, help="Print each result as a line of JSON.")
@source_options
@target_options
def command(
    texts: tuple[str, ...],
    sources: tuple[str, ...],
    model: str,
    toward: str | None,
    explain: bool,
    as_json: bool,
    options: SourceOptions,
    target: Target,
) -> None:
    """Label each TEXT, the posts of --input, or those on standard input. Needs no Redis."""
    if not texts and not sources and sys.stdin.isatty():
        raise UsageError('Give a text or --input FILE, as in: moodwire classify "loving this"')
    if toward is not None and not toward.strip():
        raise UsageError("--toward needs the word for a subject, as in: --toward Acme")
    from moodwire.models.classifier import cannot_read_toward
    from moodwire.models.labelling import label
    from moodwire.models.unknowns import Unknowns
    from moodwire.posts import Posts

    inputs = Inputs(sources or ["-"], options) if sources or not texts else None
    typed = [os.fsencode(text).decode(errors="replace") for text in texts]
    given: list[Posts] = [Posts({"id": [str(row + 1) for row in range(len(typed))], "text": typed})] if typed else []
    if len(texts) == 1 and Path(texts[0]).suffix and os.path.isfile(texts[0]):  # noqa: PTH113 (Path raises for a long text)
        raise UsageError(f"{texts[0]} is a file. To label its posts, give --input {texts[0]}.")
    chosen = target.model(model)
    if toward is not None and not chosen.reads_toward:
        raise cannot_read_toward(chosen)
    unknowns = Unknowns()
    batches = unknowns.watching(label(chosen, chain(given, inputs or ()), toward))
    if explain:
        from moodwire.cli.explanations import print_explained

        print_explained(chosen, batches, as_json, toward)
    elif as_json:
        from moodwire.export.output import write_results

        write_results(sys.stdout.buffer, batches)
    else:
        for batch in batches:
            click.echo("\n".join(result_lines(batch)))
    if inputs:
        print_notes(
            *inputs.account(), *unknowns.notes(), *([] if inputs.tally.read else ["There were no posts to label."])
        )
