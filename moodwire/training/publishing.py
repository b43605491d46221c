"""Making a model live: comparing it with the live one on held-out rows, holding it back, and the registry's moves."""

import logging
from collections.abc import Callable

import numpy as np
from msgspec.structs import asdict

from moodwire.errors import ModelError
from moodwire.models import file as model_file
from moodwire.models.model import Model
from moodwire.models.scoring.paired import Difference, Paired
from moodwire.models.seen import Overlap
from moodwire.sheets import CANNOT_TELL, DRAWN, FEWEST_JUDGING
from moodwire.store.registry import Registry
from moodwire.training.rows import TrainingRows

log = logging.getLogger("moodwire")

CHECKING_HOLDOUT = 0.4
"""If the real holdout is too small to tell anything, a twin is trained without this share, only to be compared."""
SHEET_HOLDOUT = 0.8
"""A sheet's twin can spare more of the random rows, since it still learns from the doubtful ones."""


class LiveComparison(Difference):
    live: str


def compare(old: Model, new: Model, rows: TrainingRows, fraction: float) -> Difference:
    """Compares two models on the held-out rows that neither was trained on."""
    paired, overlap = Paired(new.labels), Overlap([old, new])
    for posts in rows.held_out(fraction):
        if DRAWN not in posts.columns:  # a sheet reaches a model by adapting, and then it remembers every row
            overlap.add(posts.texts)
    for posts in rows.held_out(fraction):
        unseen = posts.take(np.flatnonzero(overlap.unseen(posts.texts)).tolist())
        paired.add(unseen.columns["truth"], old.predict(unseen.texts), new.predict(unseen.texts))
    return paired.report()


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


def add_model(registry: Registry, model: Model) -> None:
    about = {name: value for name, value in model.describe().items() if name != "provenance"}
    registry.add(model.id, model.to_bytes(), about | {"rows": model.provenance.get("rows", 0)})


def make_live(registry: Registry, model: Model, instead_of: str | None = None) -> None:
    add_model(registry, model)
    registry.promote(model.id, instead_of)


def roll_back(registry: Registry) -> Model:
    """Before the first published model, workers used the shipped one, so that is where the way back ends."""
    *earlier, live = registry.history() or [""]
    model = (
        model_file.from_bytes(registry.fetch(earlier[-1]), f"The model {earlier[-1]}")
        if earlier
        else model_file.shipped()
    )
    if not live or live == model.id:
        raise ModelError("There is no earlier model to go back to. See: moodwire model list")
    add_model(registry, model)
    registry.roll_back(live, model.id)
    return model
