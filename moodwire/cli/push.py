"""moodwire push, and moodwire record, which saves what was pushed."""

from contextlib import suppress
from pathlib import Path

import click

from moodwire.cli import terminal
from moodwire.cli.options import (
    Target,
    json_option,
    option,
    output_option,
    partial_option,
    since_option,
    target_options,
    until_option,
)
from moodwire.cli.sources import source_options
from moodwire.cli.terminal import print_notes, progress
from moodwire.errors import UsageError
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SAMPLE, SourceOptions


@click.command("push")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@option(
    "--plain/--packed",
    default=None,
    help="Write an entry for each post (as feeds do), or for each batch (as files do).",
)
@option("--rate", type=float, metavar="N", help="At most this many posts a second.")
@option("--speed", type=float, metavar="N", help="Play a dated file at N times the pace at which it was written.")
@option("--again", is_flag=True, help="Push every post, repeats included, and forget a feed's cursor and count.")
@option("--demo", is_flag=True, help="With `sample`: keep it flowing, in the pipeline `sample`.")
@json_option
@source_options
@target_options
def command(
    sources: tuple[str, ...], plain: bool | None, rate: float | None, speed: float | None, again: bool, demo: bool,
    as_json: bool, options: SourceOptions, target: Target,
) -> None:  # fmt: skip
    """Put posts on the stream. A source that was pushed before resumes where it stopped.

    A SOURCE is a path, `-` for standard input, `sample`, or a feed: `bluesky`, `mastodon` or `x`.
    """
    from moodwire.connection.failures import patiently
    from moodwire.producer.publish.publisher import PushSettings
    from moodwire.producer.push import Pushing, push_demo

    if demo:
        if sources != (SAMPLE,):
            raise UsageError("--demo is for the source `sample` alone.")
        with suppress(KeyboardInterrupt):
            push_demo(patiently(lambda: Target(target.redis, SAMPLE).store))
        return
    inputs, settings = Inputs(sources, options), PushSettings(rate=rate, speed=speed, again=again)
    if inputs.feeds and (rate or speed):
        raise UsageError("A feed has its own pace. Leave out --rate and --speed.")
    pushing = Pushing(patiently(lambda: target.store), inputs, settings, plain)
    try:
        with progress(lambda: (f"{pushing.pushed:,} posts pushed", pushing.share)):
            pushing.run()
    except BaseException as error:
        if not (inputs.feeds and isinstance(error, KeyboardInterrupt)):  # which is how a feed ends
            if pushing.pushed or pushing.already:
                click.echo(pushing.how_far(), err=True)
            raise
    if as_json:
        terminal.print_json(
            {
                "pushed": pushing.pushed,
                "already": pushing.already,
                "forgotten": pushing.forgotten,
                "erased": pushing.erased,
                **inputs.tally.as_dict(),
            }
        )
    else:
        print_notes(*inputs.account(), pushing.summary())


@click.command("record")
@output_option("The recording to write: .jsonl, or .jsonl.gz to compress it.")
@since_option
@until_option
@partial_option
@target_options
def record_command(output: Path | None, since: str | None, until: str | None, partial: bool, target: Target) -> None:
    """Save a window of the retained input, ids and times intact, for `push` and `replay` to read back."""
    from moodwire.producer.publish.files import note_output
    from moodwire.replay.retained import Retained, record
    from moodwire.store.window import Window

    if output is None or output.suffix in (".csv", ".xlsx", ".parquet"):
        raise UsageError("Name the recording, as in -o monday.jsonl.gz.")
    retained = Retained(target.store, Window.parse(since, until, partial))
    with progress(lambda: (f"{retained.posts:,} posts", retained.share)):
        record(retained, output)
    note_output(target.store, output)
    click.echo("\n".join([*retained.notes(), f"Recorded {retained.posts:,} posts in {output}."]), err=True)
