"""moodwire dashboard"""

import logging
from typing import TYPE_CHECKING, Any

import click

from moodwire.cli import logs, signals
from moodwire.cli.options import Target, also_option, bundle, log_option, option, target_options
from moodwire.cli.serve import LISTENING
from moodwire.threads import WAKE_SECONDS

if TYPE_CHECKING:
    from moodwire.dashboard.server import DashboardSettings


def _settings(**given: Any) -> "DashboardSettings":
    from moodwire.dashboard.server import DashboardSettings

    return DashboardSettings(**given)


dashboard_options = bundle(
    "page",
    _settings,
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
def command(page: "DashboardSettings", also: tuple[str, ...], log: str, target: Target) -> None:
    """Serve the live page, the HTTP API, /metrics and /healthz, and raise alerts, until Ctrl-C."""
    from moodwire.connection.failures import patiently
    from moodwire.dashboard.server import serving
    from moodwire.dashboard.view import View
    from moodwire.web.routes import Api

    logs.set_up(log)
    views = [View(store) for store in patiently(lambda: target.stores(also))]
    with signals.stop_request() as stop, serving(views, Api(lambda: target.store), page, stop) as link:
        logging.getLogger("moodwire").info("The dashboard is at %s", link, extra={"event": "listening"})
        while not stop.wait(WAKE_SECONDS):
            pass
