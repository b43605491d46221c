"""Telling the user why most of their posts are `unknown`, and what to do about it."""

from collections.abc import Iterable, Iterator

import numpy as np

from moodwire.results import EMPTY, NO_EVIDENCE, OTHER_LANGUAGE, Predictions, Results

FOR_LANGUAGE = (
    "they are in a language that the model does not read, by their words or by their `lang` field. Use a model for "
    "that language: a Hugging Face classifier (--model hf:NAME), or your own from `moodwire train`."
)
FOR_NO_EVIDENCE = (
    "they have no word that the model knows, apart from any names, links and handles. Check that the right column is "
    "read (--text-column). If it is, train a model on posts like these with `moodwire train`."
)


class Unknowns:
    """Counts the posts that a model could not label, by the reason."""

    def __init__(self) -> None:
        self._posts = self._foreign = self._no_evidence = 0
        self.empty = 0

    def add(self, found: Predictions) -> None:
        self._posts += int(np.count_nonzero(found.codes != EMPTY))
        self.empty += int(np.count_nonzero(found.codes == EMPTY))
        self._foreign += int(np.count_nonzero(found.codes == OTHER_LANGUAGE))
        self._no_evidence += int(np.count_nonzero(found.codes == NO_EVIDENCE))

    def watching(self, batches: Iterable[Results]) -> Iterator[Results]:
        for batch in batches:
            self.add(batch.predictions)
            yield batch

    def notes(self) -> list[str]:
        """Gives the main reason and its cure, if more than half of the posts that have a text are unknown."""
        unknown = self._foreign + self._no_evidence
        if 2 * unknown <= self._posts:
            return []
        why = FOR_LANGUAGE if self._foreign >= self._no_evidence else FOR_NO_EVIDENCE
        mainly = "mainly " if self._foreign and self._no_evidence else ""
        return [f"{unknown / self._posts:.0%} of the posts are unknown, {mainly}because {why}"]
