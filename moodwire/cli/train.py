"""moodwire train"""

from dataclasses import replace
from pathlib import Path

import click

from moodwire.cli.options import option, output_option
from moodwire.cli.sources import Inputs, source_options
from moodwire.producer.options import SourceOptions


@click.command("train")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@output_option("The model file to write.")
@option("--algorithm", type=click.Choice(["nb", "nb-lr"]), default="nb-lr")
@source_options
def command(sources: tuple[str, ...], output: Path | None, algorithm: str, reading: SourceOptions) -> None:
    """Train a model on labelled posts."""
    from moodwire.jobs.labelling import Labelled
    from moodwire.models.training import TrainSettings, train

    inputs = Inputs(sources, replace(reading, labelled=True), output)
    batches = ((posts.texts, posts.columns["truth"]) for posts in Labelled().only(inputs))
    model = train(batches, TrainSettings(algorithm))
    model.save(path := output or Path(f"{model.id}.model"))
    inputs.print_account()
    click.echo(f"Saved the model {model.id} to {path}.", err=True)
