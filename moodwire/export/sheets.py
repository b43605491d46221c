"""Sheets of posts for a person to label: random ones to judge a model by, and doubtful ones to teach it."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from moodwire.analysis.figures import MISSING, OTHER
from moodwire.analysis.frame import CLUSTER, by_topic, group_of, largest, sample
from moodwire.errors import MoodwireError, UsageError
from moodwire.export.writers import Columns, format_of
from moodwire.models.classifier import Classifier
from moodwire.models.seen import Overlap
from moodwire.posts import Posts, Spelling
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions
from moodwire.results import UNKNOWN
from moodwire.sheets import DOUBTFUL, DRAWN, DRAWN_FROM, FEWEST_JUDGING, RANDOM, SHEET_MARK, how_drawn, sheet_column

COLUMNS = ("id", "text", "truth", "label", "doubt", "cluster")
"""What a frame needs for a sheet to be drawn from it."""
FEWEST_A_GROUP = 10
"""Groups that would get fewer random rows than this are drawn from together."""
CANDIDATES = 50_000
"""The most doubtful posts, among which enough distinct texts are all but sure to be."""
TOLERANCE = 0.1
"""A spreadsheet may change a few texts, and a pipeline may gain some posts while the sheet is being filled in."""
_DRAWN_FROM = re.compile(r"\s*(\d+)\s+posts(?:, of which (\d+) in (.*))?", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class SheetPlan:
    size: int
    random_share: float = 0.5
    earlier: Sequence[str] = ()
    """The paths of sheets whose posts are to be left out."""
    seed: int | None = None

    def check(self, output: Path | None) -> None:
        """Raises if a sheet cannot be written there, or if that would lose somebody's labels."""
        Inputs(self.earlier, SourceOptions())
        if output and format_of(output) and output.is_file() and _may_have_labels(output):
            raise UsageError(
                f"Labels in {output} would be lost. For the next posts, give another -o and --except {output}."
            )


class Sheet(NamedTuple):
    table: Columns
    notes: list[str]
    """Whatever makes the sheet differ from what was asked for."""

    @property
    def rows(self) -> int:
        return len(self.table["text"])


def draw(frame: pl.LazyFrame, plan: SheetPlan, by: Sequence[str] = ()) -> Sheet:
    """Draws a sheet in which random and doubtful rows alternate. Random ones make up for too few doubtful ones.

    The random rows come evenly from the groups of the fields `by` or, in a wholly random sheet, from the topics.
    """
    earlier, is_unknown = _texts(Inputs(plan.earlier, SourceOptions())), pl.col("label") == UNKNOWN
    posts = frame.filter(pl.col("text").str.contains(r"\S"))
    totals = frame.select(pl.len(), unknown=is_unknown.sum(), labelled=(pl.col("truth") != "").sum())
    total, unknown, labelled = totals.collect().row(0)
    fewest = math.ceil(plan.size * plan.random_share)
    # Only the very posts are left out of the random rows. Without their copies too, the draw would not be uniform.
    unseen = posts.join(
        earlier.lazy().select("id", "text"), ["id", "text"], "anti", nulls_equal=True, maintain_order="left"
    )
    random = _random_rows(unseen, plan, by, total).head(plan.size if fewest else 0)
    seen = pl.concat([earlier["cluster"], random["cluster"].head(fewest)]).implode()
    new = posts.filter(~pl.col("cluster").is_in(seen), pl.col("truth").fill_null("") == "").select(COLUMNS)
    if is_mostly_unknown := unknown > total / 2:
        new = new.with_columns(doubt=pl.when(is_unknown).then(2.0).otherwise("doubt"))
    candidates = new.drop_nulls("doubt").with_row_index().sort("doubt", "index", descending=[True, False])
    doubtful = candidates.head(CANDIDATES + plan.size).collect().unique("cluster", keep="first", maintain_order=True)
    doubtful = doubtful.head(plan.size - min(fewest, len(random)))
    random = random.filter(~pl.col("cluster").is_in(doubtful["cluster"].implode())).head(plan.size - len(doubtful))
    # A random row does not show the model's label, which would sway the person who is to judge it.
    kinds = [
        random.select("id", "text", said=pl.lit(""), drawn=pl.lit(RANDOM), source="source"),
        doubtful.select(
            "id", "text", said=pl.col("label").cast(pl.String), drawn=pl.lit(DOUBTFUL), source=pl.lit(f"{total} posts")
        ),
    ]
    rows = pl.concat(kind.with_row_index() for kind in kinds).sort("index", maintain_order=True)
    named = {"label": pl.lit(""), SHEET_MARK: pl.col("said"), DRAWN: pl.col("drawn"), DRAWN_FROM: pl.col("source")}
    notes, causes = [], [f"there are {total:,} posts to choose from"]
    causes += ["those of earlier sheets are left out"] * bool(len(earlier))
    if fewest < plan.size:
        causes += [f"{labelled:,} have a true label already"] * bool(labelled)
        causes += ["the models agree on the others"] * (not fewest) + ["copies of a doubtful post count once"]
    if is_mostly_unknown and len(doubtful):
        notes.append(
            f"The model says `unknown` for {unknown / total:.0%} of the posts, so those are the doubtful ones."
        )
    if len(rows) < plan.size:
        notes.append(f"The sheet is short, with {len(rows):,} of {plan.size:,} posts: {'; '.join(causes)}.")
    elif len(doubtful) < plan.size - fewest:
        notes.append(f"Too few posts are doubtful, so more random ones fill the sheet: {'; '.join(causes)}.")
    return Sheet(rows.select("id", "text", **named).to_dict(as_series=False), notes)


