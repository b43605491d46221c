"""The parts of a report that rest on people's labels: those that came with the posts, and those of an audit."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from moodwire.errors import ModelError, UsageError
from moodwire.export.sheets import FilledSheet
from moodwire.models.classifier import Classifier
from moodwire.models.model import Model
from moodwire.models.scoring.scores import label_positions
from moodwire.reports.figures import Audit, Truth
from moodwire.reports.rows import gist_hash
from moodwire.reports.shares import ShareCounter
from moodwire.reports.survey import Survey
from moodwire.reports.wording import counted
from moodwire.results import NO_EVIDENCE, UNKNOWN, Predictions
from moodwire.sheets import FEWEST_JUDGING

MOST_AUDITED = 200_000
"""The regression's mean is taken over a uniform sample of this many posts, which is within a tenth of a point."""
TOLERANCE = 0.1
"""A spreadsheet may change a few texts, and a pipeline may gain some posts while the sheet is being filled in."""


def compare_with_truth(survey: Survey, notes: list[str]) -> Truth | None:
    labels = list(survey.labels)
    spelled = {spelling: labels[place] for spelling, place in label_positions(labels).items()}
    given, said, agreed, unmatched = ShareCounter(), ShareCounter(), 0, 0
    for rows in survey.posts.parts("cluster", "label", "truth") if "truth" in survey.columns else ():
        rows = rows.filter(pl.col("truth") != "")
        known = rows.filter(pl.col("truth").is_in(list(spelled)))
        known = known.with_columns(pl.col("truth").replace(spelled).cast(pl.Categorical))
        given.add(known.with_columns(label="truth"))
        said.add(known)
        agreed += int((known["truth"] == known["label"]).sum())
        unmatched += len(rows) - len(known)
    if unmatched:
        notes.append(f"The true labels of {counted(unmatched, 'post')} are none of the model's. See --label-map.")
    truth = given.whole(labels)
    return Truth(truth, said.whole(labels), agreed / truth.posts) if truth.posts else None


def unseen_rows(sheet: FilledSheet, models: Iterable[str], find_model: Callable[[str], Classifier]) -> FilledSheet:
    """The rows that none of these models was trained on."""
    unseen = sheet
    for model_id in models:
        with suppress(ModelError):  # A worker may have used a file that the registry never saw.
            if isinstance(model := find_model(model_id), Model):
                unseen = unseen.unseen_by(model.seen)
    if len(unseen.texts) < FEWEST_JUDGING <= len(sheet.texts):
        raise UsageError(
            f"The model was trained on the rows of {sheet.name}, so they cannot tell how far off it is. Audit with a "
            f"new sheet: --to-label 200 --random --except {sheet.name}"
        )
    return unseen


def audit_with(survey: Survey, sheet: FilledSheet, total: int) -> Audit:
    """`total` is the number of posts, each counted once."""
    from moodwire.reports.audit import audit

    drawn = pl.DataFrame({"text": sheet.texts, "truth": sheet.truths}, {"text": pl.String, "truth": pl.String})
    drawn = drawn.select("truth", cluster=gist_hash(pl.col("text")))
    matched, population = [], []
    for rows in survey.posts.parts("cluster", "label", "probabilities"):
        matched.append(rows.filter(pl.col("cluster").is_in(drawn["cluster"].implode())).unique("cluster", keep="first"))
        population.append(rows.filter(pl.col("post").hash() % math.ceil(total / MOST_AUDITED) == 0))
    found = drawn.join(pl.concat(matched), "cluster", maintain_order="left")
    _check_source(sheet, len(found), total, survey.rows)
    labelled, labels = found.drop_nulls("truth"), list(survey.labels)
    everyone = _as_judged(pl.concat(population).sort("post"), found)
    return audit(_predictions(labelled, labels), labelled["truth"].to_list(), _predictions(everyone, labels), total)


def _check_source(sheet: FilledSheet, found: int, total: int, rows: int) -> None:
    cure = "Report on the files or the window that it was drawn from, or draw a new one with --to-label 200 --random."
    if found < (1 - TOLERANCE) * len(sheet.texts):
        missing = len(sheet.texts) - found
        raise UsageError(
            f"{sheet.name} is from other data: {missing:,} of its {len(sheet.texts):,} random posts are not here. "
            + cure
        )
    for size in sheet.drawn_from:
        if not (1 - TOLERANCE) * total <= size <= (1 + TOLERANCE) * rows:
            raise UsageError(
                f"{sheet.name} is from other data: it is a sample of {size:,} posts, and here are {total:,}. {cure}"
            )


def _as_judged(population: pl.DataFrame, sampled: pl.DataFrame) -> pl.DataFrame:
    """People skip what they cannot read, so `unknown` posts count only as far as the sampled ones were labelled."""
    is_unknown, is_judged = pl.col("label") == UNKNOWN, pl.col("truth").is_not_null()
    unknown_rate, known_rate = (
        sampled.filter(side).select(is_judged.mean()).item() or 0 for side in (is_unknown, ~is_unknown)
    )
    unknown = population.filter(is_unknown)
    kept = round(len(unknown) * unknown_rate / known_rate) if unknown_rate < known_rate else len(unknown)
    return pl.concat([population.filter(~is_unknown), unknown.head(kept)])


def _predictions(rows: pl.DataFrame, labels: Sequence[str]) -> Predictions:
    codes = rows["label"].cast(pl.String).replace_strict(labels, range(len(labels)), default=NO_EVIDENCE)
    probabilities = rows["probabilities"].to_numpy().reshape(len(rows), len(labels))
    return Predictions("", tuple(labels), codes.to_numpy().astype(np.int16), probabilities)
