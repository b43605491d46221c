"""Results as Polars frames: the few columns that a report counts by, with hashes in place of texts."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwire.admission.values import as_texts
from moodwire.export.shortlist import VARYING
from moodwire.posts import NUMBERED_FIELD, TIME_FIELD
from moodwire.producer.publish.repeats import SHORTEST_UNDATED_ID
from moodwire.results import UNKNOWN, Results

TEXT_COLUMNS = ("id", "text", "author", "url", "truth")
NEEDED_COLUMNS = (*TEXT_COLUMNS, "topics", "repost", TIME_FIELD, NUMBERED_FIELD)
GROUP_COLUMN = "moodwire_group"


def gist_hash(text: pl.Expr) -> pl.Expr:
    """The same for a post, its reposts and its copies. It hashes what `shortlist.gist` gives."""
    return text.str.to_lowercase().str.replace_all(VARYING, "").str.strip_chars().hash()


def as_frame(batch: Results, times: NDArray[np.float64], first_row: int) -> pl.DataFrame:
    """A row for each post. Copies of one text share a `cluster`. Rows share a `post` if `push` would drop a repeat."""
    posts, found = batch.posts, batch.predictions
    groups = posts.columns.get(GROUP_COLUMN)
    frame = pl.DataFrame(
        {
            **{name: _series(posts.columns.get(name), len(posts), pl.String) for name in TEXT_COLUMNS},
            "repost": pl.Series(posts.reposts(), dtype=pl.Boolean),
            "name": _series(groups and as_texts(groups), len(posts), pl.String).str.strip_chars(),
            "row": np.arange(first_row, first_row + len(posts), dtype=np.uint64),
            "label": pl.Series([*found.classes, UNKNOWN], dtype=pl.Categorical).gather(found.positions),
            "confidence": found.confidence,
            "time": pl.Series(times, nan_to_null=True).cast(pl.Int64),
            "written": _series(posts.columns.get(TIME_FIELD), len(posts), pl.Float64),
            "numbered": _series(posts.columns.get(NUMBERED_FIELD), len(posts), pl.Boolean).fill_null(False),
        }
    )
    has_global_id = pl.col("id").str.len_chars() >= SHORTEST_UNDATED_ID
    is_identified = pl.col("id").is_not_null() & ~pl.col("numbered") & (pl.col("written").is_not_null() | has_global_id)
    identity = pl.col("id").hash(1) ^ pl.col("text").hash(2) ^ pl.col("written").hash(3)
    return frame.with_columns(
        cluster=gist_hash(pl.col("text")),
        post=pl.when(is_identified).then(identity).otherwise(pl.col("row")),
    )


def _series(column: list[Any] | None, count: int, dtype: type[pl.DataType]) -> pl.Series:
    if column is None:
        return pl.Series(dtype=dtype).clear(count)
    return pl.Series(column, dtype=dtype, strict=False)
