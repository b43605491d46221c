"""moodwire init"""

import math
import re

import click

from moodwire.cli.options import Target, json_option, option, target_options
from moodwire.cli.status import retention_table
from moodwire.cli.terminal import print_json
from moodwire.errors import UsageError
from moodwire.times import parse_duration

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
    """`text` undoes the setting."""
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
def command(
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
