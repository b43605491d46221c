"""Running counts of what some models say of a set of posts, and the choice of the rows that may judge them."""

from collections import Counter
from collections.abc import Sequence
from itertools import permutations

import numpy as np
from msgspec.structs import asdict
from numpy.typing import NDArray

from moodwire.analysis.figures import Slice
from moodwire.models.classifier import Classifier
from moodwire.models.scoring.paired import Paired, verdict
from moodwire.models.scoring.scores import Scorecard, label_positions
from moodwire.models.seen import Overlap
from moodwire.posts import Posts
from moodwire.replay.findings import Opinion, Pair, Verdict
from moodwire.results import UNKNOWN, Predictions
from moodwire.sheets import CANNOT_TELL, DOUBTFUL, DRAWN, FEWEST_JUDGING, how_drawn, sheet_column

UNSCORED, LEARNED, FAIR = range(3)
"""A row cannot be scored, or a model was trained on it, or it can judge all the models."""
NOTABLE_SHARE = 0.01
"""A smaller share of posts that a model was trained on cannot move its scores by a point."""

Standings = NDArray[np.int8]


class Judging:
    """Sorts the rows by whether they may judge the models, and keeps an account of them."""

    def __init__(self, models: Sequence[Classifier], names: Sequence[str]) -> None:
        self._known, self._overlap = label_positions(models[0].labels), Overlap(models, names)
        self._compares = len(models) > 1
        self._rows = Counter[str]()
        self._has_sheet = False
        self.unscored_truths = 0

    def standings(self, posts: Posts) -> Standings:
        """Gives each row's standing. A sheet's doubtful rows are not scored, nor those that a model has learned.

        A sheet of version 0.1 has only doubtful rows. They are still scored, but settle nothing.
        """
        standings, truths = np.full(len(posts), UNSCORED, np.int8), posts.columns.get("truth", ())
        self.unscored_truths += sum(count for one, count in Counter(truths).items() if one and one not in self._known)
        rows = [row for row, truth in enumerate(truths) if truth in self._known and posts.texts[row].strip()]
        standings[rows] = np.where(self._overlap.add([posts.texts[row] for row in rows]), LEARNED, FAIR)
        if rows and any(drawn := how_drawn(posts)):
            self._has_sheet = True
            if not sheet_column(posts, DRAWN):
                self._rows["old"] += len(rows)
                return standings
            for row in filter(drawn.__getitem__, rows):
                if drawn[row] == DOUBTFUL or standings[row] == LEARNED:
                    self._rows["doubtful" if drawn[row] == DOUBTFUL else "taught"] += 1
                    standings[row] = UNSCORED
        self._rows.update(fair=int(np.sum(standings == FAIR)), learned=int(np.sum(standings == LEARNED)))
        return standings

    @property
    def least_scored(self) -> int:
        """Models are compared on the fair rows alone, if there are enough. One model is scored on all its rows."""
        return FAIR if self._compares and self._rows["fair"] >= FEWEST_JUDGING else LEARNED

    def can_tell(self, rows: int) -> bool:
        """Tells whether so many scored rows can judge a model."""
        return not self._has_sheet or (rows >= FEWEST_JUDGING and not self._rows["old"])

    @property
    def warning(self) -> str | None:
        """Says why the scores are void, if a model was trained on the rows that they count."""
        learned, rows = self._rows["learned"], self._rows["learned"] + self._rows["fair"]
        if self._overlap.warning or self.least_scored == FAIR or learned <= NOTABLE_SHARE * rows:
            return self._overlap.warning
        return f"A model was trained on at least {learned:,} of these posts, so it will score lower on new ones."

    def notes(self) -> list[str]:
        notes, rows = list(filter(None, [self.warning])), self._rows
        if rows["doubtful"]:
            notes.append(f"Left out {rows['doubtful']:,} doubtful rows, which can teach a model but not judge it.")
        if taught := rows["taught"] + rows["learned"] * (self.least_scored == FAIR):
            notes.append(f"Left out {taught:,} rows that a model was trained on.")
        if rows["old"]:
            notes.append(f"{rows['old']:,} rows were picked for being doubtful, so their scores mislead.")
        return notes if self.can_tell(rows["fair"] + rows["learned"]) else [*notes, CANNOT_TELL]


class Tallies:
    """Counts and scores all the posts, or a topic's. Which rows count is known only at the end, so it does both."""

    def __init__(self, models: Sequence[Classifier], names: Sequence[str], judging: Judging, mistakes: int | None):
        self._models, self._names, self._judging = models, names, judging
        labels, numbers = models[0].labels, range(len(models))
        self.count = 0
        self._labels = [Counter[str]() for _ in models]
        self._flips = {second: np.zeros((len(labels) + 1,) * 2, np.int64) for second in numbers[1:]}
        choices = (LEARNED, FAIR) if len(models) > 1 else (LEARNED,)
        self._scorecards = {least: [Scorecard(labels, mistakes) for _ in models] for least in choices}
        self._paired = {least: {pair: Paired(labels) for pair in permutations(numbers, 2)} for least in choices}

    def add(self, opinions: Sequence[Predictions]) -> None:
        self.count += len(opinions[0])
        for counts, found in zip(self._labels, opinions, strict=True):
            counts.update(found.counts())
        for second, flips in self._flips.items():
            np.add.at(flips, (opinions[0].positions, opinions[second].positions), 1)

    def score(self, posts: Posts, opinions: Sequence[Predictions], standings: Standings) -> None:
        for least, scorecards in self._scorecards.items():
            if rows := np.flatnonzero(standings >= least).tolist():
                scored = posts if len(rows) == len(posts) else posts.take(rows)
                said = [found.take(rows) for found in opinions]
                for scorecard, found in zip(scorecards, said, strict=True):
                    scorecard.add(scored, found)
                for (first, second), paired in self._paired[least].items():
                    paired.add(scored.columns["truth"], said[first], said[second])

    def opinions(self) -> list[Opinion]:
        opinions, scorecards = [], self._scorecards[self._judging.least_scored]
        for model, name, counts, scorecard in zip(self._models, self._names, self._labels, scorecards, strict=True):
            shares = {label: one.share for label, one in Slice.of_counts(counts).labels.items()}
            scores = scorecard.report() if scorecard.count else None
            opinions.append(Opinion(model.id, name, dict(counts), shares, scores))
        return opinions

    def pairs(self) -> list[Pair]:
        """Sets each later model against the first."""
        pairs, answers = [], (*self._models[0].labels, UNKNOWN)
        for second, flips in self._flips.items():
            names, rows = (self._names[0], self._names[second]), zip(answers, flips.tolist(), strict=True)
            table = {name: dict(zip(answers, row, strict=True)) for name, row in rows}
            ids, agreement = (self._models[0].id, self._models[second].id), int(np.trace(flips)) / self.count
            pairs.append(Pair(*ids, names, agreement, table, self.difference(0, second)))
        return pairs

    def difference(self, first: int, second: int) -> Verdict | None:
        """Scores one model against another, if any post has a true label."""
        least = self._judging.least_scored
        if not (rows := self._scorecards[least][0].count):
            return None
        found = self._paired[least][first, second].report()
        if self._judging.can_tell(rows) and not self._judging.warning:
            return Verdict(**asdict(found), verdict=verdict(found, self._names[first], self._names[second]))
        found.better, found.mixed = None, False
        why = f"The verdict is void. {self._judging.warning}" if self._judging.warning else CANNOT_TELL
        return Verdict(**asdict(found), verdict=why, is_void=True)
