"""moodwire drop"""

import sys

import click

from moodwire.cli.options import Target, json_option, target_options
from moodwire.cli.terminal import print_json, printable
from moodwire.errors import MoodwireError, UsageError


@click.command("drop")
@click.option("--yes", is_flag=True, help="Do not ask first.")  # no variable: it must not be left set by accident
@click.option("--force", is_flag=True, help="Drop it even though a sink has erasures still to apply.")
@json_option
@target_options
def command(yes: bool, force: bool, as_json: bool, target: Target) -> None:
    """Delete a pipeline: its posts, results, counts, models and settings, and its memory of what was pushed.

    While workers run, the settings and models stay, so that they can carry on with the empty pipeline.
    """
    from moodwire.store.status import groups_with_erasures, status

    store, before = target.store, status(target.store)
    if not before.exists and not before.backlog:
        raise MoodwireError(f"There is no pipeline {store.name} on that server. Check --pipeline and --redis.")
    if not force and (groups := groups_with_erasures(store)):
        raise MoodwireError(
            f"Nothing was deleted: {printable(', '.join(groups))} has erasures still to apply, and its database would "
            "keep those posts for ever. Run that sink first (moodwire sink URL --drain), or add --force."
        )
    what = f"the pipeline {store.name}, which has had {before.processed + before.backlog:,} posts"
    if not yes and not sys.stdin.isatty():
        raise UsageError(f"This would delete {what}. To do that, add --yes.")
    if not yes and not click.confirm(f"Delete {what}?", err=True):
        raise MoodwireError("Nothing was deleted.")
    if before.workers:
        store.empty()
    else:
        store.delete()
    if as_json:
        print_json({"dropped": store.name, "kept_settings": bool(before.workers)})
    else:
        kept = " Workers are running, so its settings and models stay." if before.workers else ""
        click.echo(f"Deleted {what}.{kept}", err=True)
