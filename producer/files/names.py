"""The usual names of the text, id and label columns."""

import re
from collections.abc import Collection, Container, Iterable
from typing import NamedTuple

from moodwire.posts import fold


class Role(NamedTuple):
    noun: str
    usual: tuple[re.Pattern[str], ...]
    """Patterns for folded names, the surest first."""

    def candidates(self, names: Collection[str], given: str | None) -> list[str]:
        """The names that fit best: those like `given` if the user gave one, or else the most usual."""
        if given is not None:
            return [given] if given in names else [name for name in names if fold(name) == fold(given)]
        for pattern in self.usual:
            if found := [name for name in names if pattern.fullmatch(fold(name))]:
                return found
        return []


def _role(noun: str, *patterns: str) -> Role:
    return Role(noun, tuple(map(re.compile, patterns)))


_POST = "tweet|post|status|message|review|comment"
_LABELS = ("truth", "(label|sentiment|polarity)s?", ".+(label|sentiment)")

TEXT = _role(
    "text",
    "text",
    "fulltext",
    f"(tweet|post|message|review|comment|sentence)s?|({_POST})(text|body|content)|content|body|feedback|texts",
    "(?!.*context).{1,20}text",
)
ID = _role("id", "idstr", "id", f"({_POST}|text)id")
LABEL = _role("label", *_LABELS)
NEEDED_LABEL = _role("label", *_LABELS, "class|target|category|emotion")
"""These further names often mean something else, so they count only where there has to be a label."""

SHEET_MARK = "moodwire_said"
"""The column by which a sheet for labelling is known."""


def is_own_output(names: Iterable[str]) -> bool:
    return {"label", "confidence", "model"} <= set(map(fold, names))


def is_guarded(names: Collection[str]) -> bool:
    """Whether moodwire wrote the table, and so made its cells safe for a spreadsheet."""
    return is_own_output(names) or fold(SHEET_MARK) in map(fold, names)


def unused(name: str, taken: Container[str]) -> str:
    free, count = name, 1
    while free in taken:
        count += 1
        free = f"{name}_{count}"
    return free


def listed(names: Collection[str], most: int = 12) -> str:
    shown = [repr(name if len(name) <= 40 else f"{name[:40]}…") for name in list(names)[:most]]
    return ", ".join(shown) + (f" and {len(names) - most} more" if len(names) > most else "")
