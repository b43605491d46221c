"""moodwire dashboard"""

import logging
from typing import TYPE_CHECKING, Any

import click

from moodwire.cli import logs, signals
from moodwire.cli.options import Target, also_option, bundle, log_option, option, target_options
from moodwire.threads import WAKE_SECONDS

if TYPE_CHECKING:
    from moodwire.dashboard.server import DashboardSettings


class PortOption(click.Option):
    """A Kubernetes Service named `moodwire` sets MOODWIRE_PORT=tcp://ADDRESS:PORT in every pod, which is not for us."""

    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        value = super().resolve_envvar_value(ctx)
        return None if value and "://" in value else value


def _settings(**given: Any) -> "DashboardSettings":
    from moodwire.dashboard.server import DashboardSettings

    return DashboardSettings(**given)


dashboard_options = bundle(
    "page",
    _settings,
    host=option("--host", default="127.0.0.1", metavar="ADDRESS", help="The address to listen on."),
    port=option(
        "--port",
        cls=PortOption,
        type=click.IntRange(0, 65535),
        metavar="N",
        help="8377, or a free one if that is taken.",
    ),
    token=option("--token", metavar="SECRET", help="What visitors must give. Without it, one is made."),
    webhook=option("--webhook", metavar="URL", help="Post alerts here, in Slack's form."),
    stall_after=option(
        "--stall-after", type=click.FloatRange(0), default=60.0, metavar="SECONDS", help="Before a stall is an alert."
    ),
)


@click.command("dashboard")
@dashboard_options
@also_option
@log_option
@target_options
def command(page: "DashboardSettings", also: tuple[str, ...], log: str, target: Target) -> None:
    """Serve the live page, /metrics and /healthz, and raise alerts, until Ctrl-C."""
    from moodwire.dashboard.server import serving
    from moodwire.dashboard.view import View

    logs.set_up(log)
    views = [View(store) for store in target.stores(also)]
    with signals.stop_request() as stop, serving(views, page, stop) as link:
        logging.getLogger("moodwire").info("The dashboard is at %s", link, extra={"event": "listening"})
        while not stop.wait(WAKE_SECONDS):
            pass
