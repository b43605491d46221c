"""moodwire push"""

from contextlib import suppress

import click

from moodwire.cli import terminal
from moodwire.cli.options import Target, json_option, option, target_options
from moodwire.cli.progress import progress
from moodwire.cli.sources import source_options
from moodwire.cli.terminal import print_notes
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
