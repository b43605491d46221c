"""moodwire forget"""

from typing import TYPE_CHECKING

import click

from moodwire.cli.options import Target, json_option, target_options
from moodwire.cli.terminal import print_json, printable, table

if TYPE_CHECKING:
    from moodwire.store.erasure.forget import Forgotten

POSTS_SHOWN, TEXT_SHOWN = 10, 60


# These options have no variables: they must not be left set by accident.
@click.command("forget")
@click.option("--id", "ids", multiple=True, metavar="ID", help="Erase the post with this id. May be repeated.")
@click.option("--author", "authors", multiple=True, metavar="NAME", help="Erase this author's posts. May be repeated.")
@click.option(
    "--key", "keys", multiple=True, metavar="KEY", help="Erase this one result and its post. May be repeated."
)
@click.option("--dry-run", is_flag=True, help="Show what would be erased, and change nothing.")
@json_option
@target_options
def command(
    ids: tuple[str, ...], authors: tuple[str, ...], keys: tuple[str, ...], dry_run: bool, as_json: bool, target: Target
) -> None:
    """Erase posts from the pipeline, its counts and its sinks, and keep a later push from bringing them back."""
    from moodwire.store.erasure.forget import forget

    report, posts = forget(target.store, ids, authors, keys, dry_run)
    if as_json:
        print_json(report)
        return
    if dry_run and posts:
        rows = [(post.id or "", post.author or "", post.text[:TEXT_SHOWN]) for post in posts[:POSTS_SHOWN]]
        click.echo(table([("Id", "Author", "Text"), *([printable(cell) for cell in row] for row in rows)], "<<<"))
    click.echo("\n".join(_lines(report)))


def _lines(report: "Forgotten") -> list[str]:
    counts = {
        "the input": report.input,
        "the results": report.results,
        "dead letters": report.dead,
        "labels and alerts": report.quotes,
        "a stopped feed's unsent posts": report.unsent,
    }
    places = ", ".join(f"{count:,} in {place}" for place, count in counts.items() if count)
    posts = f"{report.posts:,} post{'s' if report.posts > 1 else ''}"
    if not report.posts:
        lines = ["Found no such post in Redis. Ids, authors and keys are those that `moodwire export` shows."]
    else:
        lines = [f"Would erase {posts}: {places}." if report.dry_run else f"Erased {posts} now: {places}."]
    if report.dry_run:
        return lines
    lines.append("Sinks delete their rows as soon as they run, and a later push leaves out what you named.")
    if report.trimmed_by:
        lines.append(
            f"No moodwire command shows the text any more. Its last bytes are gone from Redis's memory by "
            f"{report.trimmed_by}, and from Redis's files at the first rewrite after that (BGREWRITEAOF or BGSAVE)."
        )
    return lines
