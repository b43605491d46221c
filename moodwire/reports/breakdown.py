"""The shares of a ledger's rows: in all, by name, by period, and without reposts."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from moodwire.reports.figures import MISSING, OTHER, Slice
from moodwire.reports.ledger import Ledger
from moodwire.reports.shares import Key, ShareCounter, slice_of, with_copied
from moodwire.reports.survey import MENTION

MOST_NAMES = 100
NAMES_OVER_TIME = 20
CANDIDATES = 5000
"""The commonest names of each part of a ledger. The commonest of all are found among them."""

NAME = pl.col("name").replace("", None).fill_null(MISSING)
GROUP = NAME.str.to_lowercase()
"""Values of a column that differ only in letter case are one group."""


def period_of(starts: dict[str, int]) -> pl.Expr:
    """The name of the period that holds a row's `time`, given each period's start by its name."""
    if not starts:
        return pl.lit(None, pl.String)
    place = pl.lit(pl.Series(starts.values())).search_sorted(pl.col("time"), "right").cast(pl.Int64) - 1
    names = pl.lit(pl.Series(starts.keys(), dtype=pl.Categorical))
    return pl.when(pl.col("time").is_not_null()).then(names.gather(place))


class Breakdown:
    """Counts rows by some keys. For each value of them, it also counts without reposts and in each period."""

    def __init__(self, *keys: str) -> None:
        self._all, self._original = ShareCounter(*keys), ShareCounter(*keys)
        self._periods = ShareCounter(*keys, "period")

    def add(self, rows: pl.DataFrame, with_reposts: bool, over_time: pl.Expr) -> None:
        rows = with_copied(rows)
        self._all.add(rows)
        if with_reposts:
            self._original.add(rows.filter(~pl.col("repost")))
        self._periods.add(rows.filter(over_time, pl.col("period").is_not_null()))

    def slices(self, labels: Sequence[str], with_reposts: bool, starts: dict[str, int]) -> dict[Key, Slice]:
        slices, original = self._all.slices(labels), self._original.slices(labels)
        for (*key, period), one in sorted(self._periods.slices(labels).items(), key=lambda item: starts[item[0][-1]]):
            slices[tuple(key)].periods[period] = one
        if with_reposts:
            for key_values, one in slices.items():
                one.without_reposts = original.get(key_values) or slice_of({}, labels)
        return slices


def overall(ledger: Ledger, labels: Sequence[str], with_reposts: bool, starts: dict[str, int]) -> Slice:
    counts = Breakdown()
    for rows in ledger.parts("cluster", "label", "time", "repost"):
        counts.add(rows.with_columns(period=period_of(starts)), with_reposts, pl.lit(True))
    return counts.slices(labels, with_reposts, starts)[()]


def by_name(
    ledger: Ledger, key: pl.Expr, labels: Sequence[str], with_reposts: bool, starts: dict[str, int]
) -> dict[str, Slice]:
    """The largest first. Past MOST_NAMES the rest are summed, and there a post counts once whatever its names.

    Rows with the same `key` count together, under their commonest name.
    """
    names, counts = _largest(ledger, key), Breakdown("name")
    largest = list(names.values())
    name = key.replace_strict(names, default=OTHER).cast(pl.Enum(list(dict.fromkeys([*largest, OTHER]))))
    for rows in ledger.parts("post", "cluster", "label", "time", "repost", "name"):
        rows = rows.with_columns(name=name, period=period_of(starts))
        if (rows["name"] == OTHER).any():
            rows = rows.filter(MENTION.is_first_distinct())
        counts.add(rows, with_reposts, pl.col("name").is_in(largest[:NAMES_OVER_TIME]))
    found = {name: one for (name,), one in counts.slices(labels, with_reposts, starts).items()}
    return dict(sorted(found.items(), key=lambda item: (item[0] == OTHER, -item[1].posts, item[0])))


def _largest(ledger: Ledger, key: pl.Expr) -> dict[str, str]:
    """The commonest keys, each with its commonest name."""
    counts = Counter[str]()
    for rows in ledger.parts("name"):
        counts.update(dict(rows.group_by(NAME).len().top_k(CANDIDATES, by=["len", "name"]).iter_rows()))
    names = pl.DataFrame(list(counts.items()), {"name": pl.String, "posts": pl.Int64}, orient="row")
    keys = (
        names.sort("posts", "name", descending=[True, False])
        .group_by(key=key)
        .agg(pl.col("name").first(), pl.col("posts").sum())
        .sort("posts", "name", descending=[True, False])
    )
    return dict(keys.head(MOST_NAMES).select("key", "name").iter_rows())
