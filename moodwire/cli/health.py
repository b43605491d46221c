"""moodwire health"""

import socket

import click

from moodwire.cli.options import Target, option, target_options
from moodwire.errors import MoodwireError, UnavailableError

PATIENCE_SECONDS = 15


@click.command("health")
@option("--worker", is_flag=True, help="Instead, check only that a worker on this host is alive, even with Redis down.")
@target_options
def command(worker: bool, target: Target) -> None:
    """Exit 0 if the pipeline is working, and otherwise print the cause and exit 1."""
    from moodwire.store.problems import STALLS
    from moodwire.store.status import status

    if worker:
        _check_worker(target)
    elif causes := [one.message for one in status(target.store).problems if one.cause in STALLS]:
        raise MoodwireError(" ".join(causes))
    elif not target.store.exists:
        raise MoodwireError(f"There is no pipeline {target.pipeline} on that server. Check --pipeline and --redis.")
    click.echo("ok")


def _check_worker(target: Target) -> None:
    """A worker waits out an outage of Redis, and restarting it would not end one."""
    from moodwire.local.presence import may_have_worker
    from moodwire.store.status import Snapshot

    try:
        workers = Snapshot(target.store.first).workers(PATIENCE_SECONDS)
    except UnavailableError as error:
        if not may_have_worker(target.pipeline):
            raise MoodwireError(f"No worker runs on this host. {error}") from error
        click.echo(f"The worker is waiting. {error}", err=True)
        return
    if socket.gethostname() not in {one.name.rsplit("-", 2)[0] for one in workers}:
        raise MoodwireError("No worker on this host has reported lately. See its log.")