def _random_rows(posts: pl.LazyFrame, plan: SheetPlan, by: Sequence[str], total: int) -> pl.DataFrame:
    """Draws random posts, each with the `source` that it was drawn from. Any first few are an even draw."""
    most = max(math.ceil(plan.size * plan.random_share) // FEWEST_A_GROUP, 2)
    group = group_of(posts, by, most) if by else _rarest_topic(posts, most) if plan.random_share == 1 else None
    if group is None:
        rows = sample(posts.select("id", "text", "cluster"), 2 * plan.size, seed=plan.seed)
        return rows.with_columns(source=pl.lit(f"{total} posts"))
    grouped = posts.select("id", "text", "cluster", group=group.cast(pl.String))
    sizes = dict(grouped.group_by("group").len().collect().iter_rows())
    # The groups that are drawn from together may hold most of the posts, and then get rows in proportion.
    others = sizes.get(OTHER, 0)
    pace = max((len(sizes) - 1) * others / max(sum(sizes.values()) - others, 1), 1)
    turn = pl.int_range(pl.len()).over("group") / pl.when(pl.col("group") == OTHER).then(pace).otherwise(1)
    source = pl.format(f"{total} posts, of which {{}} in {{}}", pl.col("group").replace_strict(sizes), "group")
    return sample(grouped, plan.size, "group", plan.seed).sort(turn, maintain_order=True).with_columns(source=source)


def _rarest_topic(posts: pl.LazyFrame, most: int) -> pl.Expr | None:
    """Picks the one topic that each post is drawn under: the rarest of those that get rows of their own."""
    if "topics" not in posts.collect_schema() or not (names := largest(by_topic(posts), pl.col("topic"), most, False)):
        return None
    places = pl.element().struct["topic"].replace_strict(list(names), range(len(names)), default=-1)
    named = dict(enumerate([OTHER, *names], -1))
    return pl.col("topics").list.eval(places).list.max().replace_strict(named, default=MISSING)


def _texts(batches: Iterable[Posts]) -> pl.DataFrame:
    rows = [row for posts in batches for row in zip(posts.column("id"), posts.texts, strict=True)]
    return pl.DataFrame(rows, {"id": pl.String, "text": pl.String}, orient="row").with_columns(cluster=CLUSTER)


def _may_have_labels(path: Path) -> bool:
    """Tells whether a file has labels. One that cannot be read may have been saved in another way, so it counts."""
    try:
        batches = Inputs([str(path)], SourceOptions())
        return any(any(posts.column("truth")) or any(posts.column("label")) for posts in batches)
    except MoodwireError:
        return True


@dataclass(frozen=True)
class FilledSheet:
    """The random rows of one or more sheets."""

    name: str
    rows: pl.DataFrame
    """Each has its `id`, `text`, `truth` unless it was left empty, and `sheet`. It was drawn from `total` posts or,
    in an even draw, from the `size` posts of its `stratum`."""

    def unseen_by(self, models: Sequence[Classifier]) -> "FilledSheet":
        """Drops the rows that a model was trained on. It knows their labels, so they would hide its errors."""
        unseen = self.rows.filter(~Overlap(models).add(self.rows["text"].to_list()))
        if len(unseen) < FEWEST_JUDGING <= len(self.rows):
            raise UsageError(
                f"The model was trained on the rows of {self.name}, so they cannot tell how far off it is. Audit with "
                f"a new sheet: --to-label 200 --random --except {self.name}"
            )
        return replace(self, rows=unseen)

    def among(self, posts: pl.LazyFrame, repeats: int) -> pl.DataFrame:
        """Finds the posts that were drawn, each with its row's `truth` and the `weight` that it has in an audit."""
        rows = self.rows.with_row_index("place").with_columns(cluster=CLUSTER).rename({"id": "drawn_id"}).drop("text")
        # A spreadsheet may have changed an id, and then any copy of the text will do.
        copies = posts.drop("truth").filter(pl.col("cluster").is_in(rows["cluster"].implode()))
        is_same = pl.col("id").is_in(rows["drawn_id"].implode()) | pl.col("cluster").is_first_distinct()
        found = rows.join(
            copies.with_columns(pl.col(pl.String) + "").filter(is_same).collect(),
            "cluster",
            maintain_order="left_right",
        )
        found = found.sort("place", pl.col("id").ne_missing(pl.col("drawn_id")), maintain_order=True)
        found = found.unique("place", keep="first", maintain_order=True)
        self._check_source(len(found), posts.select(pl.len()).collect().item(), repeats)
        # A row stands for its stratum's posts. Each sheet is a sample of them all, and counts by its number of rows.
        judged = pl.col("truth").is_not_null()
        weight = judged * pl.col("size") / judged.sum().over("sheet", "stratum").clip(1)
        found = found.with_columns(weight=weight)
        return found.with_columns(
            (pl.col("weight") * judged.sum() / pl.col("weight").sum()).over("sheet").alias("weight")
        )

    def _check_source(self, found: int, posts: int, repeats: int) -> None:
        cure = (
            "Report on the files or the window that it was drawn from, or draw a new one with --to-label 200 --random."
        )
        if found < (1 - TOLERANCE) * (rows := len(self.rows)):
            raise UsageError(
                f"{self.name} is from other data: {rows - found:,} of its {rows:,} random posts are not here. {cure}"
            )
        for total in self.rows["total"].drop_nulls().unique():
            if not (1 - TOLERANCE) * posts <= total <= (1 + TOLERANCE) * (posts + repeats):
                raise UsageError(
                    f"{self.name} is from other data: it is a sample of {total:,} posts, and here are {posts:,}. {cure}"
                )


def read_filled(paths: Sequence[str], label_map: Mapping[str, str]) -> FilledSheet:
    rows, spelling = [], Spelling(label_map)
    for path in paths:
        for posts in Inputs([path], SourceOptions(label_map=dict(label_map))):
            sources = sheet_column(posts, DRAWN_FROM) or [""] * len(posts)
            for post, drawn, source in zip(posts.rows(), how_drawn(posts), sources, strict=True):
                if drawn == RANDOM:
                    total, size, stratum = found.groups() if (found := _DRAWN_FROM.match(str(source))) else [None] * 3
                    # A reader leaves a column of bare numbers under its own name.
                    truth = spelling.label(str(post.get("truth", post.get("label", ""))))
                    rows.append((post.get("id"), post["text"], truth, path, stratum, total, size or total or "1"))
    if not rows:
        raise UsageError(
            f"{', '.join(paths)} has no rows that were drawn at random, and only those can audit. Draw some with "
            "--to-label 200 --random."
        )
    schema = dict.fromkeys(("id", "text", "truth", "sheet", "stratum", "total", "size"), pl.String)
    table = pl.DataFrame(rows, schema, orient="row").cast({"total": pl.Int64, "size": pl.Int64})
    return FilledSheet(", ".join(paths), table.unique(["id", "text"], keep="first", maintain_order=True))
