"""moodwire up"""

import shlex
import threading
from concurrent.futures import Future
from contextlib import ExitStack

import click

from moodwire.cli import signals
from moodwire.cli.options import MODEL_HELP, Target, option, target_options, workers_option
from moodwire.cli.sources import Inputs, source_options
from moodwire.producer.options import SourceOptions

LOOK_SECONDS = 0.25


@click.command("up")
@click.argument("sources", nargs=-1, metavar="[SOURCE...]")
@workers_option
@option("--model", metavar="MODEL", default="live", help=MODEL_HELP)
@source_options
@target_options
def command(sources: tuple[str, ...], workers: int, model: str, reading: SourceOptions, target: Target) -> None:
    """Run a private Redis server and workers until Ctrl-C, and push any SOURCE.

    The data is kept between runs. Other commands use this server when they are given no --redis.
    """
    from moodwire.cli.children import worker_processes
    from moodwire.local.install import client_program
    from moodwire.local.server import persistent_server

    inputs = Inputs(sources, reading)
    with signals.stop_request() as stop, ExitStack() as stack:
        server = None if target.redis else stack.enter_context(persistent_server())
        stream = target.stream
        stream.set_up()
        if model != "live":
            target.model(model)
        children = stack.enter_context(
            worker_processes(target.url, stream.name, workers, "--quiet", f"--model={model}")
        )
        lines = [
            f"moodwire is up, with {workers} worker(s). Ctrl-C stops it.",
            f"  Redis    {stream.server.address.shown}",
        ]
        if server:
            add = [client_program(server.program), "-s", str(server.socket), "XADD", stream.home.keys.tweets, "*"]
            lines.append(f"  Post     {shlex.join([*add, 'text', 'loving this'])}")
        click.echo("\n".join([*lines, "  Watch    moodwire tail, or moodwire status"]), err=True)
        pushing: Future[None] = Future()
        threading.Thread(target=_push, args=[target, inputs, pushing], daemon=True).start()
        while not stop.wait(LOOK_SECONDS) and children.check():
            if server:
                server.check()
            if pushing.done():
                pushing.result()


def _push(target: Target, inputs: Inputs, outcome: Future[None]) -> None:
    from moodwire.cli.pushing import Pushing
    from moodwire.producer.publisher import PushSettings

    try:
        if inputs.sources:
            pushing = Pushing(target.stream, inputs, PushSettings())
            pushing.run()
            inputs.print_account([pushing.summary()])
    except Exception as error:
        outcome.set_exception(error)
