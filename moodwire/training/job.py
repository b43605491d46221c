"""The trainer as a job: hold rows out, train on the rest, score, and check a model before it goes live."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from difflib import get_close_matches

import numpy as np
from msgspec.structs import asdict

from moodwire.errors import ModelError, UsageError
from moodwire.models import file as model_file
from moodwire.models.fingerprints import fingerprints, is_held_out
from moodwire.models.labelling import Evaluation, Labelled, evaluate
from moodwire.models.model import Model
from moodwire.models.scoring.paired import Difference, Paired
from moodwire.models.trainer.corpus import Batch, Extra
from moodwire.models.trainer.settings import TrainSettings
from moodwire.models.trainer.train import Report
from moodwire.models.trainer.train import train as fit
from moodwire.posts import Posts
from moodwire.spool import PostSpool
from moodwire.store.registry import Registry
from moodwire.training.publishing import make_live

log = logging.getLogger("moodwire")

USUAL_HOLDOUT = 0.1
FEWEST_ROWS = 4
FEWEST_COMPARED = 30
MOST_SLIPS, SLIP_RATIO, SLIP_LIKENESS = 3, 20, 0.84
CHECKING_HOLDOUT = 0.4
"""For a twin that is trained only to be compared, when the real holdout is too small to tell anything."""


class LiveComparison(Difference):
    live: str


class HeldBackError(ModelError):
    """A model that was trained, and not published."""


@dataclass(frozen=True)
class TrainingPlan:
    settings: TrainSettings = field(default_factory=TrainSettings)
    holdout: float | None = None
    base: Model | None = None

    def __post_init__(self) -> None:
        if self.holdout is not None and not 0 <= self.holdout < 1:
            raise UsageError("--holdout is a fraction of the rows: give 0 or more, and less than 1.")

    @property
    def fraction(self) -> float:
        return (0 if self.settings.is_classic else USUAL_HOLDOUT) if self.holdout is None else self.holdout


class TrainingJob(ExitStack):
    """Reads its sources once, and keeps them in temporary files until it is closed."""

    def __init__(self, plan: TrainingPlan, report: Report) -> None:
        super().__init__()
        self._plan = plan
        self._report = report
        self._rows = self.enter_context(PostSpool())
        self._extras: list[tuple[PostSpool, float]] = []
        self._label_counts = Counter[str]()
        self.labelled = Labelled()

    def read(self, batches: Iterable[Posts], extras: Sequence[tuple[Iterable[Posts], float]] = ()) -> None:
        self._extras = [(self.enter_context(PostSpool()), weight) for _, weight in extras]
        spools = [self._rows, *(spool for spool, _ in self._extras)]
        for spool, source in zip(spools, [batches, *(source for source, _ in extras)], strict=True):
            spool.extend(
                Posts({name: posts.column(name) for name in ("id", "text", "truth")})
                for posts in self.labelled.only(source)
            )
        if self._rows.posts < FEWEST_ROWS:
            raise ModelError(
                f"There are too few rows to train on: {self._rows.posts} have both a text and a label, and it takes "
                f"{FEWEST_ROWS}. A useful model takes a few hundred."
            )
        self._label_counts = _labels(self._rows.batches())
        _check_slips(self._label_counts)

    @property
    def digest(self) -> str:
        return "".join(spool.digest() for spool in (self._rows, *(spool for spool, _ in self._extras)))

    def train(self, fraction: float | None = None) -> Model:
        fraction = self._plan.fraction if fraction is None else fraction

        def batches(spool: PostSpool) -> Iterator[Batch]:
            return ((posts.texts, posts.columns["truth"]) for posts in _side(spool, fraction, held=False))

        held = _labels(_side(self._rows, fraction, held=True))
        if lost := [label for label, count in held.items() if count == self._label_counts[label]]:
            raise ModelError(f"Too few rows are {min(lost)!r}: all were held out. Add more, or use --holdout 0.")
        extras = [Extra(batches(spool), weight) for spool, weight in self._extras]
        plan = self._plan
        return fit(batches(self._rows), plan.settings, extras=extras, base=plan.base, report=self._report)

    def score(self, model: Model) -> Evaluation | None:
        """The model's scores on the holdout, if that has any rows."""
        self._report("Scoring the holdout")
        if next(_side(self._rows, self._plan.fraction, held=True), None) is None:
            return None
        return evaluate(model, _side(self._rows, self._plan.fraction, held=True))

    def against(self, other: Model, model: Model) -> Difference | None:
        """How `model` differs from another on the holdout, if that can be told."""
        found = self._compare(model, other, self._plan.fraction) if other.labels == model.labels else None
        return found if found and found.count else None

    def publish(self, registry: Registry, model: Model, force: bool) -> LiveComparison | None:
        """Make the model live unless it is clearly worse. Returns the comparison with the live one, if any."""
        live_id, comparison = registry.live(), None
        if live_id and live_id != model.id and not force:
            comparison = self._check(model, model_file.from_bytes(registry.fetch(live_id), f"The live model {live_id}"))
        make_live(registry, model, None if force else live_id or "")
        return comparison

    def _check(self, model: Model, live: Model) -> LiveComparison:
        cure = "To publish it all the same, add --force."
        if model.labels != live.labels:
            raise HeldBackError(
                f"Held back {model.id}: its labels ({', '.join(model.labels)}) are not those of the live model "
                f"{live.id} ({', '.join(live.labels)}), which readers of the results may rely on. {cure}"
            )
        self._report("Comparing with the live model")
        found = self._compare(model, live, self._plan.fraction)
        if found.count < FEWEST_COMPARED and self._plan.fraction < CHECKING_HOLDOUT:
            try:
                twin = self._compare(self.train(CHECKING_HOLDOUT), live, CHECKING_HOLDOUT)
                found = max(found, twin, key=lambda one: one.count)
            except ModelError as error:
                log.info("No second model could be trained for the comparison. %s", error)
        if found.count == 0:
            raise HeldBackError(
                f"Held back {model.id}: it cannot be compared, as the live model {live.id} was trained on every row "
                f"that could be held out. Add new rows. {cure}"
            )
        recall = found.macro_recall
        if found.better == "first" or recall.interval.high < 0:
            raise HeldBackError(
                f"Held back {model.id}: it is clearly worse than the live model {live.id} on {found.count:,} rows "
                f"that neither trained on (macro recall {recall.difference * 100:+.1f} points, accuracy "
                f"{found.accuracy.difference * 100:+.1f}). {cure}"
            )
        return LiveComparison(**asdict(found), live=live.id)

    def _compare(self, model: Model, live: Model, fraction: float) -> Difference:
        paired = Paired(model.labels)
        for posts in _side(self._rows, fraction, held=True):
            found = fingerprints(posts.texts)
            unseen = posts.take(
                np.flatnonzero(live.seen.surely_lacks(found) & ~np.isin(found, model.seen.lowest)).tolist()
            )
            paired.add(unseen.columns["truth"], live.predict(unseen.texts), model.predict(unseen.texts))
        return paired.report()


def _side(spool: PostSpool, fraction: float, held: bool) -> Iterator[Posts]:
    for posts in spool.batches() if fraction or not held else ():
        rows = np.flatnonzero(is_held_out(fingerprints(posts.texts), fraction) == held) if fraction else None
        if rows is None or len(rows):
            yield posts if rows is None else posts.take(rows.tolist())


def _labels(batches: Iterable[Posts]) -> Counter[str]:
    counts = Counter[str]()
    for posts in batches:
        counts.update(posts.columns["truth"])
    return counts


def _check_slips(counts: Counter[str]) -> None:
    """A mistyped label would become a class, and count for as much as any other."""
    common = [label for label, count in counts.most_common(100) if count >= SLIP_RATIO]
    for label, count in counts.items():
        if count > MOST_SLIPS or any(map(str.isdigit, label)):
            continue
        likely = [other for other in common if counts[other] >= SLIP_RATIO * count]
        if meant := get_close_matches(label, likely, 1, SLIP_LIKENESS):
            raise ModelError(
                f"{count} row(s) have the label {label!r}, which looks like a slip for {meant[0]!r}. "
                f"Correct them, or give --label-map '{label}={meant[0]}'."
            )
