"""What a comparison of models finds."""

from typing import Any

from msgspec import UNSET, Struct, UnsetType

from moodwire.models.scoring.intervals import Interval
from moodwire.models.scoring.paired import Difference
from moodwire.models.scoring.scores import Scores
from moodwire.results import as_plain


class Bucket(Struct):
    start: int
    labels: dict[str, int]


class Course(Struct):
    """Labels counted by period."""

    seconds: int
    buckets: list[Bucket]


class Opinion(Struct, omit_defaults=True):
    """What one model says of some posts."""

    id: str
    name: str
    labels: dict[str, int]
    shares: dict[str, float]
    """Of the posts that got a label."""
    scores: Scores | None = None
    """On the posts that have a true label."""


class Candidate(Opinion, kw_only=True):
    """What one model says of all the posts."""

    algorithm: str
    rate: int
    """Posts for each second of processor time."""
    timeline: Course


class Verdict(Difference):
    verdict: str
    is_void: bool = False
    """Whether the rows cannot judge the models, so that the figures mean nothing."""

    @property
    def outcome(self) -> str:
        """How the second model does against the first, in a word or two."""
        if self.is_void:
            return "no verdict"
        if self.mixed:
            return "better in one measure, worse in the other"
        return {"first": "worse", "second": "better", None: "too close to call"}[self.better]


class Pair(Struct, omit_defaults=True):
    first: str
    second: str
    names: tuple[str, str]
    agreement: float
    flips: dict[str, dict[str, int]]
    """By the first model's label, then by the second's."""
    difference: Verdict | None = None

    @property
    def outcome(self) -> str:
        return self.difference.outcome if self.difference else ""


class Rank(Struct):
    name: str
    macro_recall: float
    interval: Interval
    against_best: str
    """Whether the model is clearly worse than the one that ranks first."""


class Disagreement(Struct):
    id: str | None
    text: str
    labels: list[str]
    confidences: list[float]
    words: list[list[str]] = []


class TopicFindings(Struct):
    count: int
    models: list[Opinion]
    pairs: list[Pair]


class Findings(Struct, omit_defaults=True):
    """All that a comparison finds. Each later model is paired with the first."""

    count: int
    models: list[Candidate]
    pairs: list[Pair]
    topics: dict[str, TopicFindings]
    unscored_truths: int
    """Posts whose true label is none of the models'."""
    notes: list[str]
    warning: str | None = None
    """Says that a model was trained on these posts, if that makes its scores too high."""
    verdict: str | None = None
    """Between the two models or, of three or more, between the best and the runner-up."""
    disagreements: list[Disagreement] | None = None
    ranking: list[Rank] | None = None
    """By macro recall, where there are three models or more."""
    undecodable: int | UnsetType = UNSET
    trimmed_until: str | UnsetType | None = UNSET

    def as_dict(self) -> dict[str, Any]:
        """Gives what `replay --json` prints. The first pair's fields are also at the top, and at each topic's."""
        found = as_plain(self)
        for part in (found, *found["topics"].values()):
            part |= next(iter(part["pairs"]), {})
        return found
