"""Results as Polars frames: the few columns that a report counts by, with hashes in place of texts."""

from collections.abc import Sequence

import polars as pl

from moodwire.admission.values import as_texts
from moodwire.export.shortlist import OPENING, VARYING
from moodwire.fingerprint import SHORTEST_UNDATED_ID
from moodwire.grouping import moments
from moodwire.posts import TIME_FIELD
from moodwire.results import UNKNOWN, Results

TEXT_COLUMNS = ("id", "text", "author", "url", "truth")
TYPES = {
    **dict.fromkeys((*TEXT_COLUMNS, "name"), pl.String),
    "time": pl.Float64,
    "written": pl.Float64,
    "numbered": pl.Boolean,
}
"""Of the columns that some batches lack."""


def gist_hash(text: pl.Expr) -> pl.Expr:
    """The same for a post, its reposts and its copies. It hashes what `shortlist.gist` gives."""
    return text.str.to_lowercase().str.replace(OPENING, "").str.replace_all(VARYING, "").str.strip_chars().hash()


def as_frame(batch: Results, by: str | None) -> pl.DataFrame:
    """A batch's cells, with those of the column `by` as `name`. Copying them is quickest while they are new."""
    posts, found = batch.posts, batch.predictions
    cells = {name: posts.columns.get(name) for name in TEXT_COLUMNS} | {
        "name": as_texts(posts.columns[by]) if by else None,
        "written": posts.columns.get(TIME_FIELD),
        "numbered": posts.numbered,
    }
    return pl.DataFrame(
        [
            *(pl.Series(name, column, TYPES[name], strict=False) for name, column in cells.items() if column),
            pl.Series("repost", posts.reposts(), pl.Boolean),
            pl.Series("label", found.positions),
            pl.Series("confidence", found.confidence),
            pl.Series("time", moments(posts)),
        ]
    )


def as_rows(frames: list[pl.DataFrame], classes: Sequence[str], first_row: int) -> pl.DataFrame:
    """A row for each post. Copies of one text share a `cluster`. Rows share a `post` if `push` would drop a repeat."""
    has_global_id = pl.col("id").str.len_chars() >= SHORTEST_UNDATED_ID
    is_identified = pl.col("id").is_not_null() & ~pl.col("numbered") & (pl.col("written").is_not_null() | has_global_id)
    identity = pl.col("id").hash(1) ^ pl.col("text").hash(2) ^ pl.col("written").hash(3)
    joined = pl.concat([*frames, pl.DataFrame(schema=TYPES)], how="diagonal", rechunk=True, parallel=False)
    return (
        joined.lazy()
        .with_columns(pl.col("numbered").fill_null(False))
        .with_columns(
            name=pl.col("name").str.strip_chars(),
            label=pl.lit(pl.Series([*classes, UNKNOWN], dtype=pl.Categorical)).gather(pl.col("label")),
            time=pl.col("time").fill_nan(None).cast(pl.Int64),
            cluster=gist_hash(pl.col("text")),
            post=pl.when(is_identified).then(identity).otherwise(first_row + pl.int_range(pl.len(), dtype=pl.UInt64)),
        )
        .collect()
    )
