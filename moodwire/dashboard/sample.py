"""A uniform random sample of a selection's posts, and the audit of its shares by people's labels."""

import math
from typing import Any, NamedTuple

import numpy as np

from moodwire.analysis.figures import Estimate
from moodwire.dashboard.listing import reference
from moodwire.dashboard.scope import Scope
from moodwire.grouping import moments
from moodwire.posts import TIME_FIELD, Posts
from moodwire.results import Predictions, Results
from moodwire.store.browsing import Reach
from moodwire.store.labels import Draw, Label
from moodwire.times import parse_id

SIZE = 5000
LEAST_COVERED = 0.9
"""A draw's labels audit a selection only if this share of its posts had a chance to be drawn."""


class Member(NamedTuple):
    lot: float
    page: Reach
    key: str
    time: float
    entry: str
    code: int
    probabilities: list[float]

    @property
    def ref(self) -> str:
        return reference(self.page, self.key)


class Sample:
    """Every post gets a random number, and those with the lowest are kept."""

    def __init__(self) -> None:
        self._labelled = 0
        """How many of the posts the model could label."""
        self._classes: set[tuple[str, ...]] = set()
        self._members: list[Member] = []
        self._highest_lot = 1.0
        self._random = np.random.default_rng()

    @property
    def members(self) -> list[Member]:
        """In random order."""
        self._members = sorted(self._members, key=lambda member: member.lot)[:SIZE]
        return self._members

    def add(self, batch: Results, page: Reach) -> None:
        self._labelled += int((batch.predictions.codes >= 0).sum())
        self._classes.add(batch.predictions.classes)
        lots = self._random.random(len(batch))
        rows = np.flatnonzero(lots <= self._highest_lot)
        keys, entries, found = batch.posts.columns["key"], batch.posts.columns["entry"], batch.predictions
        columns = (part[rows].tolist() for part in (lots, moments(batch.posts), found.codes, found.probabilities))
        for row, lot, moment, code, chances in zip(rows.tolist(), *columns, strict=True):
            self._members.append(Member(lot, page, keys[row], moment, entries[row], code, chances))
        if len(self._members) >= 2 * SIZE:
            self._highest_lot = self.members[-1].lot

    def speaking_for(self, scope: Scope, labels: list[Label]) -> list[Label]:
        """The labels that are a uniform sample of this selection: those of its posts, from draws that covered it.

        A post that the model calls `unknown` is in no share, so it is in no audit either.
        """
        if len(self._classes) != 1 or not any(member.code >= 0 for member in self.members):
            return []
        [classes] = self._classes
        draws = {draw for draw in {label.draw for label in labels} if draw and self._is_covered_by(draw, scope)}
        drawn = [label for label in labels if label.draw in draws and tuple(label.probabilities) == classes]
        if not (drawn := [label for label in drawn if label.said in classes]):
            return []
        columns: dict[str, list[Any]] = {
            "text": [label.text for label in drawn],
            "topics": [label.topics for label in drawn],
            TIME_FIELD: [label.time for label in drawn],
            "label": drawn,
        }
        return scope.choose(Results(Posts(columns), _said(drawn, classes))).posts.columns["label"]

    def audited(self, labels: list[Label]) -> dict[str, Estimate]:
        import polars as pl

        from moodwire.analysis.audit import Auditor  # SciPy would slow the start of every dashboard

        [classes], members = self._classes, [member for member in self.members if member.code >= 0]
        everyone = pl.DataFrame(
            {"label": [classes[one.code] for one in members], "probabilities": [one.probabilities for one in members]}
        )
        rows = [(label.said, list(label.probabilities.values()), label.label) for label in labels]
        found = Auditor(pl.DataFrame(rows, ["label", "probabilities", "truth"], orient="row"), classes).audit(everyone)
        return found.shares if found else {}

    def _is_covered_by(self, draw: Draw, scope: Scope) -> bool:
        if draw.topic not in ("", scope.topic) or not set(draw.words) <= set(scope.words):
            return False
        had_chance = [
            draw.since <= member.time < (draw.until or math.inf) and parse_id(member.entry)[0] <= 1000 * draw.at
            for member in self.members
        ]
        return sum(had_chance) >= LEAST_COVERED * len(had_chance)


def _said(labels: list[Label], classes: tuple[str, ...]) -> Predictions:
    """What the model had said of the labelled posts, which was before it could have learned from their labels."""
    codes = [classes.index(label.said) for label in labels]
    chances = [list(label.probabilities.values()) for label in labels]
    return Predictions("", classes, np.array(codes, np.int16), np.array(chances))
