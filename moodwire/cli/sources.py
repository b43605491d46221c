"""The options of every SOURCE."""

import os
from typing import Any

import click
from click.core import ParameterSource

from moodwire.cli.options import bundle, option
from moodwire.errors import UsageError
from moodwire.producer.options import (
    ANY_FEED,
    FORMATS,
    TOKEN_VARIABLES,
    SourceOptions,
    parse_label_map,
    parse_track,
    parse_urls,
)

FORMAT_HELP = f"If it is not detected: {', '.join(FORMATS)}."


def _options(
    label_map: str | None, track: tuple[str, ...], lang: tuple[str, ...], url: tuple[str, ...], **given: Any
) -> SourceOptions:
    return SourceOptions(
        label_map=parse_label_map(label_map or ""),
        track=parse_track(track),
        lang=tuple(code.strip() for listed in lang for code in listed.split(",")),
        urls=_urls(url),
        tokens={feed: next(filter(None, map(os.environ.get, names)), "") for feed, names in TOKEN_VARIABLES.items()},
        **given,
    )


def _urls(given: tuple[str, ...]) -> dict[str, str]:
    """A variable that was set for another feed must not draw X's token to that server."""
    urls, context = parse_urls(given), click.get_current_context()
    is_inherited = context.get_parameter_source("url") is ParameterSource.ENVIRONMENT
    if is_inherited and ANY_FEED in urls and "x" in context.params.get("sources", ()):
        raise UsageError("MOODWIRE_URL names no feed, and would get X's token. Unset it, or write it as FEED=URL.")
    return urls


source_options = bundle(
    "options",
    _options,
    format=option("--format", type=click.Choice(FORMATS, case_sensitive=False), metavar="NAME", help=FORMAT_HELP),
    encoding=option("--encoding", metavar="NAME", help="If it is not UTF-8."),
    sheet=option("--sheet", metavar="NAME", help="Of a workbook. Without it, the first that has a text column."),
    text_column=option("--text-column", metavar="NAME", help="The column or field that holds the text."),
    id_column=option("--id-column", metavar="NAME", help="The one that holds the id."),
    label_column=option("--label-column", metavar="NAME", help="The one that holds a known label."),
    label_map=option("--label-map", metavar="0=negative,4=positive", help="What those labels mean."),
    date_order=option("--date-order", type=click.Choice(["dmy", "mdy"]), help="For dates like 01/02/2026."),
    track=option(
        "--track", multiple=True, metavar="NAME[=TERM,...]", help="Keep posts about this topic. May be repeated."
    ),
    exclude=option("--exclude", multiple=True, metavar="TERM", help="Drop posts with this word or phrase."),
    lang=option("--lang", multiple=True, metavar="CODE", help="Drop posts that are tagged as in other languages."),
    no_reposts=option("--no-reposts", is_flag=True, help="Drop retweets and boosts."),
    url=option(
        "--url",
        multiple=True,
        metavar="[FEED=]URL",
        help="A feed's server. Tokens go in MOODWIRE_X_TOKEN and MOODWIRE_MASTODON_TOKEN.",
    ),
    stall=option(
        "--stall", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="Reconnect a silent feed."
    ),
    limit=option("--limit", type=click.IntRange(1), metavar="N", help="Stop after this many posts of each source."),
)
