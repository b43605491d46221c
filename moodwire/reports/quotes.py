"""The posts that a report shows: the most pressing, the surest, and those of a period that stands out."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from moodwire.analysis.frame import LENGTH, few_of, urgency, with_copies
from moodwire.analysis.shares import are_copied, cluster_parts
from moodwire.analysis.themes import LONGEST_TEXT, Themes, typical
from moodwire.grouping import gist
from moodwire.reports.figures import Quote, Report, Standout

QUOTES, STANDOUT_QUOTES, STANDOUT_THEMES = 5, 3, 5
CANDIDATES = 100
SAME_WORDS = 0.5
MOOD_LABELS = ("negative", "positive")
POSTS_AT_ONCE = 150_000


def candidates(posts: pl.LazyFrame, labels: Sequence[str], focus: str) -> pl.DataFrame:
    """Finds the most pressing posts, and the surest of each label, with each text once."""
    best = []
    for rows in _ranked(posts, focus):
        firsts = rows.filter("is_first").collect().lazy()
        surest = (_top(firsts.filter(pl.col("label") == label), "confidence") for label in _shown(labels))
        best += [_top(firsts, "urgency"), *surest]
    return _fetched(posts, pl.concat(best).unique("row").sort("row"))


def add_quotes(report: Report, found: pl.DataFrame, themes: Themes) -> None:
    """Gives a report its quotes, from the candidates that were `found`."""
    found = themes.assign(found)
    for label in _shown(themes.labels):
        own = found.lazy().filter(pl.col("label") == label)
        report.strongest[label] = _quotes(_top(own, "confidence"), QUOTES)
    report.pressing = _quotes(_top(found.lazy().filter(pl.col("label") == report.focus), "urgency"), QUOTES)
    if report.timeline:
        for standout in report.timeline.standouts:
            _explain(standout, standout.label or report.focus, report.timeline.starts[standout.period], themes)


def most_pressing(posts: pl.LazyFrame, label: str) -> Iterator[pl.DataFrame]:
    """Yields all the posts by urgency, some at a time. Only their numbers are sorted, which fit in memory."""
    order = pl.concat(rows.select("row", "copies", "urgency").collect() for rows in _ranked(posts, label))
    places = np.lexsort((order["row"].to_numpy(), -order["urgency"].to_numpy()))
    for start in range(0, len(places), POSTS_AT_ONCE):
        yield _fetched(posts, order[places[start : start + POSTS_AT_ONCE]])


def _shown(labels: Sequence[str]) -> Sequence[str]:
    return [label for label in MOOD_LABELS if label in labels] or labels


def _ranked(posts: pl.LazyFrame, label: str) -> Iterator[pl.LazyFrame]:
    """Yields the posts' numbers with their urgency, in parts. Texts that occur once need no slow grouping."""
    numbered = posts.with_row_index("row").with_columns(pl.col("confidence").cast(pl.Float32), length=LENGTH)
    for rows in cluster_parts(numbered, "row", "label", "confidence", "repost", "length"):
        is_copied = are_copied(rows)
        alone = rows.lazy().filter(~is_copied).with_columns(is_first=True, copies=pl.lit(1, pl.UInt32))
        for part in (alone, with_copies(rows.lazy().filter(is_copied))):
            yield part.with_columns(urgency=urgency(label, pl.col("length")).cast(pl.Float32))


def _top(rows: pl.LazyFrame, column: str) -> pl.DataFrame:
    return rows.sort(column, "row", descending=[True, False]).head(CANDIDATES).collect()


def _fetched(posts: pl.LazyFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Gives the posts with these row numbers, in their order."""
    found = few_of(posts.with_row_index("row"), pl.col("row").is_in(rows["row"].implode()))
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
    if standout.themes:
        posts = typical(posts.filter(theme=standout.themes[0].phrase))
    else:
        posts = posts.sort("confidence", descending=True)
    standout.quotes = _quotes(posts.sort("copies", descending=True, maintain_order=True), STANDOUT_QUOTES)


def _quotes(posts: pl.DataFrame, most: int) -> list[Quote]:
    """Quotes the first few posts, passing over any that mostly has the words of an earlier one."""
    quotes: dict[frozenset[str], Quote] = {}
    for row in posts.head(CANDIDATES).select(Quote.__struct_fields__).iter_rows():
        quote = Quote(*row)
        quote.text = quote.text[:LONGEST_TEXT] + "…" * (len(quote.text) > LONGEST_TEXT)
        words = frozenset(gist(quote.text).split())
        if len(quotes) < most and all(len(words & said) < SAME_WORDS * len(words | said) for said in quotes):
            quotes[words] = quote
    return list(quotes.values())
