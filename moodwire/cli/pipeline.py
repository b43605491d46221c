"""The commands that set up and delete a pipeline: `init`, `track` and `drop`."""

import math
import re
import sys
from typing import TYPE_CHECKING

import click

from moodwire.cli.options import Target, json_option, option, pipeline_option, target_options
from moodwire.cli.status import retention_table
from moodwire.cli.terminal import print_json, print_notes, printable, table
from moodwire.errors import MoodwireError, UsageError
from moodwire.producer.options import parse_track
from moodwire.times import parse_duration

if TYPE_CHECKING:
    from moodwire.store.topics import Topic

MAX_PARTITIONS = 256
SMALLEST_CAP = 1 << 20


def _bytes(text: str) -> int:
    if text.lower() == "auto":
        return 0
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt]?)i?b?", text.strip().lower())
    size = int(float(found[1]) * 1024 ** " kmgt".index(found[2] or " ")) if found else 0
    if size < SMALLEST_CAP:
        raise UsageError(f"{text!r} is no cap. Write 1mb or more, like 500mb or 2gb, or `auto`.")
    return size


def _seconds(text: str) -> int:
    return max(math.ceil(parse_duration(text)), 1)


def _field_name(text: str) -> str:
    """Checks a --text-field. The name `text` undoes the setting."""
    name = text.strip()
    if not name.isprintable() or name == "packed":
        raise UsageError(f"{text!r} cannot be the --text-field. Name the field that holds the message, like `body`.")
    return "" if name in ("text", "json") else name


@click.command("init")
@option(
    "--partitions",
    type=click.IntRange(1, MAX_PARTITIONS),
    metavar="N",
    help="Split the pipeline, for a cluster (1). This cannot be changed later.",
)
@option("--window", metavar="DURATION", help="Keep processed input this long, for replay (48h).")
@option("--results-window", metavar="DURATION", help="Keep results this long (30d).")
@option("--input-cap", metavar="SIZE", help="The most input to hold, like 500mb. `auto` follows the server's memory.")
@option("--results-cap", metavar="SIZE", help="The same for results.")
@option("--dead-cap", metavar="SIZE", help="The same for dead letters.")
@option(
    "--results", type=click.Choice(["same", "plain"]), help="Results take the input's form (same), or are all plain."
)
@option("--text-field", metavar="NAME", help="The field in which other producers put their text or JSON, like `body`.")
@json_option
@target_options
def init(
    partitions: int | None,
    results: str | None,
    text_field: str | None,
    as_json: bool,
    target: Target,
    **given: str | None,
) -> None:
    """Create a pipeline with other than the default settings, or change a running one's windows and caps."""
    from moodwire.store.status import status

    changes: dict[str, int | str] = {
        name: (_bytes if name.endswith("cap") else _seconds)(text) for name, text in given.items() if text
    }
    if results:
        changes["plain_results"] = int(results == "plain")
    if text_field is not None:
        changes["text_field"] = _field_name(text_field)
    target.store.set_up(**changes | ({"partitions": partitions} if partitions else {}))
    report = status(target.store)
    if as_json:
        print_json({name: getattr(report, name) for name in ("pipeline", "settings", "retention", "partitions")})
    else:
        click.echo(f"Pipeline {target.pipeline} is ready, with {len(target.store.partitions)} partition(s).\n")
        click.echo(retention_table(report.retention))
        if field := report.settings.text_field:
            click.echo(f"\nAn entry with no `text` or `json` is read from its field `{field}`.")


@click.command("drop")
@click.option("--yes", is_flag=True, help="Do not ask first.")  # no variable: it must not be left set by accident
@click.option("--force", is_flag=True, help="Drop it even though a sink has erasures still to apply.")
@json_option
@target_options
def drop(yes: bool, force: bool, as_json: bool, target: Target) -> None:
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


@click.group("track")
def track_command() -> None:
    """The pipeline's topics. Workers give them to every post, and feeds listen for them, within seconds."""


@track_command.command("add")
@click.argument("topics", nargs=-1, required=True, metavar="NAME[=TERM,...]...")
@json_option
@target_options
def add(topics: tuple[str, ...], as_json: bool, target: Target) -> None:
    """Track topics. Without terms, the name is the term. A topic that is there already gets the new terms."""
    from moodwire.store.topics import track

    given = parse_track(topics, "track add")
    _print_topics(track(target.store, given), as_json)


@track_command.command("remove")
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@json_option
@target_options
def remove(names: tuple[str, ...], as_json: bool, target: Target) -> None:
    """Stop tracking topics. Their results and counts stay."""
    from moodwire.store.topics import untrack

    removed = [name.strip() for listed in names for name in listed.split(",")]
    untrack(target.store, removed)
    if as_json:
        print_json({"removed": removed})
    else:
        print_notes(f"No longer tracking {', '.join(removed)}. Results and counts stay.")


@track_command.command("list")
@json_option
@target_options
def list_topics(as_json: bool, target: Target) -> None:
    """Show each topic, its terms, and since when it is tracked."""
    from moodwire.store.topics import tracked

    if (topics := tracked(target.store)) or as_json:
        _print_topics(topics, as_json)
    else:
        print_notes(f"No topic is tracked. Add one: moodwire track add NAME{pipeline_option(target.pipeline)}")


def _print_topics(topics: list["Topic"], as_json: bool) -> None:
    if as_json:
        print_json(topics)
    else:
        rows = [(printable(topic.name), topic.since, printable(", ".join(topic.terms))) for topic in topics]
        click.echo(table([("Topic", "Since", "Terms"), *rows], "<<<", indent=""))
