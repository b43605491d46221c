"""moodwire forget"""

from typing import TYPE_CHECKING

import click

from moodwire.cli.options import Target, json_option, target_options
from moodwire.cli.terminal import print_json, printable, table

if TYPE_CHECKING:
    from moodwire.store.forgetting import Forgotten

POSTS_SHOWN, TEXT_SHOWN = 10, 60


# These options have no variables: they must not be left set by accident.
@click.command("forget")
@click.option("--id", "ids", multiple=True, metavar="ID", help="Erase the post with this id. May be repeated.")
@click.option("--author", "authors", multiple=True, metavar="NAME", help="Erase this author's posts. May be repeated.")
@click.option("--dry-run", is_flag=True, help="Show what would be erased, and change nothing.")
@json_option
@target_options
def command(ids: tuple[str, ...], authors: tuple[str, ...], dry_run: bool, as_json: bool, target: Target) -> None:
    """Erase posts from the pipeline and its sinks, and keep a later push from bringing them back. Counts stay."""
    from moodwire.store.forgetting import forget

    report, posts = forget(target.store, ids, authors, dry_run)
    if as_json:
        print_json(report)
        return
    if dry_run and posts:
        rows = [(post.id or "", post.author or "", post.text[:TEXT_SHOWN]) for post in posts[:POSTS_SHOWN]]
        click.echo(table([("Id", "Author", "Text"), *([printable(cell) for cell in row] for row in rows)], "<<<"))
    click.echo("\n".join(_lines(report)))


def _lines(report: "Forgotten") -> list[str]:
    counts = {"input": report.input, "results": report.results, "dead letters": report.dead}
    counts["labels and alerts' examples"] = report.quotes
    places = ", ".join(f"{count:,} in the {place}" for place, count in counts.items() if count)
    posts = f"{report.posts:,} post{'s' if report.posts > 1 else ''}"
    if not report.posts:
        lines = ["Found no such post in Redis. The id and the author are those that `moodwire export` shows."]
    else:
        lines = [f"{'Would erase' if report.dry_run else 'Erased'} {posts}: {places}."]
    if report.dry_run:
        return lines
    lines.append("Sinks are told to delete what they have, and a later push leaves out what you named.")
    if report.hidden:
        lines.append(f"The bytes of {report.hidden:,} stay in packed entries, where no moodwire reader shows them.")
    if report.trimmed_by:
        lines.append(
            f"The last bytes leave Redis's memory when their neighbours are trimmed, by {report.trimmed_by}. "
            "They leave its files at the next rewrite after that (BGREWRITEAOF, or BGSAVE for a snapshot)."
        )
    return lines
