"""Marking the subject that a text is to be judged toward."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from moodwire.admission.mentions import WORD_EDGE
from moodwire.errors import UsageError
from moodwire.models.text.texts import cleaned, is_missing

MARK = "⌖"
"""Stands for the subject in what a network reads. It is one token, whatever is beside it."""
WRITTEN_MARK = re.compile(r"[#@]?\$T\$(?: ?['’]s\b)?")
"""How training rows spell it."""

_EDGE_IN_TAG = re.compile(rf"{WORD_EDGE.pattern}|(?<=[a-z0-9])(?=[A-Z])|(?<=[a-z])(?=[0-9])")
_LINK_TAG_OR_HANDLE = re.compile(r"(https?://\S+|[#@]\w+)")


def with_marks(texts: list[Any], subjects: list[Any]) -> list[Any]:
    """Each text with MARK for every mention of its subject. A text that has no mention stays as it is."""
    if len(subjects) != len(texts):
        raise UsageError(
            f"There are {len(texts)} texts and {len(subjects)} subjects. Give `toward` a term, or None, for each text."
        )
    marked = []
    for text, subject in zip(texts, subjects, strict=True):
        terms = _pattern(_terms(subject))
        marked.append(_marked(text if type(text) is str else cleaned(text), terms) if terms else text)
    return marked


def from_written(text: str) -> str:
    return WRITTEN_MARK.sub(MARK, text) if "$T$" in text else text


def _terms(subject: object) -> tuple[str, ...]:
    """A subject is a term, or several terms for the same thing."""
    if isinstance(subject, str):
        return (subject,)
    given: Sequence[Any] = subject if isinstance(subject, list | tuple) else [] if is_missing(subject) else [subject]
    if not all(isinstance(term, str) for term in given):
        raise UsageError(f"A subject must be a str or None, not {subject!r:.40}. Give the word that names it.")
    return tuple(given)


def _marked(text: str, terms: re.Pattern[str]) -> str:
    """Terms count as whole words in any letter case, and as words of a #tag or a @handle."""
    if not terms.search(text):
        return text
    pieces = _LINK_TAG_OR_HANDLE.split(text)
    for at, piece in enumerate(pieces):
        if not terms.search(piece):
            continue
        if at % 2 == 0:
            pieces[at] = _replaced(piece, terms, WORD_EDGE, MARK)
        elif piece.startswith("#"):  # the tag's other words still count
            pieces[at] = _replaced(piece, terms, _EDGE_IN_TAG, f"{MARK}#")
        elif piece.startswith("@") and _replaced(piece, terms, _EDGE_IN_TAG, MARK) != piece:
            pieces[at] = MARK
    return "".join(pieces)


def _replaced(text: str, terms: re.Pattern[str], edge: re.Pattern[str], mark: str) -> str:
    def replacement(found: re.Match[str]) -> str:
        return mark if edge.match(text, found.start()) and edge.match(text, found.end()) else found[0]

    return terms.sub(replacement, text)


@lru_cache(maxsize=1024)
def _pattern(given: tuple[str, ...]) -> re.Pattern[str] | None:
    bare = (re.sub("['’]s$", "", term.strip()).lstrip("#@") for term in given)
    if not (terms := sorted(filter(str.strip, bare), key=len, reverse=True)):
        return None
    spelled = "|".join(r"[\s_-]*".join(map(_spelled, term.split())) for term in terms)
    return re.compile(rf"(?:{spelled})(?:['’]s\b)?", re.IGNORECASE)


def _spelled(word: str) -> str:
    return re.sub("['’]", "['’]", re.escape(word))
