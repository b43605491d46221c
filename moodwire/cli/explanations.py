"""What `classify --explain` prints."""

import sys
from collections.abc import Iterable
from typing import Any

import click

from moodwire.cli.terminal import bar, coloured, print_notes, printable, result_lines, table
from moodwire.export.output import json_tables
from moodwire.export.writers import json_lines
from moodwire.models.classifier import Classifier
from moodwire.models.huggingface import HuggingFaceModel
from moodwire.models.model import Model
from moodwire.results import Results

WORDS_SHOWN = 10
INDENT = " " * 4


def print_explained(model: Classifier, batches: Iterable[Results], as_json: bool, toward: str | None) -> None:
    if model.algorithm == HuggingFaceModel.algorithm:
        print_notes("A Hugging Face model gives no explanations. For those, leave out --model.")
    for batch in batches:
        texts = batch.posts.texts
        found = model.explain(
            model.marked(texts, [toward] * len(texts)) if toward and isinstance(model, Model) else texts
        )
        reasons = [
            one if code >= 0 else None for one, code in zip(found, batch.predictions.codes.tolist(), strict=True)
        ]
        if as_json:
            json_lines.write(
                sys.stdout.buffer, (columns | {"explanation": reasons} for columns in json_tables([batch]))
            )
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
