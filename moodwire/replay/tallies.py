"""Running counts of what some models say of one set of posts: all of them, or a topic's."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from msgspec.structs import asdict

from moodwire.models.classifier import Classifier
from moodwire.models.model import Model
from moodwire.models.scoring.paired import Paired, verdict
from moodwire.models.scoring.scores import Scorecard, label_positions
from moodwire.models.seen import text_hashes
from moodwire.posts import Posts
from moodwire.replay.findings import Opinion, Pair, Rank, Verdict
from moodwire.results import UNKNOWN, Predictions
from moodwire.sheets import CANNOT_TELL, Judging


class Tallies:
    def __init__(self, models: Sequence[Classifier], names: Sequence[str], mistakes: int | None) -> None:
        self._models, self._names = models, names
        labels = models[0].labels
        self.count = 0
        self.unscored_truths = 0
        self.judging = Judging()
        self._known = label_positions(labels)
        self._labels = [Counter[str]() for _ in models]
        self._scorecards = [Scorecard(labels, mistakes) for _ in models]
        self._flips = {pair: np.zeros((len(labels) + 1,) * 2, np.int64) for pair in combinations(range(len(models)), 2)}
        self._paired = {pair: Paired(labels) for pair in self._flips}

    def add(self, posts: Posts, opinions: Sequence[Predictions], of_whole_posts: Sequence[Predictions] = ()) -> None:
        """A truth is the whole post's. So if `opinions` are toward a topic, it is `of_whole_posts` that are scored."""
        self.count += len(posts)
        for counts, found in zip(self._labels, opinions, strict=True):
            counts.update(found.counts())
        for (first, second), flips in self._flips.items():
            cells = np.ravel_multi_index((opinions[first].positions, opinions[second].positions), flips.shape)
            flips += np.bincount(cells, minlength=flips.size).reshape(flips.shape)
        if "truth" in posts.columns:
            self._score(posts, of_whole_posts or opinions)

    def _score(self, posts: Posts, opinions: Sequence[Predictions]) -> None:
        truths = posts.columns["truth"]
        self.unscored_truths += sum(
            count for truth, count in Counter(truths).items() if truth and truth not in self._known
        )
        rows = [row for row, truth in enumerate(truths) if truth in self._known and posts.texts[row].strip()]
        if not (rows := self.judging.among(posts, rows, self._trained_on(posts))):
            return
        if len(rows) < len(posts):
            posts, opinions = posts.take(rows), [found.take(rows) for found in opinions]
        for scorecard, found in zip(self._scorecards, opinions, strict=True):
            scorecard.add(posts, found)
        for (first, second), paired in self._paired.items():
            paired.add(posts.columns["truth"], opinions[first], opinions[second])

    def _trained_on(self, posts: Posts) -> set[int]:
        """The rows that one of the models is known to have learned from."""
        found = text_hashes(posts.texts)
        learned = (model.seen.surely_has(found) for model in self._models if isinstance(model, Model))
        return {row for is_known in learned for row in np.flatnonzero(is_known).tolist()}

    def opinions(self) -> list[Opinion]:
        opinions = []
        for model, name, counts, scorecard in zip(
            self._models, self._names, self._labels, self._scorecards, strict=True
        ):
            shares = {label: count / self.count for label, count in counts.items()}
            opinions.append(
                Opinion(model.id, name, dict(counts), shares, scorecard.report() if scorecard.count else None)
            )
        return opinions

    def pairs(self) -> list[Pair]:
        """Each later model against the first."""
        return [self._pair(0, second) for second in range(1, len(self._models))]

    def ranking(self, opinions: Sequence[Opinion]) -> list[Rank]:
        scored = {number: one.scores for number, one in enumerate(opinions) if one.scores}
        order = sorted(scored, key=lambda number: -scored[number].macro_recall)
        return [
            Rank(
                self._names[number],
                scored[number].macro_recall,
                scored[number].intervals.macro_recall,
                self._against(order[0], number),
            )
            for number in order
        ]

    def _against(self, best: int, number: int) -> str:
        if number == best:
            return "first in macro recall"
        pair = self._pair(min(best, number), max(best, number))
        if pair.difference and pair.difference.better:
            winner = pair.names[0] if pair.difference.better == "first" else pair.names[1]
            return "worse than the first" if winner == self._names[best] else "better than the first in accuracy"
        return pair.outcome

    def _pair(self, first: int, second: int) -> Pair:
        flips, names = self._flips[first, second], (self._names[first], self._names[second])
        answers = (*self._models[0].labels, UNKNOWN)
        table = {name: dict(zip(answers, row, strict=True)) for name, row in zip(answers, flips.tolist(), strict=True)}
        pair = Pair(self._models[first].id, self._models[second].id, names, int(np.trace(flips)) / self.count, table)
        if self._scorecards[0].count:
            found = self._paired[first, second].report()
            if self.judging.can_tell:
                pair.difference = Verdict(**asdict(found), verdict=verdict(found, *names))
            else:
                found.better, found.mixed = None, False
                pair.difference = Verdict(**asdict(found), verdict=CANNOT_TELL)
        return pair
