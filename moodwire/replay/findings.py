"""What a comparison of models finds."""

from typing import Any

from msgspec import UNSET, Struct, UnsetType

from moodwire.export.counts import Course
from moodwire.models.scoring.intervals import Interval
from moodwire.models.scoring.paired import Difference
from moodwire.models.scoring.scores import Scores
from moodwire.results import as_plain


class Opinion(Struct, omit_defaults=True):
    """What one model says of some posts."""

    id: str
    name: str
    labels: dict[str, int]
    shares: dict[str, float]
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
        """How the second model does against the first, in a word or two."""
        if self.difference is None:
            return ""
        if self.difference.mixed:
            return "better in one measure, worse in the other"
        return {"first": "worse", "second": "better", None: "too close to call"}[self.difference.better]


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
    """Each later model is paired with the first."""

    count: int
    models: list[Candidate]
    pairs: list[Pair]
    topics: dict[str, TopicFindings]
    unscored_truths: int
    """Posts whose true label is none of the models'."""
    notes: list[str]
    disagreements: list[Disagreement] | None = None
    ranking: list[Rank] | None = None
    """By macro recall, where there are three models or more."""
    undecodable: int | UnsetType = UNSET
    trimmed_until: str | UnsetType | None = UNSET

    def as_dict(self) -> dict[str, Any]:
        """What `moodwire replay --json` prints. The first pair's fields are also at the top, and at each topic's."""
        found = as_plain(self)
        for part in (found, *found["topics"].values()):
            part |= next(iter(part["pairs"]), {})
        return found
