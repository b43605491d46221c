"""moodwire tail"""

import sys
import threading
from contextlib import nullcontext
from typing import TYPE_CHECKING

import click

from moodwire.cli import signals
from moodwire.cli.options import Target, option, partial_option, since_option, target_options
from moodwire.cli.selection import selection_options
from moodwire.cli.terminal import print_notes
from moodwire.errors import UsageError

if TYPE_CHECKING:
    from moodwire.analysis.filter import Filter


@click.command("tail")
@option("-n", "--last", type=click.IntRange(0), default=10, metavar="N", help="Start with the last N results (10).")
@since_option
@selection_options
@option("--follow/--no-follow", default=True, help="Wait for more results (the default), or exit at the end.")
@option("--group", metavar="NAME", help="Read as this consumer group, from where it stopped: none is missed.")
@option("--consumer", metavar="NAME", default="reader", help="This reader's fixed name, if several share a group.")
@option("--remove", is_flag=True, help="Delete the --group, so that results are no longer kept for it.")
@partial_option
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
@target_options
def command(
    last: int,
    since: str | None,
    only: "Filter",
    follow: bool,
    group: str | None,
    consumer: str,
    remove: bool,
    partial: bool,
    target: Target,
) -> None:
    """Print results as JSON Lines as they come, until Ctrl-C."""
    from moodwire.connection.failures import patiently
    from moodwire.export.handover import hand_over
    from moodwire.export.output import write_results
    from moodwire.store import results
    from moodwire.store.window import Window

    window, store = Window.parse(since, None, partial), patiently(lambda: target.store)
    if remove:
        if group is None or not results.remove_group(store, group):
            raise UsageError("--remove needs the --group of a reader. `moodwire status` lists them.")
        click.echo(f"Removed the group {group}.", err=True)
        return
    out = sys.stdout.buffer
    with signals.stop_request() if follow or group else nullcontext(threading.Event()) as stop:
        if group is not None:
            reader = results.GroupReader(store, group, consumer, window if since else None)
            hand_over(reader.deliveries(stop, follow), only.apply, out, stop)
        elif follow:
            start_with = None if since else last
            followed = results.follow(store, stop, window, start_with, only.apply)
            write_results(out, only.apply(results.noting_dates(followed, window)))
        elif since:
            write_results(out, only.apply(results.noting_dates(results.read_whole(store, window), window)))
        else:
            latest = results.latest(store, last, only.apply)
            write_results(out, latest)
            if last and not latest:
                print_notes(
                    "No recent result matches. `moodwire status` lists the labels, and `track list` the topics."
                )
