"""moodwire health"""

import socket

import click

from moodwire.cli.options import Target, option, target_options
from moodwire.errors import MoodwireError

PATIENCE_SECONDS = 15


@click.command("health")
@option("--worker", is_flag=True, help="Instead, check only that a worker on this host is alive.")
@target_options
def command(worker: bool, target: Target) -> None:
    """Exit 0 if the pipeline moves, and otherwise 1 with the cause. For health checks."""
    from moodwire.store.problems import STALLS
    from moodwire.store.status import Snapshot, status

    if worker:
        hosts = {one.name.rsplit("-", 2)[0] for one in Snapshot(target.store.first).workers(PATIENCE_SECONDS)}
        if socket.gethostname() not in hosts:
            raise MoodwireError("No worker on this host has reported lately. See its log.")
    elif causes := [one.message for one in status(target.store).problems if one.cause in STALLS]:
        raise MoodwireError(" ".join(causes))
    elif not target.store.exists:
        raise MoodwireError(f"There is no pipeline {target.pipeline} on that server. Check --pipeline and --redis.")
    click.echo("ok")
