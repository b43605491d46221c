"""moodwire model"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from moodwire.cli.options import Target, json_option, option, output_option, pipeline_option, target_options
from moodwire.cli.outputs import InputName
from moodwire.cli.terminal import print_json, printable, size, table

if TYPE_CHECKING:
    from moodwire.store.registry import Registry


def _registry(target: Target) -> "Registry":
    from moodwire.store.registry import Registry

    return Registry(target.store)


def _print_id(model_id: str, as_json: bool, remark: str) -> None:
    click.echo(remark, err=True)
    if as_json:
        print_json({"id": model_id})
    else:
        click.echo(model_id)


@click.group("model")
def command() -> None:
    """The models stored in Redis. A MODEL is a file, a stored model's id, `default`, `bayes` or `live`."""


@command.command("list")
@json_option
@target_options
def list_models(as_json: bool, target: Target) -> None:
    """List the stored models, oldest first."""
    models = _registry(target).models()
    if as_json:
        print_json(models)
    elif models:
        heading = "Model", "", "Added", "Kind", "Rows", "Size", "Labels"
        click.echo(table([heading, *map(_listed, models)], "<<<<>><", indent=""))
    else:
        click.echo("No model is stored, so workers use the shipped one. See: moodwire train --help", err=True)


def _listed(about: dict[str, Any]) -> tuple[str, ...]:
    kind = about["algorithm"] if about["recipe"] == "default" else about["recipe"]
    live, labels = "live" if about["live"] else "", printable(", ".join(about["labels"]), 60)
    return about["id"], live, about["added"], kind, f"{about['rows']:,}", size(about["bytes"]), labels


@command.command("show")
@click.argument("model", default="live")
@json_option
@target_options
def show(model: str, as_json: bool, target: Target) -> None:
    """Show what a model is and what it was trained on."""
    about = target.model(model).describe()
    if as_json:
        print_json(about)
    else:
        provenance = about.pop("provenance")
        facts = about | provenance
        rows = [(name.replace("_", " "), printable(_plain(value))) for name, value in facts.items() if name != "tuning"]
        click.echo(table(rows, "<<", indent=""))


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_plain(part)}" for name, part in value.items() if part is not None)
    return ", ".join(map(_plain, value)) if isinstance(value, list) else str(value)


@command.command("words")
@click.argument("model", default="live")
@option("--ratio", type=click.FloatRange(0, min_open=True), default=10.0, help="The least count ratio, either way.")
@json_option
@target_options
def words(model: str, ratio: float, as_json: bool, target: Target) -> None:
    """List a classic-nb model's words whose (positive + 1) / (negative + 1) count passes a threshold."""
    from moodwire.models.explain import telling_words

    found = telling_words(target.stored_model(model), ratio)
    if as_json:
        print_json(found)
    else:
        rows = [(printable(one["word"]), one["positive"], one["negative"], f"{one['ratio']:.4g}") for one in found]
        click.echo(table([("Word", "Positive", "Negative", "Ratio"), *rows], "<>>>", indent=""))


@command.command("add")
@click.argument("model", metavar="FILE")
@json_option
@target_options
def add(model: str, as_json: bool, target: Target) -> None:
    """Store a model, without making it live, and print its id."""
    from moodwire.training.publishing import add_model

    found = target.stored_model(model)
    add_model(_registry(target), found)
    promoting = f"moodwire model promote {found.id}{pipeline_option(target.pipeline)}"
    _print_id(found.id, as_json, f"Stored. To make it live: {promoting}")


@command.command("promote")
@click.argument("model")
@json_option
@target_options
def promote(model: str, as_json: bool, target: Target) -> None:
    """Make a model live, storing it first if need be. Workers take it between batches."""
    from moodwire.training.publishing import make_live

    found = target.stored_model(model)
    make_live(_registry(target), found)
    undoing = f"moodwire model rollback{pipeline_option(target.pipeline)}"
    _print_id(found.id, as_json, f"This model is now live. To undo: {undoing}")


@command.command("rollback")
@json_option
@target_options
def rollback(as_json: bool, target: Target) -> None:
    """Go back to the model that was live before."""
    from moodwire.training.publishing import roll_back

    _print_id(roll_back(_registry(target)).id, as_json, "Rolled back. This model is live again.")


@command.command("get")
@click.argument("model", type=InputName(), default="live")
@output_option("The file to write. Without it, ID.model.")
@target_options
def get(model: str, output: Path | None, target: Target) -> None:
    """Save a model to a file."""
    found = target.stored_model(model)
    path = output or Path(f"{found.id}.model")
    found.save(path)
    click.echo(printable(f"Saved {found.id} to {path}."), err=True)
