"""moodwire serve"""

import logging
from typing import TYPE_CHECKING, Any

import click

from moodwire.cli import logs, signals
from moodwire.cli.options import MODEL_HELP, Target, bundle, log_option, option, target_options
from moodwire.errors import StreamError, UnavailableError
from moodwire.threads import WAKE_SECONDS

if TYPE_CHECKING:
    from moodwire.web.server import ServerSettings

logger = logging.getLogger("moodwire")


class PortOption(click.Option):
    """A Kubernetes Service named `moodwire` sets MOODWIRE_PORT=tcp://ADDRESS:PORT in every pod, which is not for us."""

    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        value = super().resolve_envvar_value(ctx)
        return None if value and "://" in value else value


def _settings(**given: Any) -> "ServerSettings":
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
@bundle("settings", _settings, **LISTENING)
@option("--model", metavar="MODEL", default="live", help=MODEL_HELP)
@log_option
@target_options
def command(settings: "ServerSettings", model: str, log: str, target: Target) -> None:
    """Serve the HTTP API until Ctrl-C. /v1/classify labels texts and needs no Redis; /v1/posts adds to the pipeline."""
    from moodwire.web.routes import Api
    from moodwire.web.server import API_ALONE, serving

    logs.set_up(log)
    with signals.stop_request() as stop:
        _look_for_redis(target)
        api = Api(lambda: target.store, None if model == "live" else target.model(model), target.pipeline)
        loaded = api.model.load()
        loaded.predict(["ready"])  # so that the first request does not wait for the kernels
        with serving(api, API_ALONE, settings, stop) as link:
            logger.info("Labelling with model %s. The API is at %s", loaded.id, link, extra={"event": "listening"})
            while not stop.wait(WAKE_SECONDS):
                pass


def _look_for_redis(target: Target) -> None:
    """The server starts without Redis, but not with a URL that can never work."""
    try:
        target.store.refresh()
    except StreamError as error:
        if target.redis and not isinstance(error, UnavailableError):
            raise
        cause = f" {error}" if target.redis else ""
        logger.warning("Until there is a Redis, /v1/posts answers 503.%s", cause, extra={"event": "waiting"})
