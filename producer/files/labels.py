"""Known labels as people write them, in one spelling."""

import re
import unicodedata
from collections.abc import Mapping

SHORT_FORMS = {"pos": "positive", "neg": "negative", "neu": "neutral", "neut": "neutral"}

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?")
_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)([.,]0*)?")


class Spelling:
    def __init__(self, label_map: Mapping[str, str]) -> None:
        self._meanings = {_plain(given): _plain(meant) for given, meant in label_map.items()}

    def label(self, cell: str | None) -> str | None:
        plain = _plain(cell or "")
        return self._meanings.get(plain, plain) or None

    def is_bare_number(self, cell: str | None) -> bool:
        """A number that the label map does not explain: 2 is neutral in one corpus and positive in the next."""
        plain = _plain(cell or "")
        return plain not in self._meanings and _NUMBER.fullmatch(plain) is not None


def is_sentiment(cell: str) -> bool:
    return len(cell) < 20 and _plain(cell) in SHORT_FORMS.values()


def _plain(cell: str) -> str:
    word = unicodedata.normalize("NFKC", cell).strip().lower().removesuffix(".")
    whole = _WHOLE_NUMBER.fullmatch(word)
    return whole[1] if whole else SHORT_FORMS.get(word, word)
