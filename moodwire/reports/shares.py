"""Shares of labels, with intervals that count the copies of one text as a single cluster.

Reposts are not independent opinions: one viral post can be a tenth of the data. So a share's variance is the
cluster-robust one, and its interval is Wilson's for the number of independent posts that would vary as much.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from moodwire.models.scoring.intervals import wilson
from moodwire.reports.figures import Share, Slice
from moodwire.results import UNKNOWN

Key = tuple[Any, ...]


class Sums(NamedTuple):
    """For one label of one slice, over its clusters. A cluster has `size` posts, of which `hits` have the label."""

    hits: int = 0
    hits_squared: float = 0
    hits_by_size: float = 0
    clusters: float = 0


def with_copied(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds whether each row's cluster has others. Several counters can share that work."""
    return rows.with_columns(copied=pl.col("cluster").is_duplicated())


class ShareCounter:
    """Counts the labels for each value of some columns. All rows of one cluster must be added in one call."""

    def __init__(self, *keys: str) -> None:
        self._keys = keys
        self._sums: list[pl.DataFrame] = []

    def add(self, rows: pl.DataFrame) -> None:
        """The rows have `cluster`, `label` and the key columns, and may have `copied` from `with_copied`."""
        rows = rows if "copied" in rows.columns else with_copied(rows)
        # Most texts occur once. All the sums of such posts are just their count, which is far quicker to find.
        alone = rows.filter(~pl.col("copied")).group_by(*self._keys, "label").len()
        self._sums.append(
            alone.select(*self._keys, "label", **dict.fromkeys(Sums._fields, pl.col("len").cast(pl.Float64)))
        )
        hits, size = pl.col("hits").cast(pl.Float64), pl.col("size")
        cells = rows.lazy().filter("copied").group_by(*self._keys, "cluster", "label").len("hits")
        sized = cells.with_columns(size=hits.sum().over(*self._keys, "cluster", pl.col("label") == UNKNOWN))
        sums = sized.group_by(*self._keys, "label").agg(
            hits=hits.sum(),
            hits_squared=(hits * hits).sum(),
            hits_by_size=(hits * size).sum(),
            clusters=(hits / size).sum(),
        )
        self._sums.append(sums.collect())

    def slices(self, labels: Sequence[str]) -> dict[Key, Slice]:
        found: defaultdict[Key, dict[str, Sums]] = defaultdict(dict)
        if self._sums:
            for row in pl.concat(self._sums).group_by(*self._keys, "label").sum().iter_rows():
                key, (label, *sums) = row[: len(self._keys)], row[len(self._keys) :]
                found[key][label] = Sums(round(sums[0]), *sums[1:])
        return {key: slice_of(sums, labels) for key, sums in found.items()}

    def whole(self, labels: Sequence[str]) -> Slice:
        """For a counter with no keys."""
        return self.slices(labels).get(()) or slice_of({}, labels)


def slice_of(by_label: dict[str, Sums], labels: Sequence[str]) -> Slice:
    own = {label: by_label.get(label, Sums()) for label in labels}
    total = Sums(*map(sum, zip(Sums(), *own.values(), strict=True)))
    unknown = by_label.get(UNKNOWN, Sums()).hits
    return Slice(total.hits + unknown, unknown, {label: _share(sums, total) for label, sums in own.items()})


def _share(own: Sums, total: Sums) -> Share:
    if not total.hits:
        return Share(0.0, 0.0, 1.0, 0)
    share, sizes_squared = own.hits / total.hits, total.hits_by_size
    # This is the sum of (hits - share * size) ** 2 over the clusters.
    spread = own.hits_squared - 2 * share * own.hits_by_size + share**2 * sizes_squared
    if 0 < share < 1 and spread > 0:
        independent = min(share * (1 - share) * total.hits**2 / spread, total.clusters)
    else:  # No variation shows, so go by the clusters' sizes alone (Kish's effective sample size).
        independent = total.hits**2 / sizes_squared
    # The parts are summed in no fixed order, and rounding keeps that out of the figures.
    return Share(share, *wilson(share, round(independent, 6)), own.hits)
