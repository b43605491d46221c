"""moodwire dead"""

from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from moodwire.cli.options import Target, json_option, option, target_options
from moodwire.cli.terminal import print_json, printable

if TYPE_CHECKING:
    from moodwire.wire.letters import Letter

PREVIEW_BYTES = 200
ids_argument = click.argument("ids", nargs=-1, metavar="[ID...]")


@click.group("dead")
def command() -> None:
    """Posts that could not be labelled. An ID is a letter's, its input entry's or its post's; none means all."""


@command.command("list")
@ids_argument
@option("-n", "--first", type=click.IntRange(1), metavar="N", help="Only the oldest N.")
@json_option
@target_options
def list_letters(ids: tuple[str, ...], first: int | None, as_json: bool, target: Target) -> None:
    """Show each letter's reason and original. --json prints each as a line, with the exact bytes in base64."""
    from moodwire.store.dead import letters
    from moodwire.store.status import status

    count = 0
    for place, letter in islice(letters(target.store, ids), first):
        count += 1
        if as_json:
            print_json({"letter": place.letter_id, **_as_json(letter)})
        else:
            parts = [part[:PREVIEW_BYTES].decode(errors="backslashreplace") for part in letter.original]
            original = "  ".join(f"{name}={value}" for name, value in zip(parts[::2], parts[1::2], strict=True))
            click.echo(printable(f"{place.letter_id}  post {letter.post_id}: {letter.reason}"))
            click.echo(f"    {printable(original, PREVIEW_BYTES)}")
    if not count:
        click.echo("There are no dead letters.", err=True)
    if (kept := status(target.store).retention["dead"]).trimmed_by_cap:
        dropped = f"{kept.trimmed_by_cap:,} older letters, up to {kept.trimmed_until}"
        click.echo(f"The cap has dropped {dropped}. To keep more: moodwire init --dead-cap SIZE", err=True)


def _as_json(letter: "Letter") -> dict[str, Any]:
    from base64 import b64encode

    parts = [part.decode(errors="backslashreplace") for part in letter.original]
    return {
        "id": letter.post_id,
        "entry": letter.entry,
        "reason": letter.reason,
        "cut": letter.cut,
        "original": dict(zip(parts[::2], parts[1::2], strict=True)),
        "original_base64": [b64encode(part).decode() for part in letter.original],
    }


@command.command("retry")
@ids_argument
@json_option
@target_options
def retry_letters(ids: tuple[str, ...], as_json: bool, target: Target) -> None:
    """Put letters back on the input, such as after an upgrade. One that fails again becomes a new letter."""
    from moodwire.store.dead import retry

    retried, kept = retry(target.store, ids)
    if as_json:
        print_json({"retried": retried, "kept": kept})
    else:
        click.echo(
            f"Put {retried:,} back on the input." + (f" {kept:,} are too large, and stay." if kept else ""), err=True
        )


@command.command("purge")
@ids_argument
@json_option
@target_options
def purge_letters(ids: tuple[str, ...], as_json: bool, target: Target) -> None:
    """Delete letters for good."""
    from moodwire.store.dead import purge

    purged = purge(target.store, ids)
    if as_json:
        print_json({"purged": purged})
    else:
        click.echo(f"Deleted {purged:,} dead letter(s).", err=True)
