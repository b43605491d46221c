"""What a training is asked to do, and what it reports."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import Struct

from moodwire.errors import UsageError
from moodwire.models.labelling import Evaluation
from moodwire.models.scoring.paired import Difference
from moodwire.models.trainer.settings import TrainSettings
from moodwire.producer.options import FEEDS, SourceOptions
from moodwire.training.checking import LiveComparison

USUAL_HOLDOUT = 0.1


@dataclass(frozen=True)
class TrainingPlan:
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
        """Of the rows, to hold out."""
        if self.holdout is not None:
            return self.holdout
        return 0 if self.settings.is_classic and not self.teacher else USUAL_HOLDOUT


class Teaching(Struct):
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
    """How it differs on the holdout from the model that it adapts or, if it is the first published, the shipped one."""
    teacher: Teaching | None
    dropped_labels: list[str]
    """Those of the adapted model that no row has."""
    left_out: dict[str, int]
    input: dict[str, Any]
    notes: list[str]
    output: str | None
    published: bool = False
    comparison: LiveComparison | None = None
