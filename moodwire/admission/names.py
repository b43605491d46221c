"""What columns are usually called, and what a user may say about them.

The patterns are for folded names, the surest first.
"""

import re
from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import lru_cache
from itertools import chain

from moodwire.posts import fold
from moodwire.sheets import SHEET_MARK

Patterns = Sequence[re.Pattern[str]]


def _patterns(*patterns: str) -> Patterns:
    return tuple(map(re.compile, patterns))


POST = "tweet|post|status|message|review|comment"
_TEXTS = "text|tweet|post|message|review|comment|sentence"
_LABELS = ("truth", "(label|sentiment|polarity)s?", ".+(label|sentiment)")
_PERSON = "author|user|account|owner|from|sender|creator|reviewer|commenter"

TEXT = _patterns(
    "text",
    "fulltext|textoriginal",
    f"({_TEXTS})s?|({POST})(text|body|content)|content|body|feedback|selftext",
    "caption|textdisplay",
)
LIKE_TEXT = _patterns(f"(?!.*context).{{1,20}}({_TEXTS}|feedback|content|body)s?")
"""Such as `SentimentText`, `OriginalTweet` or `verified_reviews`."""
TITLE = _patterns(f"({POST})?s?(title|headline|subject)", f"({POST})?s?summary")
ANY_TEXT = (*TEXT, *LIKE_TEXT, *TITLE)
ID = _patterns("idstr", "id", f"({POST}|text)id")
NESTED_ID = (*ID, *_patterns("uri|restid|idoid"))
LABEL = _patterns(*_LABELS)
NEEDED_LABEL = _patterns(*_LABELS, "class|target|category|emotion")
"""The further names often mean something else, so they count only where there has to be a label."""
PASSED_FIELDS = {
    "author": _patterns(
        "author",
        f"((core)?({_PERSON}).*)?(screenname|handle|username|acct|login)|({_PERSON})uniqueid",
        f"({POST})?({_PERSON})(display)?name|({POST})?({_PERSON})|influencer",
    ),
    "url": _patterns("url", f"({POST})(url|link)|permalink(url)?", "link"),
    "repost": _patterns("repost", "is(repost|retweet|reblog)|retweet"),
    "lang": _patterns("lang", "langs"),
}
"""Fields that are copied from a column, which also stays under its own name."""
OWN_OUTPUTS = ({"label", "confidence", "model"}, {"label", "confidence", "score", "reason"})
"""A table with either set of columns is taken for one that moodwire wrote: by a command, or by `classify_frame`."""
COLUMN_OPTIONS = ("text_column", "id_column", "author_column", "label_column", "date_column")
USUAL_COLUMNS = _patterns(
    f"({POST}|text|user)?id(str)?",
    "|".join(_LABELS),
    ".*(date|time|timestamp|createdat)",
    f"({_PERSON})(name)?",
    "rating|stars|score",
)
"""Names that a header is likely to have besides the text's, a pattern for each kind."""


@dataclass(frozen=True, slots=True)
class ColumnOptions:
    """What is known about a source's columns before any is seen. A column is given by its name or its dotted path."""

    text_column: str | None = None
    id_column: str | None = None
    author_column: str | None = None
    label_column: str | None = None
    date_column: str | None = None
    wanted_columns: tuple[str, ...] = ()
    """Further ones that the command needs as columns of the posts."""
    label_map: dict[str, str] = field(default_factory=dict)
    labelled: bool = False
    """Whether every post needs a known label, as in training."""
    tz: tzinfo = UTC
    """The zone of the dates that name none."""
    keeps_names: bool = False
    """Whether every field but the text also reaches the result as it was given, which a program relies on."""
    by_name: bool = False
    """Whether the sample has only made-up values, so that only its names count."""

    @property
    def paths(self) -> list[str]:
        """All the columns that were given."""
        return list(filter(None, [*(getattr(self, name) for name in COLUMN_OPTIONS), *self.wanted_columns]))


def best_named(names: Collection[str], patterns: Patterns, near: str = "") -> list[str]:
    """The names that fit the surest pattern. In nested records, those closest to the column `near` come first."""
    parents = near.split(".")[:-1]
    for depth in range(len(parents), -1, -1):
        prefix = "".join(f"{parent}." for parent in parents[:depth])
        inside = {name: fold(name.removeprefix(prefix)) for name in names if name.startswith(prefix)}
        for pattern in patterns:
            if found := [name for name, folded in inside.items() if pattern.fullmatch(folded)]:
                return found
    return []


@lru_cache(maxsize=1024)
def has_role(name: str) -> bool:
    """Whether a field of this name could be the text, the id or any other that the mapper looks for."""
    patterns = (*ANY_TEXT, *NESTED_ID, *LABEL, *chain.from_iterable(PASSED_FIELDS.values()))
    return "." in name or rank(name, patterns) is not None or fold(name) in OWN_OUTPUTS[0]


@lru_cache(maxsize=256)
def author_fields(names: tuple[str, ...]) -> tuple[str, ...]:
    """Those of a post's field names under which an author usually stands, the surest first."""
    patterns = PASSED_FIELDS["author"]
    return tuple(dict.fromkeys(name for pattern in patterns for name in names if pattern.fullmatch(fold(name))))


def rank(name: str, patterns: Patterns) -> int | None:
    """The position of the first pattern that the last part of a dotted name fits."""
    folded = fold(name.rpartition(".")[2])
    return next((position for position, pattern in enumerate(patterns) if pattern.fullmatch(folded)), None)


def is_own_output(names: Iterable[str]) -> bool:
    folded = set(map(fold, names))
    return any(own <= folded for own in OWN_OUTPUTS)


def is_guarded(names: Collection[str]) -> bool:
    """Whether moodwire wrote the table, and so made its cells safe for a spreadsheet."""
    return is_own_output(names) or fold(SHEET_MARK) in map(fold, names)


def unused(name: str, taken: Container[str]) -> str:
    free, count = name, 1
    while free in taken:
        count += 1
        free = f"{name}_{count}"
    return free


def shortened(text: str, most: int = 60) -> str:
    return repr(text if len(text) <= most else f"{text[:most]}…")


def listed(names: Collection[str], most: int = 12) -> str:
    shown = ", ".join(map(shortened, list(names)[:most]))
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown
