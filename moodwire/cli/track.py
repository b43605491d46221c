"""moodwire track"""

from typing import TYPE_CHECKING

import click

from moodwire.cli.options import Target, json_option, pipeline_option, target_options
from moodwire.cli.terminal import print_json, print_notes, printable, table
from moodwire.producer.options import parse_track

if TYPE_CHECKING:
    from moodwire.store.topics import Topic


@click.group("track")
def command() -> None:
    """The pipeline's topics. Workers give them to every post, and feeds listen for them, within seconds."""


@command.command("add")
@click.argument("topics", nargs=-1, required=True, metavar="NAME[=TERM,...]...")
@json_option
@target_options
def add(topics: tuple[str, ...], as_json: bool, target: Target) -> None:
    """Track topics. Without terms, the name is the term. A topic that is there already gets the new terms."""
    from moodwire.store.topics import track

    given = parse_track(topics, "track add")
    _print(track(target.store, given), as_json)


@command.command("remove")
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


@command.command("list")
@json_option
@target_options
def list_topics(as_json: bool, target: Target) -> None:
    """Show each topic, its terms, and since when it is tracked."""
    from moodwire.store.topics import tracked

    if (topics := tracked(target.store)) or as_json:
        _print(topics, as_json)
    else:
        print_notes(f"No topic is tracked. Add one: moodwire track add NAME{pipeline_option(target.pipeline)}")


def _print(topics: list["Topic"], as_json: bool) -> None:
    if as_json:
        print_json(topics)
    else:
        rows = [(printable(topic.name), topic.since, printable(", ".join(topic.terms))) for topic in topics]
        click.echo(table([("Topic", "Since", "Terms"), *rows], "<<<", indent=""))
