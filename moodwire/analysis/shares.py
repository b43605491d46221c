"""Shares of labels, with intervals that count the copies of one text as a single cluster.

Reposts are not independent opinions: one viral post can be a tenth of the data. So a share's variance is the
cluster-robust one, and its interval is Wilson's for the number of independent posts that would vary as much.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from moodwire.analysis.figures import Share, Slice
from moodwire.analysis.frame import Frame
from moodwire.results import UNKNOWN

Key = tuple[Any, ...]

ROWS_AT_ONCE = 1_000_000
"""Grouping rows by cluster takes several times their own memory, so more than these are taken in turns."""


class Sums(NamedTuple):
    """One label's sums over a slice's clusters. A cluster has `size` posts, of which `hits` have the label."""

    hits: float = 0
    hits_squared: float = 0
    hits_by_size: float = 0
    clusters: float = 0


def shares(frame: Frame, labels: Sequence[str], *by: str, cautious: bool = False) -> dict[Key, Slice]:
    """Gives the shares for each value of the columns `by`. With none, those of all posts are under `()`.

    In a frame with no column `cluster`, every post is taken to be independent. A `cautious` interval also allows that
    a large cluster might have had another label, which the variance cannot show where a label is rare.
    """
    found: defaultdict[Key, dict[str, Sums]] = defaultdict(dict, {} if by else {(): {}})
    for row in pl.concat(_sums(frame.lazy(), by)).group_by(*by, "label").sum().iter_rows():
        found[row[: len(by)]][row[len(by)]] = Sums(*row[len(by) + 1 :])
    return {key: _slice(sums, labels, cautious) for key, sums in found.items()}


def distinct_shares(frame: Frame, labels: Sequence[str]) -> Slice:
    """Gives the shares with each distinct text counted once."""
    firsts = []
    for rows in cluster_parts(frame, "label"):
        is_copied = are_copied(rows)
        firsts += [rows["label"].filter(~is_copied), rows.filter(is_copied).unique("cluster", keep="first")["label"]]
    return shares(pl.concat(firsts).to_frame(), labels)[()]


def cluster_parts(frame: Frame, *columns: str) -> Iterator[pl.DataFrame]:
    """Yields these columns and `cluster` in parts of a bounded size. A text's copies are all in one part."""
    rows = frame.lazy().select("cluster", *columns).cast({pl.String: pl.Categorical}).collect()
    if (count := math.ceil(len(rows) / ROWS_AT_ONCE)) <= 1:
        return iter([rows])
    parts = rows.lazy().select((pl.col("cluster") % count).cast(pl.UInt16)).collect().to_series()
    return (rows.lazy().filter(parts == part).collect() for part in range(count))


def are_copied(rows: pl.DataFrame) -> pl.Series:
    """Tells whether each row's cluster has others. Sorting finds that several times as quickly as hashing does."""
    ordered = np.sort(rows["cluster"].to_numpy())
    return rows["cluster"].is_in(pl.Series(ordered[1:][ordered[1:] == ordered[:-1]]).set_sorted().unique().implode())


def _sums(frame: pl.LazyFrame, by: Sequence[str]) -> Iterator[pl.DataFrame]:
    if "cluster" not in frame.collect_schema():
        yield _independent_sums(frame, by)
        return
    hits, size = pl.col("hits").cast(pl.Float64), pl.col("size")
    for rows in cluster_parts(frame, *by, "label"):
        # Most texts occur once. All the sums of such posts are just their count, which is far quicker to find.
        is_copied = are_copied(rows)
        yield _independent_sums(rows.lazy().filter(~is_copied), by)
        cells = rows.lazy().filter(is_copied).group_by(*by, "cluster", "label").len("hits")
        sized = cells.with_columns(size=hits.sum().over(*by, "cluster", pl.col("label") == UNKNOWN))
        terms = zip(Sums._fields, (hits, hits * hits, hits * size, hits / size), strict=True)
        yield sized.group_by(*by, "label").agg(**{name: term.sum() for name, term in terms}).collect()


def _independent_sums(frame: pl.LazyFrame, by: Sequence[str]) -> pl.DataFrame:
    return frame.group_by(*by, "label").agg(**dict.fromkeys(Sums._fields, pl.len().cast(pl.Float64))).collect()


def _slice(by_label: dict[str, Sums], labels: Sequence[str], cautious: bool) -> Slice:
    unknown = round(by_label.pop(UNKNOWN, Sums()).hits)
    own = dict.fromkeys(labels, Sums()) | by_label
    total = Sums(*map(sum, zip(Sums(), *own.values(), strict=True)))
    labelled = round(total.hits)
    found = {
        label: Share.of(round(sums.hits), labelled, _independent(sums, total, cautious)) for label, sums in own.items()
    }
    return Slice(labelled + unknown, unknown, found)


def _independent(own: Sums, total: Sums, cautious: bool) -> float:
    """Tells how many independent posts would make a label's share vary as much as these clusters do."""
    if not total.hits:
        return 0
    share, sizes_squared = own.hits / total.hits, total.hits_by_size
    # This is the sum of (hits - share * size) ** 2 over the clusters.
    spread = own.hits_squared - 2 * share * own.hits_by_size + share**2 * sizes_squared
    independent = by_sizes = total.hits**2 / sizes_squared  # Kish's effective sample size, for when no variation shows
    if 0 < share < 1 and spread > 0:
        independent = min(share * (1 - share) * total.hits**2 / spread, by_sizes if cautious else total.clusters)
    return round(independent, 6)  # The parts are summed in no fixed order, and rounding keeps that out of the figures.
