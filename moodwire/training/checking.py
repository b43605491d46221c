"""Comparing a new model with another on held-out rows, and holding it back if it should not go live."""

import logging
from collections.abc import Callable

import numpy as np
from msgspec.structs import asdict

from moodwire.errors import ModelError
from moodwire.models.model import Model
from moodwire.models.scoring.paired import Difference, Paired
from moodwire.models.seen import text_hashes
from moodwire.sheets import CANNOT_TELL, DRAWN, FEWEST_JUDGING
from moodwire.training.rows import TrainingRows

log = logging.getLogger("moodwire")

CHECKING_HOLDOUT = 0.4
"""If the real holdout is too small to tell anything, a twin is trained without this share, only to be compared."""
SHEET_HOLDOUT = 0.8
"""A sheet's twin can spare more of the random rows, since it still learns from the doubtful ones."""
CHANCE_OVERLAP = 0.1
"""Unrelated data may share a few common texts, such as "thanks!", with a model's training rows."""


class LiveComparison(Difference):
    live: str


def compare(old: Model, new: Model, rows: TrainingRows, fraction: float) -> Difference:
    """On the held-out rows that neither model was trained on."""
    paired, overlaps = Paired(new.labels), _was_trained_on(old, rows, fraction)
    for posts in rows.held_out(fraction):
        found = text_hashes(posts.texts)
        # A model remembers every row that it was adapted on, which is how a sheet's rows would reach it.
        is_new = (
            old.seen.surely_lacks(found) if overlaps and DRAWN not in posts.columns else ~old.seen.surely_has(found)
        )
        unseen = posts.take(np.flatnonzero(is_new & ~new.seen.surely_has(found)).tolist())
        paired.add(unseen.columns["truth"], old.predict(unseen.texts), new.predict(unseen.texts))
    return paired.report()


def _was_trained_on(model: Model, rows: TrainingRows, fraction: float) -> bool:
    """A model of very many rows can answer for only a sample of any data, and that sample speaks for the rest."""
    known = new = 0
    for posts in rows.held_out(fraction):
        found = text_hashes(posts.texts)
        known += int(model.seen.surely_has(found).sum())
        new += int(model.seen.surely_lacks(found).sum())
    return known > CHANCE_OVERLAP * (known + new)


def compare_on_enough(
    old: Model, new: Model, rows: TrainingRows, fraction: float, train: Callable[[float], Model]
) -> Difference:
    """If the holdout is too small to tell, `train` makes a twin of the new model with a larger one."""
    found = compare(old, new, rows, fraction)
    for larger in (CHECKING_HOLDOUT, SHEET_HOLDOUT) if rows.has_sheet else (CHECKING_HOLDOUT,):
        if found.count < FEWEST_JUDGING and fraction < larger and any(rows.held_out(larger)):
            try:
                twin = compare(old, train(larger), rows, larger)
                found = max(found, twin, key=lambda one: one.count)
            except ModelError as error:
                log.info("No second model could be trained for the comparison. %s", error)
    return found


def check_against_live(
    model: Model, live: Model, rows: TrainingRows, fraction: float, train: Callable[[float], Model]
) -> LiveComparison:
    """Raises if the model should not replace the live one. `train` trains its twin with another holdout."""
    cure = "To publish it all the same, add --force."
    if model.labels != live.labels:
        raise ModelError(
            f"Held back {model.id}: its labels ({', '.join(model.labels)}) are not those of the live model "
            f"{live.id} ({', '.join(live.labels)}), which readers of the results may rely on. {cure}"
        )
    found = compare_on_enough(live, model, rows, fraction, train)
    if rows.has_sheet and found.count < FEWEST_JUDGING:
        raise ModelError(f"Held back {model.id}. {CANNOT_TELL} {cure}")
    if found.count == 0:
        raise ModelError(
            f"Held back {model.id}: it cannot be compared, as the live model {live.id} was trained on every row "
            f"that could be held out. Add new rows. {cure}"
        )
    recall = found.macro_recall
    if found.better == "first" or recall.interval.high < 0:
        raise ModelError(
            f"Held back {model.id}: it is clearly worse than the live model {live.id} on {found.count:,} rows "
            f"that neither trained on (macro recall {recall.difference * 100:+.1f} points, accuracy "
            f"{found.accuracy.difference * 100:+.1f}). {cure}"
        )
    return LiveComparison(**asdict(found), live=live.id)
