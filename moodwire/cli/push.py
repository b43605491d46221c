"""moodwire push"""

import threading
import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import click

from moodwire.cli import terminal
from moodwire.cli.options import Target, json_option, option, target_options
from moodwire.cli.progress import progress
from moodwire.cli.sources import Inputs, source_options
from moodwire.producer.options import SourceOptions

if TYPE_CHECKING:
    from moodwire.producer.publisher import Publisher


@click.command("push")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@option("--plain/--packed", default=None, help="One readable entry a post, or a batch an entry. Files go packed.")
@option("--rate", type=float, metavar="N", help="At most this many posts a second.")
@option("--again", is_flag=True, help="Push a file from its start, although it was pushed before.")
@json_option
@source_options
@target_options
def command(
    sources: tuple[str, ...], plain: bool | None, rate: float | None, again: bool, as_json: bool,
    reading: SourceOptions, target: Target,
) -> None:  # fmt: skip
    """Put posts on the stream. A file that was pushed before resumes where it stopped.

    A SOURCE is a path, `-` for standard input, or `sample`.
    """
    from moodwire.producer.publisher import Publisher, PushSettings
    from moodwire.stream.failures import patiently

    started, inputs, stop = time.monotonic(), Inputs(sources, reading), threading.Event()
    settings = PushSettings(bool(plain), rate, again)
    publisher = Publisher(patiently(lambda: target.stream, stop), settings, stop)
    try:
        with progress(lambda: (f"{publisher.pushed:,} posts pushed", inputs.share_read)):
            push_all(publisher, inputs)
    except BaseException:
        if publisher.pushed:
            click.echo(f"Stopped after pushing {publisher.pushed:,} posts.", err=True)
        raise
    if as_json:
        terminal.print_json({"pushed": publisher.pushed, "already": publisher.already, **inputs.tally.as_dict()})
    else:
        inputs.print_account()
        click.echo(shown(publisher, time.monotonic() - started), err=True)


def push_all(publisher: "Publisher", inputs: Inputs) -> None:
    from moodwire.producer.checkpoints import OPENING_POSTS

    # A limit changes where reading stops, not what is read, so a later push with a higher one carries on.
    limit, how = inputs.reading.limit, repr(replace(inputs.reading, limit=None))
    for source in inputs.sources:
        if source == "-":
            publisher.push_new(inputs.read(source))
        else:
            read = partial(inputs.read, source, limit=limit and max(limit, OPENING_POSTS))
            publisher.push_file(source, read, how, limit)


def shown(publisher: "Publisher", seconds: float) -> str:
    before = f" {publisher.already:,} were pushed before (--again repeats them)." if publisher.already else ""
    return f"Pushed {publisher.pushed:,} posts in {seconds:.1f} s.{before}"
