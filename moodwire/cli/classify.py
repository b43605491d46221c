"""moodwire classify"""

import os
import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from moodwire.cli.options import Target, model_option, option, target_options
from moodwire.cli.sources import source_options
from moodwire.cli.terminal import bar, coloured, print_notes, printable, result_lines, table
from moodwire.errors import UsageError
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions

if TYPE_CHECKING:
    from moodwire.models.classifier import Classifier
    from moodwire.results import Results

WORDS_SHOWN = 10
INDENT = " " * 4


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
        _print_explained(chosen, batches, as_json, toward)
    elif as_json:
        from moodwire.export.output import write_results

        write_results(sys.stdout.buffer, batches)
    else:
        for batch in batches:
            click.echo("\n".join(result_lines(batch)))
    if inputs:
        print_notes(*inputs.account(), *unknowns.notes())
        if not inputs.tally.read:
            print_notes("There were no posts to label.")


def _print_explained(model: "Classifier", batches: Iterable["Results"], as_json: bool, toward: str | None) -> None:
    from moodwire.export.output import json_tables
    from moodwire.export.writers import json_lines
    from moodwire.models.model import Model

    if not isinstance(model, Model):
        print_notes("A Hugging Face model gives no explanations. For those, leave out --model.")
    for batch in batches:
        texts = batch.posts.texts
        if toward and isinstance(model, Model):
            texts = model.marked(texts, [toward] * len(texts))
        found = zip(model.explain(texts), batch.predictions.codes.tolist(), strict=True)
        reasons = [reason if code >= 0 else None for reason, code in found]
        if as_json:
            tables = (columns | {"explanation": reasons} for columns in json_tables([batch]))
            json_lines.write(sys.stdout.buffer, tables)
            continue
        for line, reason in zip(result_lines(batch), reasons, strict=True):
            click.echo(line)
            if reason:
                click.echo((_words if "words" in reason else _neighbours)(reason))


def _words(reason: dict[str, Any]) -> str:
    words, rest = reason["words"][:WORDS_SHOWN], reason["words"][WORDS_SHOWN:]
    parts = [(printable(word["word"], 40), word["weight"]) for word in words]
    if rest:
        parts.append((f"({len(rest)} more)", sum(word["weight"] for word in rest)))
    parts.append(("(bias)", reason["bias"]))
    largest = max(abs(weight) for _, weight in parts) or 1
    rows = [
        (f"{weight:+.2f}", name, coloured(reason["for" if weight > 0 else "against"], bar(abs(weight) / largest, 12)))
        for name, weight in parts
    ]
    total = printable(f"= {reason['log_odds']:.2f} log odds of {reason['for']} against {reason['against']}")
    return f"{table(rows, '><<', INDENT)}\n{INDENT}{total}"


def _neighbours(reason: dict[str, Any]) -> str:
    rows = [
        (f"{one['distance']:.3f}", coloured(one["label"]), printable(one.get("text", f"training row {one['row']}"), 90))
        for one in reason["neighbours"]
    ]
    voters = printable(", ".join(f"{count} {label}" for label, count in reason["voters"].items()))
    return f"{table(rows, '><<', INDENT)}\n{INDENT}All the voters: {voters}"
