"""The few posts that rank highest out of many, with no repeats: those to look at, or to label."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from moodwire.admission.names import SHEET_MARK
from moodwire.export.writers import Columns
from moodwire.posts import Posts
from moodwire.results import Predictions, Results

if TYPE_CHECKING:
    from moodwire.models.model import Model

_VARYING = re.compile(r"^rt\b|https?://\S+|@\w+:?|\s+")


def gist(text: str) -> str:
    """What a post and its reposts have in common."""
    return _VARYING.sub("", text.lower())


class Shortlist:
    def __init__(self, size: int, left_out: Iterable[str] = ()) -> None:
        self._size = size
        self._left_out = set(map(gist, left_out))
        self._kept: dict[str, tuple[float, dict[str, Any]]] = {}
        self._floor = -np.inf

    def offer(self, posts: Posts, ranks: NDArray[Any], describe: Callable[[int], dict[str, Any]]) -> None:
        """A rank of minus infinity rules a post out."""
        for row in np.flatnonzero(ranks > self._floor).tolist():
            if ranks[row] <= self._floor or (key := gist(posts.texts[row])) in self._kept or key in self._left_out:
                continue
            self._kept[key] = ranks[row], {"id": posts.column("id")[row], "text": posts.texts[row], **describe(row)}
            if len(self._kept) >= 2 * self._size:
                self._kept = dict(self._best())
                self._floor = min(rank for rank, _ in self._kept.values())

    def posts(self) -> list[dict[str, Any]]:
        return [post for _, (_, post) in self._best()]

    def _best(self) -> list[tuple[str, tuple[float, dict[str, Any]]]]:
        return sorted(self._kept.items(), key=lambda item: -item[1][0])[: self._size]


def doubt(found: Predictions) -> NDArray[np.float64]:
    """How close the best two labels are."""
    second, first = np.sort(found.probabilities, axis=1)[:, -2:].T
    return np.where(found.codes >= 0, second - first, -np.inf)


def dispute(first: Predictions, second: Predictions) -> NDArray[np.float64]:
    """Where two models give different labels, the confidence of the less sure one."""
    differ = (first.codes != second.codes) & (first.codes >= 0) & (second.codes >= 0)
    return np.where(differ, np.minimum(first.confidence, second.confidence), -np.inf)


class Sheet:
    """Posts worth a person's label: the most disputed ones, given two models, and otherwise the least certain."""

    def __init__(self, size: int, left_out: Iterable[str] = ()) -> None:
        self._shortlist = Shortlist(size, left_out)

    def offer(self, posts: Posts, *opinions: Predictions) -> None:
        ranks = doubt(opinions[0]) if len(opinions) == 1 else dispute(*opinions[:2])
        if "truth" in posts.columns:
            ranks[np.fromiter(map(bool, posts.columns["truth"]), np.bool_)] = -np.inf
        self._shortlist.offer(
            posts, ranks, lambda row: {"said": " / ".join(one.classes[one.codes[row]] for one in opinions[:2])}
        )

    def table(self) -> Columns:
        posts = self._shortlist.posts()
        ids, texts, said = ([post[name] for post in posts] for name in ("id", "text", "said"))
        return {"id": ids, "text": texts, "label": [""] * len(posts), SHEET_MARK: said}


def sheet_tables(batches: Iterable[Results], sheet: Sheet, live: "Model | None") -> Iterator[Columns]:
    """What counts is the doubt of the `live` model, which may have learned since the results were made."""
    for batch in batches:
        posts, said = batch.posts, batch.predictions
        if live and live.id != said.model:
            said = live.predict(posts.texts, posts.columns.get("lang"))
        sheet.offer(posts, said)
    yield sheet.table()
