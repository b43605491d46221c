"""The few posts whose texts a report keeps: a bounded sample of the distinct texts, and each label's surest posts."""

import polars as pl

from moodwire.reports.phrases import LONGEST_TEXT
from moodwire.results import UNKNOWN

MOST_TEXTS = 30_000
SUREST = 300
HASHES = 2**64
COLUMNS = ("cluster", "id", "text", "label", "confidence", "author", "url", "time", "repost", "name")


class TextSample:
    """Keeps the texts with the lowest hashes. That is a uniform sample, and it is the same in any order of input."""

    def __init__(self) -> None:
        self._sample: pl.DataFrame | None = None
        self._surest: pl.DataFrame | None = None
        self._highest_hash = HASHES - 1
        self._floors = pl.DataFrame(schema={"label": pl.Categorical, "floor": pl.Float64})
        """The confidence that a post must beat to be among its label's surest. That of an unknown post is 0."""

    @property
    def scale(self) -> float:
        """How many distinct texts each sampled one stands for."""
        return HASHES / (self._highest_hash + 1)

    def add(self, rows: pl.DataFrame) -> None:
        rows, is_labelled = rows.select(COLUMNS), pl.col("label") != UNKNOWN
        sample = _distinct(self._sample, rows.filter(is_labelled, pl.col("cluster") <= self._highest_hash))
        if len(sample) > MOST_TEXTS:
            sample = sample.bottom_k(MOST_TEXTS, by="cluster")
            self._highest_hash = sample.select(pl.col("cluster").max()).item()
        self._sample = sample
        self._add_surest(rows)

    def _add_surest(self, rows: pl.DataFrame) -> None:
        floor = pl.col("label").replace_strict(self._floors["label"], self._floors["floor"], default=0)
        contenders = rows.filter(pl.col("confidence") > floor).filter(pl.col("cluster").is_first_distinct())
        self._surest = _surest(_distinct(self._surest, _surest(contenders)))
        full = self._surest.group_by("label").agg(pl.col("confidence").min(), pl.len()).filter(pl.col("len") == SUREST)
        self._floors = full.select("label", floor="confidence")

    def texts(self) -> pl.DataFrame:
        """The sample, with the model's surest first."""
        return _in_order(self._sample)

    def surest(self) -> pl.DataFrame:
        return _in_order(self._surest)


def _in_order(rows: pl.DataFrame | None) -> pl.DataFrame:
    assert rows is not None, "nothing was added"
    return rows.sort("confidence", "cluster", descending=True)


def _surest(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(pl.col("confidence").rank("ordinal", descending=True).over("label") <= SUREST)


def _distinct(kept: pl.DataFrame | None, more: pl.DataFrame) -> pl.DataFrame:
    """One row for each text: the first that is no repost, if there is one."""
    text = pl.col("text")
    # Joining the strings anew also frees the large buffers that they shared with the posts that are not kept.
    ellipsis = pl.when(text.str.len_chars() > LONGEST_TEXT).then(pl.lit("…")).otherwise(pl.lit(""))
    more = more.with_columns(text.str.head(LONGEST_TEXT) + ellipsis, pl.col("id", "author", "url", "name") + "")
    rows = more if kept is None else pl.concat([kept, more])
    return rows.sort("repost", maintain_order=True).unique("cluster", keep="first", maintain_order=True)
