"""moodwire up"""

import shlex
from typing import TYPE_CHECKING

import click

from moodwire.cli import signals
from moodwire.cli.dashboard import dashboard_options
from moodwire.cli.options import MODEL_HELP, Target, option, pipeline_option, target_options, workers_option
from moodwire.cli.sources import source_options
from moodwire.cli.terminal import print_notes, table
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SAMPLE, SourceOptions

if TYPE_CHECKING:
    from moodwire.dashboard.server import DashboardSettings
    from moodwire.local.service import Service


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
    from moodwire.local.service import ServiceSettings, started

    inputs = Inputs([source for source in sources if source != SAMPLE], options)
    settings = ServiceSettings(target.redis, target.pipeline, inputs, SAMPLE in sources, workers, model, page)
    with signals.stop_request() as stop, started(settings, stop) as service:
        click.echo(_greeting(service), err=True)
        service.run(stop, on_pushed=lambda pushing: print_notes(*inputs.account(), pushing.summary()))


def _greeting(service: "Service") -> str:
    from moodwire.local.install import client_program

    store = service.stores[service.settings.pipeline]
    rows = [("Dashboard", service.link), ("Redis", store.server.address.shown)]
    if server := service.server:
        add = [client_program(server.program), "-s", str(server.socket), "XADD", store.first.keys.tweets, "*"]
        rows.append(("Post", shlex.join([*add, "text", "loving this"])))
    rows.append(("Watch", f"moodwire tail{pipeline_option(service.shown.name)}"))
    return f"moodwire is up. Ctrl-C stops it.\n{table(rows, '<<')}"
