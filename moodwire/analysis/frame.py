"""Results as a Polars frame, a table that holds any number of them, and ways to pick some rows."""

from collections.abc import Callable, Collection, Iterable, Sequence
from tempfile import TemporaryFile

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwire.analysis.figures import MISSING, OTHER
from moodwire.analysis.filter import as_values
from moodwire.errors import MoodwireError
from moodwire.fingerprint import NO_FINGERPRINT, fingerprints
from moodwire.grouping import OPENING, VARYING, find_field, moments, topic_labels
from moodwire.results import UNKNOWN, Predictions, Results

Frame = pl.DataFrame | pl.LazyFrame

COLUMNS = ("id", "text", "author", "url", "label", "confidence", "time", "repost", "cluster", "topics")
"""Those that most views need."""
TOPICS = pl.List(pl.Struct({"topic": pl.String, "label": pl.String}))
_NO_TEXT, _NO_TOPICS = pl.Series([None], dtype=pl.String), pl.Series([None], dtype=TOPICS)
PART_BYTES, PARTS_OF_A_SIZE = 24 << 20, 32
ROWS_A_GROUP = 25_000
MOST_COUNTED = 200_000
"""If a column has more distinct values than this, its commonest are found in a sample."""
COPIES_WEIGHT = 0.25
"""Ten times the copies make a post this much more urgent. With more, any joke that was reposted once comes first."""
SENTENCE = 80
LENGTH = pl.col("text").str.len_bytes().clip(0, SENTENCE).cast(pl.UInt8)

CLUSTER = (
    pl.col("text").str.to_lowercase().str.replace(OPENING, "").str.replace_all(VARYING, "").str.strip_chars().hash()
)
"""The same for a post, its reposts and its copies. It differs between versions of Polars, so it is never stored."""


def frame_of(batch: Results, names: Collection[str] = COLUMNS, fields: Iterable[str] = ()) -> pl.DataFrame:
    """A row for each result, with these columns and with the user's own `fields`, which `field` reads.

    Besides a post's text fields, such as `author` and `key`, there are `label`, `confidence`, `probabilities`, `doubt`,
    `model`, `time` in Unix seconds, `repost`, `topics` with the label toward each, `cluster` for its copies, and
    `post`, which is its fingerprint.
    """
    own = dict.fromkeys("text" if name == "cluster" else name for name in names)
    cells = {name: _MAKERS[name](batch) if name in _MAKERS else _texts(batch, name) for name in own}
    for name in fields:
        found = find_field(batch.posts.columns, name)
        is_label = not found and name.lower() == "label"
        cells[f".{name}"] = _labels(batch).cast(pl.String) if is_label else _texts(batch, found).str.strip_chars()
    rows = pl.DataFrame(cells)
    if "cluster" not in names:
        return rows
    return rows.select(pl.all() if "text" in names else pl.exclude("text"), cluster=CLUSTER)


def field(name: str) -> pl.Expr:
    """One of the user's own columns. It is kept apart from ours, whatever its name."""
    return pl.col(f".{name}")


def _texts(batch: Results, name: str | None) -> pl.Series:
    column = batch.predictions.reasons if name == "reason" else batch.posts.columns.get(name or "")
    if not column:
        return _NO_TEXT.new_from_index(0, len(batch))
    try:
        return pl.Series(column, dtype=pl.String)
    except TypeError:
        return pl.Series(as_values(column), dtype=pl.String)


def _labels(batch: Results) -> pl.Series:
    return pl.Series([*batch.predictions.classes, UNKNOWN], dtype=pl.Categorical).gather(batch.predictions.positions)


def _topics(batch: Results) -> pl.Series:
    if "topics" not in batch.posts.columns:
        return _NO_TOPICS.new_from_index(0, len(batch))
    listings = topic_labels(batch.posts, batch.predictions)
    numbers = {pairs: number for number, pairs in enumerate(dict.fromkeys(listings))}
    distinct = [[{"topic": topic, "label": label} for topic, label in pairs] for pairs in numbers]
    return pl.Series(distinct, dtype=TOPICS).gather(list(map(numbers.__getitem__, listings)))


