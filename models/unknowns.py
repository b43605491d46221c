"""Telling the user why most of their posts are `unknown`, and what to do about it."""

from collections.abc import Iterable, Iterator

import numpy as np

from moodwire.results import NO_EVIDENCE, OTHER_LANGUAGE, Predictions, Results

FOR_LANGUAGE = (
    "they are in a language that the model does not read, by their words or by their `lang` field. Use a model for "
    "that language: a Hugging Face classifier (--model hf:NAME), or your own from `moodwire train`."
)
FOR_NO_EVIDENCE = (
    "they have no word that the model knows, apart from any names, links and handles. Check that the right column is "
    "read (--text-column). If it is, train a model on posts like these with `moodwire train`."
)


class Unknowns:
    def __init__(self) -> None:
        self._posts = self._foreign = self._empty = 0

    def add(self, found: Predictions) -> None:
        self._posts += len(found)
        self._foreign += int(np.count_nonzero(found.codes == OTHER_LANGUAGE))
        self._empty += int(np.count_nonzero(found.codes == NO_EVIDENCE))

    def watching(self, batches: Iterable[Results]) -> Iterator[Results]:
        for batch in batches:
            self.add(batch.predictions)
            yield batch

    def notes(self) -> list[str]:
        """Nothing, unless more than half of the posts are unknown."""
        unknown = self._foreign + self._empty
        if 2 * unknown <= self._posts:
            return []
        why = FOR_LANGUAGE if self._foreign >= self._empty else FOR_NO_EVIDENCE
        mainly = "mainly " if self._foreign and self._empty else ""
        return [f"{unknown / self._posts:.0%} of the posts are unknown, {mainly}because {why}"]
