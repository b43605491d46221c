"""The options that say how to read a SOURCE, in groups, so that a command offers only those that it uses."""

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
from moodwire.times import parse_zone

FORMAT_HELP = f"The file's format, if it is not detected: {', '.join(FORMATS)}."


def _options(
    label_map: str | None, track: tuple[str, ...], lang: tuple[str, ...], url: tuple[str, ...] = (),
    tz: str | None = None, **given: Any,
) -> SourceOptions:  # fmt: skip
    return SourceOptions(
        label_map=parse_label_map(label_map or ""),
        track=parse_track(track),
        lang=tuple(code.strip() for listed in lang for code in listed.split(",")),
        tz=parse_zone(tz or "UTC"),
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


FILE_OPTIONS = {
    "format": option("--format", type=click.Choice(FORMATS, case_sensitive=False), metavar="NAME", help=FORMAT_HELP),
    "encoding": option("--encoding", metavar="NAME", help="The file's encoding, if it is not UTF-8."),
    "sheet": option("--sheet", metavar="NAME", help="The workbook's sheet to read. Without it, all that have posts."),
    "text_column": option(
        "--text-column", metavar="NAME", help="The column with the text, or a path like record.text."
    ),
    "id_column": option("--id-column", metavar="NAME", help="The column with each post's id."),
    "author_column": option("--author-column", metavar="NAME", help="The column that says who wrote each post."),
    "label_column": option("--label-column", metavar="NAME", help="The column of known labels."),
    "label_map": option(
        "--label-map", metavar="1-2=negative,3=,...", help="Rename those labels. An empty name leaves one out."
    ),
}
DATE_OPTIONS = {
    "date_column": option("--date-column", metavar="NAME", help="The column that says when a post was written."),
    "date_order": option("--date-order", type=click.Choice(["dmy", "mdy"]), help="Day or month first, in 01/02/2026."),
    "tz": option("--tz", metavar="ZONE", help="The time zone of dates that name none, like Europe/Berlin (UTC)."),
}
FILTER_OPTIONS = {
    "track": option(
        "--track", multiple=True, metavar="NAME[=TERM,...]", help="Keep posts about this topic. May be repeated."
    ),
    "exclude": option("--exclude", multiple=True, metavar="TERM", help="Drop posts with this word or phrase."),
    "lang": option("--lang", multiple=True, metavar="CODE", help="Drop posts that are tagged as in other languages."),
    "no_reposts": option("--no-reposts", is_flag=True, help="Drop retweets and boosts."),
    "limit": option("--limit", type=click.IntRange(1), metavar="N", help="Stop after this many posts of each source."),
}
FEED_OPTIONS = {
    "url": option(
        "--url",
        multiple=True,
        metavar="[FEED=]URL",
        help="A feed's server. Tokens go in MOODWIRE_X_TOKEN and MOODWIRE_MASTODON_TOKEN.",
    ),
    "stall": option(
        "--stall", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="Reconnect after this much silence."
    ),
}

source_options = bundle("options", _options, **FILE_OPTIONS, **DATE_OPTIONS, **FILTER_OPTIONS, **FEED_OPTIONS)
file_options = bundle("options", _options, **FILE_OPTIONS, **DATE_OPTIONS, **FILTER_OPTIONS)
"""For a command that reads no feed."""
training_options = bundle("options", _options, **FILE_OPTIONS, **FILTER_OPTIONS)
"""For a command that reads no feed and has no use for dates."""
