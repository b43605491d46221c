"""The posts that a report shows: the most pressing, the surest, and those of a period that stands out."""

from collections.abc import Iterator

import polars as pl

from moodwire.analysis.frame import LENGTH, with_urgency
from moodwire.analysis.shares import cluster_parts
from moodwire.analysis.themes import LONGEST_TEXT, Themes, typical
from moodwire.grouping import gist
from moodwire.reports.figures import Quote, Report, Standout

QUOTES, STANDOUT_QUOTES, STANDOUT_THEMES = 5, 3, 5
CANDIDATES = 100
SAME_WORDS = 0.5
MOOD_LABELS = ("negative", "positive")
POSTS_AT_ONCE = 200_000


def add_quotes(report: Report, posts: pl.LazyFrame, themes: Themes) -> None:
    shown = [label for label in MOOD_LABELS if label in themes.labels] or list(themes.labels)
    firsts = [rows.filter("is_first").collect() for rows in _ranked(posts.filter(_among(shown)), report.focus)]
    place = pl.col("confidence").rank("ordinal", descending=True).over("label")
    best = pl.concat(part for rows in firsts for part in (rows.filter(place <= CANDIDATES), _head(rows))).unique("row")
    found = themes.assign(_fetched(posts.filter(_among(shown)), best)).sort("row")
    for label in shown:
        own = found.filter(pl.col("label") == label)
        report.strongest[label] = _quotes(own.sort("confidence", descending=True, maintain_order=True), QUOTES)
    report.pressing = _quotes(_head(found.filter(pl.col("label") == report.focus)), QUOTES)
    if report.timeline:
        for standout in report.timeline.standouts:
            _explain(standout, standout.label or report.focus, report.timeline.starts[standout.period], themes)


def most_pressing(posts: pl.LazyFrame, label: str) -> Iterator[pl.DataFrame]:
    """All the posts in order of urgency, some at a time. Only their numbers are sorted, so that they fit in memory."""
    order = pl.concat(rows.select("row", "copies", "urgency").collect() for rows in _ranked(posts, label))
    for rows in order.sort("urgency", "row", descending=[True, False]).iter_slices(POSTS_AT_ONCE):
        yield _fetched(posts, rows)


def _among(labels: list[str]) -> pl.Expr:
    return pl.col("label").cast(pl.String).is_in(labels)


def _ranked(posts: pl.LazyFrame, label: str) -> Iterator[pl.LazyFrame]:
    numbered = posts.with_row_index("row").with_columns(length=LENGTH)
    for rows in cluster_parts(numbered, "row", "label", "confidence", "repost", "length"):
        yield with_urgency(rows.lazy(), label)


def _head(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.lazy().sort("urgency", "row", descending=[True, False]).head(CANDIDATES).collect()


def _fetched(posts: pl.LazyFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """The posts with these row numbers, in their order."""
    found = posts.with_row_index("row").filter(pl.col("row").is_in(rows["row"].implode())).collect()
    return rows.select("row", "copies", "urgency").join(found, "row", maintain_order="left")


def _explain(standout: Standout, label: str, start: int, themes: Themes) -> None:
    """Gives it the themes that most exceed their usual share, and posts that show the first of them."""
    if label not in themes.labels:
        return
    within = pl.col("period").eq_missing(start)
    usual = {theme.phrase: theme.share for theme in themes.of(label, ~within)}
    excess = {theme.phrase: (theme.share - usual.get(theme.phrase, 0), theme) for theme in themes.of(label, within)}
    ranked = sorted(excess.values(), key=lambda pair: -pair[0])[:STANDOUT_THEMES]
    standout.themes = [theme for more, theme in ranked if more > max(ranked[0][0] / 4, 0)]
    posts = themes.sample.with_columns(copies=pl.len().over("cluster")).filter(within, pl.col("label") == label)
    posts = typical(posts, standout.themes[0].phrase) if standout.themes else posts.sort("confidence", descending=True)
    standout.quotes = _quotes(posts.sort("copies", descending=True, maintain_order=True), STANDOUT_QUOTES)


def _quotes(posts: pl.DataFrame, most: int) -> list[Quote]:
    """The first few, passing over any that mostly has the words of an earlier one."""
    quotes: dict[frozenset[str], Quote] = {}
    for row in posts.head(CANDIDATES).select(Quote.__struct_fields__).iter_rows():
        quote = Quote(*row)
        quote.text = quote.text[:LONGEST_TEXT] + "…" * (len(quote.text) > LONGEST_TEXT)
        words = frozenset(gist(quote.text).split())
        if len(quotes) < most and all(len(words & said) < SAME_WORDS * len(words | said) for said in quotes):
            quotes[words] = quote
    return list(quotes.values())
