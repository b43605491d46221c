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
    from moodwire.stream.status import STALLS, Snapshot, status

    if worker:
        names = (one["name"].rsplit("-", 2)[0] for one in Snapshot(target.stream.home).workers(PATIENCE_SECONDS))
        causes = ["No worker on this host has reported lately. See its log."] * (socket.gethostname() not in names)
    else:
        causes = [problem["message"] for problem in status(target.stream)["problems"] if problem["cause"] in STALLS]
    if causes:
        raise MoodwireError(" ".join(causes))
    click.echo("ok")