def _doubt(found: Predictions) -> NDArray[np.float64]:
    """The second highest probability less the highest, so that 0 is the most doubt. An unknown post has none."""
    second, first = np.sort(found.probabilities, axis=1)[:, -2:].T
    return np.where(found.codes >= 0, second - first, np.nan)


_MAKERS: dict[str, Callable[[Results], pl.Series]] = {
    "label": _labels,
    "confidence": lambda batch: pl.Series(batch.predictions.confidence),
    "doubt": lambda batch: pl.Series(_doubt(batch.predictions), nan_to_null=True),
    "probabilities": lambda batch: pl.Series(batch.predictions.probabilities.astype(np.float32)).arr.to_list(),
    "model": lambda batch: pl.Series([batch.predictions.model], dtype=pl.Categorical).new_from_index(0, len(batch)),
    "time": lambda batch: pl.Series(moments(batch.posts), nan_to_null=True).cast(pl.Int64),
    "repost": lambda batch: pl.Series(batch.posts.reposts(), dtype=pl.Boolean),
    "topics": _topics,
    "post": lambda batch: pl.Series(fingerprints(batch.posts)),
}


class Table:
    """Frames with the same columns. They are kept in memory while they are few, and otherwise in Parquet files."""

    def __init__(self, held_bytes: int = 0) -> None:
        """It writes nothing until it has `held_bytes`, or at least enough for a part."""
        self.rows = 0
        self._room = float(max(held_bytes, PART_BYTES))
        self._held: list[pl.DataFrame] = []
        self._parts: list[pl.LazyFrame] = []

    def add(self, rows: pl.DataFrame) -> None:
        if self._room < 0:
            self._parts.append(on_disk(pl.concat(self._held)))
            # Each part is an open file, so they grow as they get many.
            self._held, self._room = [], PART_BYTES * (1 + len(self._parts) // PARTS_OF_A_SIZE)
        self._held.append(rows)
        self._room -= rows.estimated_size()
        self.rows += len(rows)

    def scan(self) -> pl.LazyFrame:
        """All the rows in order, of which some must have been added."""
        self._held = [pl.concat(self._held, rechunk=True)]
        return pl.concat([*self._parts, self._held[0].lazy()])

    def drop_repeats(self) -> None:
        """Keeps only the first of the rows that have the same `post`."""
        posts = self.scan().select("post").collect()["post"]
        ordered = np.sort(posts.filter(posts != NO_FINGERPRINT).to_numpy())
        if not (ordered[1:] == ordered[:-1]).any():
            return
        kept, start = (posts == NO_FINGERPRINT) | posts.is_first_distinct(), 0
        for number, part in enumerate(self._parts):
            own = kept[start : (start := start + part.select(pl.len()).collect().item())]
            self._parts[number] = part if own.all() else on_disk(part.collect().filter(own))
        self._held, self.rows = [self._held[0].filter(kept[start:])], int(kept.sum())


def on_disk(rows: pl.DataFrame, statistics: bool = False) -> pl.LazyFrame:
    """The rows in a file that has no name, so that it goes when the frame does, or when the process is killed.

    With `statistics`, a filter can skip the groups of rows that it has no use for.
    """
    try:
        with TemporaryFile() as file:  # Polars keeps it open for as long as the frame is in use
            rows.write_parquet(file, compression="lz4", statistics=statistics, row_group_size=ROWS_A_GROUP)
            file.seek(0)
            return pl.scan_parquet(file)
    except (OSError, pl.exceptions.ComputeError) as error:
        raise MoodwireError(f"Cannot write a temporary file: {error}. Free some space, or set TMPDIR.") from error


def by_topic(frame: Frame) -> pl.LazyFrame:
    """A row for each topic of each post, with its name as `topic`, and the label toward it as `label`."""
    pairs = frame.lazy().drop("label").explode("topics").drop_nulls("topics")
    return pairs.unnest("topics").with_columns(pl.col("label").cast(pl.Categorical))


def toward(frame: Frame, topic: str) -> pl.LazyFrame:
    """The posts about one topic, each with the label toward it as `label`."""
    pair = pl.element().struct
    own = pl.col("topics").list.eval(pair["label"].filter(pair["topic"] == topic)).list.first()
    return frame.lazy().with_columns(label=own.cast(pl.Categorical)).drop_nulls("label")


def few_of(frame: pl.LazyFrame, where: pl.Expr) -> pl.DataFrame:
    """Collects a few rows of many. Their texts are copied, or each would keep all those beside it in memory."""
    return frame.filter(where).with_columns(pl.col(pl.String) + "").collect()


def sample(frame: Frame, size: int, by: str | None = None, seed: int | None = 0) -> pl.DataFrame:
    """A uniform sample in random order: up to `size` rows, or up to so many for each value of the column `by`."""
    lot = pl.col("lot").hash(int(np.random.default_rng(seed).integers(2**63))) / 2.0**64
    rows, key = frame.lazy().with_row_index("lot").with_columns(lot=lot), pl.col(by) if by else pl.lit(0)
    # Only rows with a low lot are collected. The margin makes it all but certain that there are enough of them.
    sizes = rows.group_by(key.alias("key")).len().collect()
    highest = key.replace_strict(sizes["key"], (size + 8 * size**0.5 + 30) / sizes["len"], default=1.0)
    drawn = few_of(rows, pl.col("lot") < highest).sort("lot").drop("lot")
    return drawn.filter(pl.int_range(pl.len()).over(by) < size) if by else drawn.head(size)


def pressing(frame: Frame, label: str = "negative") -> pl.LazyFrame:
    """The posts with the most pressing first, and with the number of their `copies`."""
    return with_copies(frame.lazy()).sort(urgency(label, LENGTH), descending=True, maintain_order=True)


def with_copies(posts: pl.LazyFrame) -> pl.LazyFrame:
    """Adds how many `copies` each post has, and whether it `is_first` of them. A repost is first only among reposts."""
    placed = posts.with_columns(is_first=pl.int_range(pl.len()) + pl.col("repost").cast(pl.Int64) * 2**40)
    is_first = pl.col("is_first") == pl.col("is_first").min().over("cluster")
    return placed.with_columns(is_first, copies=pl.len().over("cluster"))


def urgency(label: str, length: pl.Expr) -> pl.Expr:
    """How pressing each of some posts `with_copies` is.

    Posts with the label come first. Among them, each text comes once before any copy of it does. A post is more urgent
    the surer the model is, the more often it was copied, and the more it says, up to a sentence's `length`.
    """
    weight = pl.col("confidence") * (1 + COPIES_WEIGHT * pl.col("copies").log10()) * (length / SENTENCE).sqrt()
    return 2 * (pl.col("label") == label) + pl.col("is_first") + weight / (1 + weight)


def largest(frame: Frame, name: pl.Expr, most: int, any_case: bool = True) -> dict[str, str]:
    """The commonest values of `name`, the largest first: the commonest spelling of each, by its lower case."""
    names = frame.lazy().select(name=name)
    if names.select(pl.col("name").approx_n_unique()).collect().item() > MOST_COUNTED:
        names = sample(names, MOST_COUNTED).lazy()
    spellings = names.group_by("name").len().sort("len", "name", descending=[True, False])
    key = pl.col("name").str.to_lowercase() if any_case else pl.col("name")
    sizes = spellings.group_by(key=key).agg(pl.col("name").first(), pl.col("len").sum())
    return dict(sizes.sort("len", "name", descending=[True, False]).head(most).drop("len").collect().iter_rows())


def group_of(frame: Frame, fields: Sequence[str], most: int) -> pl.Expr:
    """Each post's group: its values of these fields, in any letter case, or OTHER if it is in none of the largest."""
    name = pl.concat_str([field(one).replace("", None).fill_null(MISSING) for one in fields], separator=" / ")
    names = largest(frame, name, most)
    kinds = pl.Enum(list(dict.fromkeys([*names.values(), OTHER])))
    return name.str.to_lowercase().replace_strict(names, default=OTHER, return_dtype=kinds)
