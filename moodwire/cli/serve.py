"""The commands that serve HTTP: `serve`, `dashboard` and `up`."""

import logging
import shlex
from typing import TYPE_CHECKING, Any

import click

from moodwire.cli import process
from moodwire.cli.options import (
    MODEL_HELP,
    Target,
    also_option,
    bundle,
    log_option,
    option,
    pipeline_option,
    target_options,
    workers_option,
)
from moodwire.cli.sources import source_options
from moodwire.cli.terminal import print_notes, table
from moodwire.errors import StreamError, UnavailableError
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SAMPLE, SourceOptions
from moodwire.threads import WAKE_SECONDS

if TYPE_CHECKING:
    from moodwire.dashboard.server import DashboardSettings
    from moodwire.local.up import Service
    from moodwire.web.server import ServerSettings

logger = logging.getLogger("moodwire")


class PortOption(click.Option):
    """A Kubernetes Service named `moodwire` sets MOODWIRE_PORT=tcp://ADDRESS:PORT in every pod, which is not for us."""

    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        value = super().resolve_envvar_value(ctx)
        return None if value and "://" in value else value


def _server_settings(**given: Any) -> "ServerSettings":
    from moodwire.web.server import ServerSettings

    return ServerSettings(**given)


LISTENING = {
    "host": option("--host", default="127.0.0.1", metavar="ADDRESS", help="The address to listen on."),
    "port": option(
        "--port",
        cls=PortOption,
        type=click.IntRange(0, 65535),
        metavar="N",
        help="The port to listen on. Without it, 8377, or a free one if that is taken.",
    ),
    "token": option("--token", metavar="SECRET", help="The token that clients must send. Without it, one is made."),
}


@click.command("serve")
@bundle("settings", _server_settings, **LISTENING)
@option("--model", metavar="MODEL", default="live", help=MODEL_HELP)
@log_option
@target_options
def serve(settings: "ServerSettings", model: str, log: str, target: Target) -> None:
    """Serve the HTTP API until Ctrl-C. /v1/classify labels texts and needs no Redis; /v1/posts adds to the pipeline."""
    from moodwire.web.routes import Api
    from moodwire.web.server import API_ALONE, serving

    process.set_up_logs(log)
    with process.stop_request() as stop:
        _look_for_redis(target)
        api = Api(lambda: target.store, None if model == "live" else target.model(model), target.pipeline)
        loaded = api.model.load()
        loaded.predict(["ready"])  # so that the first request does not wait for the kernels
        with serving(api, API_ALONE, settings, stop) as link:
            logger.info("Labelling with model %s. The API is at %s", loaded.id, link, extra={"event": "listening"})
            while not stop.wait(WAKE_SECONDS):
                pass


def _look_for_redis(target: Target) -> None:
    """Warns if there is no Redis yet, and raises if its URL can never work."""
    try:
        target.store.refresh()
    except StreamError as error:
        if target.redis and not isinstance(error, UnavailableError):
            raise
        cause = f" {error}" if target.redis else ""
        logger.warning("Until there is a Redis, /v1/posts answers 503.%s", cause, extra={"event": "waiting"})


def _dashboard_settings(**given: Any) -> "DashboardSettings":
    from moodwire.dashboard.server import DashboardSettings

    return DashboardSettings(**given)


dashboard_options = bundle(
    "page",
    _dashboard_settings,
    **LISTENING,
    webhook=option("--webhook", metavar="URL", help="Post alerts to this URL, in Slack's format."),
    stall_after=option(
        "--stall-after", type=click.FloatRange(0), default=60.0, metavar="SECONDS", help="Alert on a stall this long."
    ),
)


@click.command("dashboard")
@dashboard_options
@also_option
@log_option
@target_options
def dashboard(page: "DashboardSettings", also: tuple[str, ...], log: str, target: Target) -> None:
    """Serve the live page, the HTTP API, /metrics and /healthz, and raise alerts, until Ctrl-C."""
    from moodwire.connection.failures import patiently
    from moodwire.dashboard.server import serving
    from moodwire.dashboard.view import View
    from moodwire.web.routes import Api

    process.set_up_logs(log)
    views = [View(store) for store in patiently(lambda: target.stores(also))]
    with process.stop_request() as stop, serving(views, Api(lambda: target.store), page, stop) as link:
        logger.info("The dashboard is at %s", link, extra={"event": "listening"})
        while not stop.wait(WAKE_SECONDS):
            pass


@click.command("up")
@click.argument("sources", nargs=-1, metavar="[SOURCE...]")
@workers_option
@option("--model", metavar="MODEL", default="live", help=MODEL_HELP)
@dashboard_options
@source_options
@target_options
def up(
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
    from moodwire.local.up import ServiceSettings, started

    inputs = Inputs([source for source in sources if source != SAMPLE], options)
    settings = ServiceSettings(target.redis, target.pipeline, inputs, SAMPLE in sources, workers, model, page)
    with process.stop_request() as stop, started(settings, stop) as service:
        click.echo(_greeting(service), err=True)
        service.run(stop, on_pushed=lambda pushing: print_notes(*inputs.account(), pushing.summary()))


def _greeting(service: "Service") -> str:
    from moodwire.local.install import client_program
    from moodwire.store.log import Log

    store = service.stores[service.settings.pipeline]
    rows = [("Dashboard", service.link), ("Redis", store.server.address.shown)]
    if server := service.server:
        add = [client_program(server.program), "-s", str(server.socket), "XADD", Log(store.first, "tweets").key, "*"]
        rows.append(("Post", shlex.join([*add, "text", "loving this"])))
    rows.append(("Watch", f"moodwire tail{pipeline_option(service.shown.name)}"))
    return f"moodwire is up. Ctrl-C stops it.\n{table(rows, '<<')}"
