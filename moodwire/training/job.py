"""Training as a job: read the rows, train on most, score on the rest, save the model, and perhaps publish it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec import Struct

from moodwire.errors import ModelError, MoodwireError, UsageError
from moodwire.lookup import find_model, find_stored_model
from moodwire.models.labelling import Evaluation, evaluate, left_out_notes
from moodwire.models.model import Model
from moodwire.models.scoring.paired import Difference
from moodwire.models.trainer.settings import TrainSettings
from moodwire.models.trainer.train import check_settings
from moodwire.models.trainer.train import train as fit
from moodwire.posts import Posts
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import FEEDS, SourceOptions
from moodwire.replay.retained import Retained
from moodwire.sheets import CANNOT_TELL, FEWEST_JUDGING
from moodwire.store.labels import with_labels
from moodwire.store.registry import Registry
from moodwire.store.status import status
from moodwire.store.store import Store
from moodwire.store.window import Window
from moodwire.training.labels import Teacher, read_labelled, without_probabilities
from moodwire.training.publishing import (
    LiveComparison,
    check_labels,
    check_scores,
    compare,
    compare_on_enough,
    make_live,
    stored_or_shipped,
)
from moodwire.training.rows import TrainingRows

USUAL_HOLDOUT = 0.1


@dataclass(frozen=True)
class TrainingPlan:
    """What a training is asked to do."""

    sources: tuple[str, ...] = ()
    options: SourceOptions = field(default_factory=SourceOptions)
    extras: tuple[tuple[str, float], ...] = ()
    """Supporting sources, each with the weight of its rows."""
    stream: bool = False
    since: str | None = None
    settings: TrainSettings = field(default_factory=TrainSettings)
    holdout: float | None = None
    base: str | None = None
    """The model to adapt. It is looked up at each training, since `live` changes."""
    teacher: str | None = None
    """The model that labels the sources and the stream. The extras keep their own labels."""
    output: Path | None = None
    publish: bool = False
    force: bool = False

    def __post_init__(self) -> None:
        if not (self.sources or self.stream):
            raise UsageError("Give a file of posts to train on, or --stream for those on the stream.")
        if (self.force and not self.publish) or (self.since and not self.stream):
            raise UsageError("--force goes with --publish, and --since with --stream.")
        if self.holdout is not None and not 0 <= self.holdout < 1:
            raise UsageError("--holdout is a fraction of the rows: give 0 or more, and less than 1.")
        if self.teacher and set(self.sources) & set(FEEDS) and self.options.limit is None:
            raise UsageError("A feed never ends, so training would never start. Give --limit N.")

    @property
    def fraction(self) -> float:
        """The share of the rows to hold out."""
        if self.holdout is not None:
            return self.holdout
        return 0 if self.settings.is_classic and not self.teacher else USUAL_HOLDOUT


class Teaching(Struct):
    """What a teacher did for a training."""

    model: str
    asked: int
    remembered: int
    """How many answers were kept from before, so that the teacher was not asked."""
    agreement: float | None
    """The share of the held-out posts on which the new model says what the teacher said."""


class TrainingReport(Struct):
    """What `train --json` prints."""

    id: str
    algorithm: str
    recipe: str
    labels: list[str]
    languages: list[str]
    features: int
    provenance: dict[str, Any]
    holdout: Evaluation | None
    against: Difference | None
    """How it differs on the holdout from the model that it adapts."""
    teacher: Teaching | None
    dropped_labels: list[str]
    """Those of the adapted model that no row has."""
    left_out: dict[str, int]
    input: dict[str, Any]
    notes: list[str]
    output: str | None
    published: bool = False
    comparison: LiveComparison | None = None
    """How it differs from the model that it replaced as the live one."""


class NotPublishedError(ModelError):
    """A model that was trained, and then held back or not taken by Redis."""

    def __init__(self, message: str, report: TrainingReport) -> None:
        super().__init__(message)
        self.report = report


class Training:
    """One round of a plan. Redis is opened only if the plan needs it."""

    def __init__(self, plan: TrainingPlan, open_store: Callable[[], Store]) -> None:
        self._plan = plan
        self._open_store = open_store
        self._registry = Registry(open_store()) if plan.publish else None
        self._inputs = Inputs(plan.sources, replace(plan.options, labelled=not plan.teacher), plan.output)
        self._base = find_stored_model(plan.base, open_store) if plan.base else None
        check_settings(plan.settings, self._base)
        self._teacher = Teacher(find_model(plan.teacher, open_store)) if plan.teacher else None
        self._rows = TrainingRows()
        self._trained: dict[float, Model] = {}
        self._stage = ""
        self._stream_notes: list[str] = []
        self.digest: str | None = None
        """The digest of the rows, once they are read."""

    def run(self, unless: str | None = None) -> TrainingReport | None:
        """Trains, scores, saves and publishes. If the rows have the digest `unless`, it does nothing."""
        with self._rows:
            self._read()
            self.digest = self._rows.digest
            if self.digest == unless:
                return None
            model = self._train(self._plan.fraction)
            report = self._report(model, self._save(model))
            if self._registry:
                try:
                    self._publish(self._registry, model, report)
                except MoodwireError as error:
                    raise NotPublishedError(str(error), report) from error
            return report

    def progress(self) -> tuple[str, float | None]:
        """What it is doing, and what share of that is done, if known. Another thread may ask."""
        if self._stage:
            return self._stage, None
        if not self._teacher:
            return f"Reading: {self._inputs.tally.read:,} posts", None
        answered = self._teacher.asked + self._teacher.remembered
        return f"Asking the teacher: {answered:,} posts", self._inputs.share_done(answered)

    def _read(self) -> None:
        plan, inputs, rows = self._plan, self._inputs, self._rows
        extras = [
            (Inputs([name], replace(plan.options, labelled=True), plan.output), weight) for name, weight in plan.extras
        ]
        streamed = self._streamed() if plan.stream else ()
        if self._teacher:
            self._check_teacher(self._teacher.model.labels)
            rows.add(self._teacher.label(chain(inputs, streamed)))
        else:
            rows.add(read_labelled(inputs, inputs.sources))
            labelled = with_labels(self._open_store(), streamed) if plan.stream else ()
            rows.add_streamed(map(without_probabilities, labelled), self._base.labels if self._base else None)
        for extra, weight in extras:
            rows.add_extra(read_labelled(inputs, extra.sources), weight)
        rows.check()

    def _streamed(self) -> Iterator[Posts]:
        """Reads the retained input. Whatever is left of it is worth learning from, so a gap is only noted."""
        window = Window.parse(self._plan.since, None, partial=True)
        retained = Retained(self._open_store(), window, self._plan.options)
        yield from retained
        self._stream_notes = retained.notes()

    def _check_teacher(self, labels: tuple[str, ...]) -> None:
        """Refuses a teacher with the wrong labels, before it spends hours on answers that cannot be used."""
        if self._base and not set(labels) <= set(self._base.labels):
            raise ModelError(
                f"The teacher's labels ({', '.join(labels)}) are not among those of the model to adapt "
                f"({', '.join(self._base.labels)}). Leave out --from, or choose another teacher."
            )

    def _train(self, fraction: float) -> Model:
        """Trains on all but that share of the rows, once however many comparisons ask for it."""
        if fraction not in self._trained:
            batches, extras = self._rows.for_learning(fraction)
            model = fit(batches, self._plan.settings, extras=extras, base=self._base, report=self._enter)
            taught = {"teacher": self._teacher.model.id} if self._teacher else {}
            self._trained[fraction] = replace(model, provenance=model.provenance | taught)
        return self._trained[fraction]

    def _enter(self, stage: str) -> None:
        self._stage = stage

    def _save(self, model: Model) -> Path | None:
        path = self._plan.output or (None if self._plan.publish else Path(f"{model.id}.model"))
        if path:
            model.save(path)
        return path

    def _report(self, model: Model, path: Path | None) -> TrainingReport:
        self._enter("Scoring the holdout")
        rows, fraction, base, teacher = self._rows, self._plan.fraction, self._base, self._teacher
        scores = evaluate(model, rows.held_out(fraction)) if any(rows.held_out(fraction)) else None
        against = self._against(base, model) if base else None
        notes = [*self._inputs.account(), *self._stream_notes, *left_out_notes(rows.left_out()), *rows.notes()]
        if rows.has_sheet:
            scores = scores if scores and scores.count >= FEWEST_JUDGING else None
            if fraction and not (scores or against):
                notes.append(CANNOT_TELL)
        agreement = scores.accuracy if scores else None
        return TrainingReport(
            **model.describe(),
            holdout=scores,
            against=against,
            teacher=Teaching(teacher.model.id, teacher.asked, teacher.remembered, agreement) if teacher else None,
            dropped_labels=sorted(set(base.labels) - set(model.labels)) if base else [],
            left_out=rows.left_out(),
            input=self._inputs.tally.as_dict(),
            notes=notes,
            output=str(path) if path else None,
        )

    def _against(self, base: Model, model: Model) -> Difference | None:
        """Compares the new model with its base, if that can be told. Of a sheet, only the random rows count."""
        rows, fraction = self._rows, self._plan.fraction
        if not fraction or base.labels != model.labels:
            return None
        if rows.has_sheet:
            found = compare_on_enough(base, model, rows, fraction, self._train)
            return found if found.count >= FEWEST_JUDGING else None
        found = compare(base, model, rows, fraction)
        return found if found.count else None

    def _publish(self, registry: Registry, model: Model, report: TrainingReport) -> None:
        live_id, force, rows = registry.live(), self._plan.force, self._rows
        if live_id != model.id and not force:
            self._enter("Comparing with the live model")
            live = stored_or_shipped(registry, live_id)
            if live_id or status(self._open_store()).processed:  # nobody relies on the labels of an unused pipeline
                check_labels(model, live)
            found = compare_on_enough(live, model, rows, self._plan.fraction, self._train)
            report.comparison = check_scores(model, live, found, rows.has_sheet)
        make_live(registry, model, None if force else live_id or "")
        report.published = True
