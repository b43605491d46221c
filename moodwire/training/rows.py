"""The rows of one training: kept in temporary files, checked, and split into those to learn from and a holdout."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from difflib import get_close_matches

import numpy as np

from moodwire.errors import ModelError
from moodwire.models.labelling import Labelled
from moodwire.models.seen import is_held_out, text_hashes
from moodwire.models.trainer.corpus import PROBABILITY, Extra
from moodwire.posts import Posts, Spelling
from moodwire.results import UNKNOWN
from moodwire.sheets import DOUBTFUL, DRAWN
from moodwire.spool import PostSpool

FEWEST_ROWS = 4
MOST_SLIPS, SLIP_RATIO, SLIP_LIKENESS = 3, 20, 0.84
"""A label may be a slip if at most 3 rows have it, and another is 20 times as common."""
TRUTHS_SHOWN = 3


class TrainingRows(ExitStack):
    """The labelled rows of one training. Leaving the `with` block deletes their files."""

    def __init__(self) -> None:
        super().__init__()
        self._main = self.enter_context(PostSpool())
        self._extras: list[tuple[PostSpool, float]] = []
        self._labelled = Labelled()
        self._counts = Counter[str]()
        self._unusable = Counter[str]()
        self.has_sheet = False
        """Whether any row was drawn for labelling. A doubtful one is always learned from, and never held out."""

    def add(self, batches: Iterable[Posts]) -> None:
        for posts in self._usable(batches):
            self._main.extend([posts])
            self._counts.update(posts.columns["truth"])

    def add_extra(self, batches: Iterable[Posts], weight: float) -> None:
        self._extras.append((spool := self.enter_context(PostSpool()), weight))
        spool.extend(self._usable(batches))

    def add_streamed(self, batches: Iterable[Posts], labels: tuple[str, ...] | None) -> None:
        """Adds posts from the stream. Nobody can correct those, so one whose truth is no label is only counted."""
        with PostSpool() as streamed:
            streamed.extend(self._usable(batches))
            counts = self._counts + _truths(streamed.batches())
            unusable = counts.keys() - (labels or _likely_labels(counts))
            for posts in streamed.batches():
                truths = posts.columns["truth"]
                self._unusable.update(truth for truth in truths if truth in unusable)
                self.add([posts.take([row for row, truth in enumerate(truths) if truth not in unusable])])

    def check(self) -> None:
        if self._main.posts < FEWEST_ROWS:
            too_few = (
                f"There are too few rows to train on: {self._main.posts} have both a text and a label, and it takes "
                f"{FEWEST_ROWS}. A useful model takes a few hundred."
            )
            raise ModelError(" ".join([too_few, *self.notes()]))
        _check_slips(self._counts)

    @property
    def digest(self) -> str:
        return "".join(spool.digest() for spool in (self._main, *(spool for spool, _ in self._extras)))

    def left_out(self) -> dict[str, int]:
        return self._labelled.as_dict() | ({"unusable_truth": self._unusable.total()} if self._unusable else {})

    def notes(self) -> list[str]:
        if not self._unusable:
            return []
        shown = ", ".join(f"{truth!r:.40}" for truth, _ in self._unusable.most_common(TRUTHS_SHOWN))
        return [f"Some truths on the stream are no labels, such as {shown}. Say what they mean with --label-map."]

    def held_out(self, fraction: float) -> Iterator[Posts]:
        return _side(self._main, fraction, held=True) if fraction else iter(())

    def for_learning(self, fraction: float) -> tuple[Iterator[Posts], list[Extra]]:
        """Gives the main rows and the extra corpora, less the texts of the holdout."""
        held = _truths(self.held_out(fraction))
        if lost := [label for label, count in held.items() if count == self._counts[label]]:
            raise ModelError(f"Too few rows are {min(lost)!r}: all were held out. Add more, or use --holdout 0.")
        extras = [Extra(_side(spool, fraction, held=False), weight) for spool, weight in self._extras]
        return _side(self._main, fraction, held=False), extras

    def _usable(self, batches: Iterable[Posts]) -> Iterator[Posts]:
        for posts in self._labelled.only(batches):
            taught = (name for name in posts.columns if name.startswith(PROBABILITY))
            columns = {name: posts.column(name) for name in ("id", "text", "truth", *taught)}
            if any(drawn := posts.column(DRAWN)):
                self.has_sheet = True
                columns[DRAWN] = drawn
            yield Posts(columns)


def _side(spool: PostSpool, fraction: float, held: bool) -> Iterator[Posts]:
    for posts in spool.batches():
        is_held = is_held_out(text_hashes(posts.texts), fraction)
        if DRAWN in posts.columns:
            is_held &= np.array([drawn != DOUBTFUL for drawn in posts.columns[DRAWN]])
        if rows := np.flatnonzero(is_held == held).tolist():
            yield posts.take(rows)


def _truths(batches: Iterable[Posts]) -> Counter[str]:
    counts = Counter[str]()
    for posts in batches:
        counts.update(posts.columns["truth"])
    return counts


def _likely_labels(counts: Counter[str]) -> set[str]:
    """Picks the truths that can be labels: no bare number, whose meaning varies, and no stray word."""
    is_number = Spelling({}).is_bare_number
    named = {truth: count for truth, count in counts.items() if truth != UNKNOWN and not is_number(truth)}
    most = max(named.values(), default=0)
    return {truth for truth, count in named.items() if count > MOST_SLIPS or most < SLIP_RATIO * count}


def _check_slips(counts: Counter[str]) -> None:
    """Refuses a mistyped label, which would become a class and count for as much as any other."""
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
