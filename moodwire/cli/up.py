"""moodwire up"""

import shlex
from concurrent.futures import Future
from contextlib import ExitStack
from typing import TYPE_CHECKING

import click

from moodwire.cli import signals
from moodwire.cli.dashboard import dashboard_options
from moodwire.cli.options import MODEL_HELP, Target, option, pipeline_option, target_options, workers_option
from moodwire.cli.sources import source_options
from moodwire.cli.terminal import print_notes, table
from moodwire.errors import UsageError
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SAMPLE, SourceOptions
from moodwire.threads import WAKE_SECONDS, in_background

if TYPE_CHECKING:
    from moodwire.dashboard.server import DashboardSettings
    from moodwire.local.server import LocalServer
    from moodwire.store.pipeline import Store


@click.command("up")
@click.argument("sources", nargs=-1, metavar="[SOURCE...]")
@workers_option
@option("--model", metavar="MODEL", default="live", help=MODEL_HELP)
@dashboard_options
@source_options
@target_options
def command(
    sources: tuple[str, ...],
    workers: int,
    model: str,
    page: "DashboardSettings",
    options: SourceOptions,
    target: Target,
) -> None:
    """Run a private Redis server, workers and the dashboard until Ctrl-C, and push any SOURCE.

    The data is kept between runs. Other commands use this server when they are given no --redis.
    The source `sample` is a demo that keeps flowing, in a pipeline of its own.
    """
    from moodwire.dashboard.server import serving
    from moodwire.dashboard.view import View
    from moodwire.local.server import persistent_server
    from moodwire.local.workers import worker_processes
    from moodwire.producer.push import push_demo

    inputs = Inputs([source for source in sources if source != SAMPLE], options)
    also = [SAMPLE] if SAMPLE in sources else []
    if inputs.sources and target.pipeline == SAMPLE:
        raise UsageError("The pipeline `sample` is for made-up posts. Choose another --pipeline for real ones.")
    with signals.stop_request() as stop, ExitStack() as stack:
        server = None if target.redis else stack.enter_context(persistent_server())
        stores = target.stores(also)
        for store in stores:
            store.set_up()
        pinned = None if model == "live" else target.model(model)
        views = [View(store, pinned) for store in (stores if inputs.sources else stores[::-1])]
        link = stack.enter_context(serving(views, page))
        arguments = ["--quiet", f"--model={model}", *(f"--also={name}" for name in also)]
        children = stack.enter_context(worker_processes(target.url, target.pipeline, workers, *arguments))
        click.echo(_greeting(link, stores[0], views[0].store, server), err=True)
        jobs = [in_background(lambda: push_demo(stores[-1])) for _ in also]
        jobs += [in_background(lambda: _push(stores[0], inputs))] if inputs.sources else []
        while not stop.wait(WAKE_SECONDS) and children.check():
            if server:
                server.check()
            for job in filter(Future.done, jobs):
                job.result()


def _greeting(link: str, store: "Store", shown: "Store", server: "LocalServer | None") -> str:
    from moodwire.local.install import client_program

    rows = [("Dashboard", link), ("Redis", store.server.address.shown)]
    if server:
        add = [client_program(server.program), "-s", str(server.socket), "XADD", store.first.keys.tweets, "*"]
        rows.append(("Post", shlex.join([*add, "text", "loving this"])))
    rows.append(("Watch", f"moodwire tail{pipeline_option(shown.name)}"))
    return f"moodwire is up. Ctrl-C stops it.\n{table(rows, '<<')}"


def _push(store: "Store", inputs: Inputs) -> None:
    from moodwire.producer.publish.publisher import PushSettings
    from moodwire.producer.push import Pushing

    pushing = Pushing(store, inputs, PushSettings())
    pushing.run()
    print_notes(*inputs.account(), pushing.summary())
