"""Making a model live: comparing it with the live one on held-out rows, holding it back, and the registry's moves."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import asdict

from moodwire.errors import ModelError
from moodwire.models import file as model_file
from moodwire.models.model import Model
from moodwire.models.scoring.paired import SIGNIFICANT, Difference, Paired
from moodwire.models.seen import Overlap
from moodwire.sheets import CANNOT_TELL, DRAWN, FEWEST_JUDGING
from moodwire.store.registry import Registry

log = logging.getLogger("moodwire")

CHECKING_HOLDOUT = 0.4
"""If the real holdout is too small to tell anything, a twin is trained without this share, only to be compared."""
SHEET_HOLDOUT = 0.8
"""A sheet's twin can spare more of the random rows, since it still learns from the doubtful ones."""
TOLERATED_LOSS = 0.05
"""A model that trails by more than this in macro recall is held back, even on too few rows to be sure of it."""
FORCE_CURE = "To publish it all the same, add --force."

if TYPE_CHECKING:
    from moodwire.training.rows import TrainingRows


class LiveComparison(Difference):
    live: str


def compare(old: Model, new: Model, rows: "TrainingRows", fraction: float) -> Difference:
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
    old: Model, new: Model, rows: "TrainingRows", fraction: float, train: Callable[[float], Model]
) -> Difference:
    """Compares two models. If the holdout is too small to tell, `train` makes a twin of the new one with a larger."""
    found = compare(old, new, rows, fraction)
    for larger in (CHECKING_HOLDOUT, SHEET_HOLDOUT) if rows.has_sheet else (CHECKING_HOLDOUT,):
        if found.count < FEWEST_JUDGING and fraction < larger and any(rows.held_out(larger)):
            try:
                twin = compare(old, train(larger), rows, larger)
                found = max(found, twin, key=lambda one: one.count)
            except ModelError as error:
                log.info("No second model could be trained for the comparison. %s", error)
    return found


def check_labels(model: Model, live: Model) -> None:
    """Holds back a model whose labels would surprise the readers of the results."""
    if model.labels != live.labels:
        raise ModelError(
            f"Held back {model.id}: its labels ({', '.join(model.labels)}) are not those of the live model "
            f"{live.id} ({', '.join(live.labels)}), which readers of the results may rely on. {FORCE_CURE}"
        )


def check_scores(model: Model, live: Model, found: Difference, has_sheet: bool) -> LiveComparison:
    """Holds back a model that is worse than the live one, or that cannot be compared with it."""
    recall, accuracy = found.macro_recall, found.accuracy
    is_less_accurate = accuracy.difference < 0 and found.p_value < SIGNIFICANT and recall.interval.low <= 0
    if has_sheet and found.count < FEWEST_JUDGING:
        raise ModelError(f"Held back {model.id}. {CANNOT_TELL} {FORCE_CURE}")
    if found.count == 0:
        raise ModelError(
            f"Held back {model.id}: it cannot be compared, as no row could be held out that is new to the live model "
            f"{live.id}. Add new rows. {FORCE_CURE}"
        )
    is_clear = recall.interval.high < 0 or is_less_accurate
    if is_clear or recall.difference < -TOLERATED_LOSS:
        raise ModelError(
            f"Held back {model.id}: it is {'clearly' if is_clear else 'probably'} worse than the live model {live.id} "
            f"on {found.count:,} rows that neither trained on (macro recall {recall.difference * 100:+.1f} points, "
            f"accuracy {accuracy.difference * 100:+.1f}). {FORCE_CURE}"
        )
    return LiveComparison(**asdict(found), live=live.id)


def add_model(registry: Registry, model: Model) -> None:
    about = {name: value for name, value in model.describe().items() if name != "provenance"}
    registry.add(model.id, model.to_bytes(), about | {"rows": model.provenance.get("rows", 0)})


def make_live(registry: Registry, model: Model, instead_of: str | None = None) -> None:
    add_model(registry, model)
    registry.promote(model.id, instead_of)


def stored_or_shipped(registry: Registry, model_id: str | None) -> Model:
    """Loads a model of the registry's history. Before the first one, workers used the shipped one."""
    if model_id is None:
        return model_file.shipped()
    return model_file.from_bytes(registry.fetch(model_id), f"The model {model_id}")


def roll_back(registry: Registry) -> Model:
    """Makes the model before the live one live again."""
    *earlier, live = registry.history() or [""]
    model = stored_or_shipped(registry, earlier[-1] if earlier else None)
    if not live or live == model.id:
        raise ModelError("There is no earlier model to go back to. See: moodwire model list")
    add_model(registry, model)
    registry.roll_back(live, model.id)
    return model
