"""Drawing a sheet of posts for a person to label: random ones to judge a model by, and doubtful ones to teach it."""

from collections.abc import Iterable
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodwire.export.shortlist import Shortlist, gist
from moodwire.export.writers import Columns
from moodwire.models.classifier import Classifier
from moodwire.posts import Posts
from moodwire.results import UNKNOWN, Predictions, Results
from moodwire.sheets import DOUBTFUL, DRAWN, DRAWN_FROM, RANDOM, SHEET_MARK


class Row(NamedTuple):
    id: str | None
    text: str
    drawn: str
    said: str = ""
    """A random row does not show the model's label, which would sway the person who is to judge it."""


def doubt(found: Predictions) -> NDArray[np.float64]:
    """How close the best two labels are."""
    second, first = np.sort(found.probabilities, axis=1)[:, -2:].T
    return np.where(found.codes >= 0, second - first, -np.inf)


def dispute(first: Predictions, second: Predictions) -> NDArray[np.float64]:
    """Where two models give different labels, the confidence of the less sure one."""
    differ = (first.codes != second.codes) & (first.codes >= 0) & (second.codes >= 0)
    return np.where(differ, np.minimum(first.confidence, second.confidence), -np.inf)


class Sheet:
    """Doubtful posts are those that two models dispute most or, given one model, those that it is least sure of."""

    def __init__(
        self, size: int, random_share: float = 0.5, earlier: Iterable[Posts] = (), seed: int | None = None
    ) -> None:
        """The posts of `earlier` sheets are left out."""
        self._size = size
        self._fewest_random = int(np.ceil(size * random_share))
        self._generator = np.random.default_rng(seed)
        seen = {pair for posts in earlier for pair in zip(posts.column("id"), posts.texts, strict=True)}
        gists = {gist(text) for _, text in seen}
        # Only the very posts are left out of the random rows. Without their copies too, the draw would not be uniform.
        self._random = Shortlist[Row](size, seen)
        self._doubtful, self._unknown = Shortlist[Row](size, gists), Shortlist[Row](size, gists)
        self._has_earlier, self._is_disputed = bool(seen), False
        self._posts = self._unknown_posts = self._labelled_posts = 0

    def offer(self, posts: Posts, *opinions: Predictions) -> None:
        ids, texts, opinions = posts.column("id"), posts.texts, opinions[:2]
        has_text = np.fromiter(map(bool, map(str.strip, texts)), np.bool_, len(posts))
        is_labelled = np.fromiter(map(bool, posts.column("truth")), np.bool_, len(posts))
        is_unknown, chance = has_text & (opinions[0].codes < 0), self._generator.random(len(posts))
        self._is_disputed = len(opinions) > 1
        self._posts += len(posts)
        self._unknown_posts += int(is_unknown.sum())
        self._labelled_posts += int(is_labelled.sum())

        def doubtful_row(row: int) -> Row:
            said = (one.classes[one.codes[row]] if one.codes[row] >= 0 else UNKNOWN for one in opinions)
            return Row(ids[row], texts[row], DOUBTFUL, " / ".join(said))

        if self._fewest_random:
            ranks = np.where(has_text, chance, -np.inf)
            self._random.offer(ranks, lambda row: (ids[row], texts[row]), lambda row: Row(ids[row], texts[row], RANDOM))
        if self._fewest_random < self._size:
            doubts = dispute(*opinions) if self._is_disputed else doubt(opinions[0])
            for shortlist, ranks in ((self._doubtful, doubts), (self._unknown, np.where(is_unknown, -chance, -np.inf))):
                shortlist.offer(np.where(is_labelled, -np.inf, ranks), lambda row: gist(texts[row]), doubtful_row)

    def offer_results(self, batches: Iterable[Results], live: Classifier | None = None) -> None:
        """What counts is the doubt of the `live` model, which may have learned since the results were made."""
        for batch in batches:
            posts, said = batch.posts, batch.predictions
            if live and live.id != said.model:
                said = live.predict(posts.texts, posts.columns.get("lang"))
            self.offer(posts, said)

    def rows(self) -> list[Row]:
        """Random and doubtful rows alternate. If there are too few doubtful posts, more random ones fill the sheet."""
        drawn, count = self._random.items(), self._fewest_random
        rows = self._filled(drawn[:count])
        while len(rows) < self._size and count < len(drawn):
            count += self._size - len(rows)
            rows = max(rows, self._filled(drawn[: min(count, self._size)]), key=len)
        return rows

    def _filled(self, random: list[Row]) -> list[Row]:
        candidates = [*(self._unknown.items() if self._is_mostly_unknown else ()), *self._doubtful.items()]
        taken = {gist(row.text) for row in random}
        doubtful = [row for row in candidates if gist(row.text) not in taken][: self._size - len(random)]
        return list(filter(None, chain.from_iterable(zip_longest(random, doubtful))))

    def table(self) -> Columns:
        rows = self.rows()
        return {
            "id": [row.id for row in rows],
            "text": [row.text for row in rows],
            "label": [""] * len(rows),
            SHEET_MARK: [row.said for row in rows],
            DRAWN: [row.drawn for row in rows],
            DRAWN_FROM: [f"{self._posts} posts"] * len(rows),
        }

    def notes(self) -> list[str]:
        """Whatever makes the sheet differ from what was asked for."""
        rows, notes = self.rows(), []
        doubtful = sum(row.drawn == DOUBTFUL for row in rows)
        if self._is_mostly_unknown and doubtful:
            share = self._unknown_posts / self._posts
            notes.append(f"The model says `unknown` for {share:.0%} of the posts, so those are the doubtful ones.")
        if len(rows) < self._size:
            notes.append(f"The sheet is short, with {len(rows):,} of {self._size:,} posts: {self._shortage()}.")
        elif doubtful < self._size - self._fewest_random:
            notes.append(f"Too few posts are doubtful, so more random ones fill the sheet: {self._shortage()}.")
        return notes

    @property
    def _is_mostly_unknown(self) -> bool:
        return self._unknown_posts > self._posts / 2

    def _shortage(self) -> str:
        causes = [f"there are {self._posts:,} posts to choose from"]
        if self._has_earlier:
            causes.append("those of earlier sheets are left out")
        if self._fewest_random < self._size:
            if self._labelled_posts:
                causes.append(f"{self._labelled_posts:,} have a true label already")
            if self._is_disputed:
                causes.append("the models agree on the others")
            causes.append("copies of a doubtful post count once")
        return "; ".join(causes)
