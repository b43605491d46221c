"""Results as Polars frames: the few columns that a report counts by, with hashes in place of texts."""

from typing import Any

import numpy as np
import polars as pl

from moodwire.admission.values import as_texts
from moodwire.export.shortlist import VARYING
from moodwire.grouping import moments
from moodwire.posts import NUMBERED_FIELD, TIME_FIELD, Posts, is_repost
from moodwire.results import UNKNOWN, Predictions, Results

SHORTEST_GLOBAL_ID = 12
"""A shorter id may be only a number within one file, so without a date it does not identify a post."""
TEXT_COLUMNS = ("id", "text", "author", "url", "truth", "topics")


def gist_hash(text: pl.Expr) -> pl.Expr:
    """The same for a post, its reposts and its copies. It hashes what `shortlist.gist` gives."""
    return text.str.to_lowercase().str.replace_all(VARYING, "").str.strip_chars().hash()


def label_column(found: Predictions) -> pl.Series:
    return pl.Series([*found.classes, UNKNOWN], dtype=pl.Categorical).gather(found.positions)


def as_frame(batch: Results, first_row: int, by: str | None = None) -> pl.DataFrame:
    """A row for each post. `first_row` numbers them across batches, and `by` names the column to group by."""
    posts, found = batch.posts, batch.predictions
    return pl.DataFrame(
        {
            **{name: _strings(posts, name) for name in TEXT_COLUMNS},
            "row": np.arange(first_row, first_row + len(posts), dtype=np.uint64),
            "name": _strings(posts, by),
            "label": label_column(found),
            "confidence": found.confidence,
            "time": pl.Series(moments(posts), nan_to_null=True).cast(pl.Int64),
            "written": _series(posts.columns.get(TIME_FIELD), len(posts), pl.Float64),
            "numbered": _series(posts.columns.get(NUMBERED_FIELD), len(posts), pl.Boolean),
            "marked": _reposts(posts),
        }
    )


def with_keys(frame: pl.DataFrame) -> pl.DataFrame:
    """Adds `cluster`, which copies of one text share, and `post`, which only repeats of the very same post share."""
    has_global_id = pl.col("id").str.len_chars() >= SHORTEST_GLOBAL_ID
    is_identified = pl.col("id").is_not_null() & (pl.col("written").is_not_null() | has_global_id)
    identity = pl.when(is_identified & ~pl.col("numbered").fill_null(False)).then(
        pl.struct("id", "text", "written").hash()
    )
    return frame.with_columns(
        cluster=gist_hash(pl.col("text")),
        post=identity.otherwise(pl.col("row")),
        repost=pl.col("marked").fill_null(False) | pl.col("text").str.starts_with("RT @"),
        name=pl.col("name").str.strip_chars(),
    )


def _strings(posts: Posts, name: str | None) -> pl.Series:
    column = posts.columns.get(name) if name else None
    if column and name not in TEXT_COLUMNS:
        column = as_texts(column)
    return _series(column, len(posts), pl.String)


def _reposts(posts: Posts) -> pl.Series:
    marks = _strings(posts, "repost")
    return marks.is_in([mark for mark in marks.unique().drop_nulls() if is_repost(mark)])


def _series(column: list[Any] | None, count: int, dtype: type[pl.DataType]) -> pl.Series:
    if column is None:
        return pl.Series(dtype=dtype).clear(count)
    return pl.Series(column, dtype=dtype, strict=False)
