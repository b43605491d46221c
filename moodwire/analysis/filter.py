"""Choosing results: by label, topic, confidence, time, any column's value, and the words of their texts."""

import re
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from moodwire.admission.names import listed
from moodwire.admission.values import as_texts
from moodwire.errors import UsageError
from moodwire.grouping import find_field
from moodwire.results import UNKNOWN, Results
from moodwire.words import Vocabulary, plain

if TYPE_CHECKING:
    import polars as pl

Where = Mapping[str, Any] | str | Iterable[str]
"""Each column's value or list of values, or strings like `channel=email`."""

_TERM = re.compile(r'(-?)(?:["“”]([^"“”]*)["“”]|([^\s"“”]+))')
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7ff"
"""The scripts that put no spaces between words."""
_EDGE = rf"[\W_{_UNSPACED}]"
LATIN_LANGUAGES = ("en", "es", "pt", "fr", "de", "it", "id")
SHORTEST_STEM, SHORTEST_OTHER_STEM = 3, 5
"""A search does not say its language. Rules other than the English ones are tried only where they leave a long stem."""


@dataclass(frozen=True)
class Filter:
    """A result passes if it meets every condition. Names and values match in any letter case."""

    labels: tuple[str, ...] = ()
    """With `topics`, a label counts if it is the one toward any of them."""
    topics: tuple[str, ...] = ()
    min_confidence: float = 0.0
    max_confidence: float = 1.0
    no_reposts: bool = False
    since: float | None = None
    until: float | None = None
    """In Unix seconds, by when a post was written. `until` is excluded."""
    where: tuple[tuple[str, str], ...] = ()
    """Columns with a value. The values of one column are alternatives."""
    search: str = ""
    """Words that a text must have in some form, `"exact phrases"`, `either OR other`, and `-unwanted` ones."""

    def __post_init__(self) -> None:
        if not 0 <= self.min_confidence <= self.max_confidence <= 1:
            raise UsageError("Confidence runs from 0 to 1, and the least must not be above the most.")

    @classmethod
    def parse(cls, labels: Iterable[str], where: Where, topics: Iterable[str] = (), **others: Any) -> Self:
        """Reads the filters of a command or a URL, where each name may be several with commas between them."""
        labels, topics = (tuple(name for given in names for name in given.split(",")) for names in (labels, topics))
        return cls(labels, topics, where=parse_where(where), **others)

    @property
    def fields(self) -> list[str]:
        """The user's own columns that the frame needs."""
        return list(dict.fromkeys(name for name, _ in self.where))

    @property
    def words(self) -> list[str]:
        """The words and phrases that are searched for."""
        return [term.text for either in _parse(self.search) for term in either if not term.is_unwanted]

    def expr(self) -> "pl.Expr":
        import polars as pl

        return pl.all_horizontal(pl.lit(True), *self._conditions()).fill_null(False)

    def apply(self, batches: Iterable[Results]) -> Iterator[Results]:
        """Yields the results that pass. A filter with no conditions does not load Polars."""
        if self == Filter():
            yield from batches
            return
        from moodwire.analysis.frame import frame_of

        passes = self.expr()
        names = [name for name in {"confidence", *passes.meta.root_names()} if not name.startswith(".")]
        for batch in batches:
            rows = frame_of(batch, names, self.fields).with_row_index().filter(passes)["index"]
            if len(rows):
                yield batch if len(rows) == len(batch) else batch.take(rows.to_list())

    def require_labels(self, known: Sequence[str]) -> None:
        """Raises if it asks for a label that is none of these."""
        if wrong := {label.strip().lower() for label in self.labels} - {UNKNOWN, *map(str.lower, known)}:
            raise UsageError(f"There is no label {min(wrong)!r}. Give --label one of {listed([*known, UNKNOWN], 40)}.")

    def found_in(self, text: str) -> list[str]:
        """Gives the words of a text that the search matches, as they are written there."""
        import polars as pl

        texts = pl.Series([text])
        wanted = (term for either in _parse(self.search) for term in either if not term.is_unwanted)
        forms = [form for term in wanted for form in term.forms(texts) if texts.str.contains(mentioning([form]))[0]]
        return list(dict.fromkeys(found for form in forms for found in re.findall(f"(?i){_spelling(form)}", text)))

    def _conditions(self) -> Iterator["pl.Expr"]:
        import polars as pl

        from moodwire.analysis.frame import field

        if self.topics:
            pair = pl.element().struct
            about = _among(pair["topic"], self.topics) & (_among(pair["label"], self.labels) if self.labels else True)
            yield pl.col("topics").list.eval(about).list.any()
        elif self.labels:
            yield _among(pl.col("label").cast(pl.String), self.labels)
        if self.min_confidence > 0 or self.max_confidence < 1:
            yield pl.col("confidence").is_between(self.min_confidence, self.max_confidence)
        if self.no_reposts:
            yield ~pl.col("repost")
        if self.since is not None:
            yield pl.col("time") >= self.since
        if self.until is not None:
            yield pl.col("time") < self.until
        for name in self.fields:
            yield _among(field(name).fill_null(""), [value for column, value in self.where if column == name])
        for either in _parse(self.search):
            yield pl.any_horizontal(term.expr() for term in either)


def parse_where(given: Where) -> tuple[tuple[str, str], ...]:
    """Makes pairs of a column and a value. A column keeps the spelling that it was first given in."""
    if isinstance(given, Mapping):
        several = {name: own if isinstance(own, list | tuple | set) else [own] for name, own in given.items()}
        given = [f"{name}={value or ''}" for name, own in several.items() for value in as_values(own)]
    pairs, spellings = [], dict[str, str]()
    for text in [given] if isinstance(given, str) else given:
        name, equals, value = text.partition("=")
        if not (equals and name.strip()):
            raise UsageError(f"--where cannot use {text!r}. Write COLUMN=VALUE, as in --where channel=email.")
        pairs.append((spellings.setdefault(name.strip().lower(), name.strip()), value))
    return tuple(pairs)


def as_values(cells: Iterable[Any]) -> list[str | None]:
    """Turns cells into the texts that are compared. Whole numbers with a gap come as floats, so 1.0 is 1."""
    return as_texts([int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in cells])


def requiring(batches: Iterable[Results], fields: Collection[str]) -> Iterator[Results]:
    """Passes the batches on, and raises at their end if none of them had one of these fields."""
    names: dict[str, None] = {}
    for batch in batches:
        names |= dict.fromkeys(batch.posts.columns)
        yield batch
    require_fields(names, fields)


def require_fields(names: Collection[str], fields: Collection[str]) -> None:
    """Raises if some posts have been read, and the `names` of their columns lack one of these fields."""
    for name in fields if names else ():
        if not find_field([*names, "label"], name):
            known = [name for name in names if name != "entry" and not name.startswith("moodwire_")]
            raise UsageError(f"The posts have no column {name!r}. They have {listed(known, 40)}.")


def _among(column: "pl.Expr", values: Sequence[str]) -> "pl.Expr":
    return column.str.to_lowercase().is_in([value.strip().lower() for value in values])


class _Term(NamedTuple):
    text: str
    is_exact: bool
    is_unwanted: bool

    def expr(self) -> "pl.Expr":
        import polars as pl

        found = pl.col("text").map_batches(self._is_in, pl.Boolean, is_elementwise=True)
        return ~found if self.is_unwanted else found

    def forms(self, texts: "pl.Series") -> list[str]:
        """Lists the term, and these texts' words that have its stem. A form comes before any that it starts with."""
        if not (stems := self._stems()):
            return [self.text]
        alike = texts.str.extract_all(rf"(?i){self._start()}\p{{L}}{{0,8}}").explode().drop_nulls().unique()
        words = {self.text, *alike.str.to_lowercase()}
        return sorted((word for word in words if any(stem(word) == own for stem, own in stems.items())), reverse=True)

    def _is_in(self, texts: "pl.Series") -> "pl.Series":
        """Finds the texts that have the term. Each search is slower than the last, and sees only those in doubt."""
        found = texts.str.contains(f"(?i){_spelling(self._start())}").fill_null(False)
        rows = found.arg_true()
        rows = rows.filter(~texts.gather(rows).str.contains(mentioning([self.text])))
        others = texts.gather(rows)
        return found.scatter(rows, others.str.contains(mentioning(self.forms(others))))

    def _stems(self) -> dict[Callable[[str], str], str]:
        """Gives each stemmer that applies, with the stem that it gives."""
        if self.is_exact or not self.text.isalpha():
            return {}
        return {
            stem: own
            for language, stem in _stemmers(threading.get_ident()).items()
            if len(own := stem(self.text)) >= (SHORTEST_STEM if language == "en" else SHORTEST_OTHER_STEM)
            and plain(self.text).startswith(own[:-1])
        }

    def _start(self) -> str:
        """Gives what all the forms start with. A stem's last letter may change, as in battery and batteries."""
        lengths = (len(own) - (own[-1] == "i" or own not in plain(self.text)) for own in self._stems().values())
        return self.text[: min(lengths, default=None)]


@lru_cache(maxsize=64)
def _stemmers(thread: int) -> dict[str, Callable[[str], str]]:
    """Gives each language's stemmer. They keep state, so each thread has its own."""
    return {language: Vocabulary((language,)).stem for language in LATIN_LANGUAGES}


def _parse(search: str) -> list[list[_Term]]:
    """Gives the lists of terms of which a text must match one each."""
    wanted: list[list[_Term]] = []
    is_alternative = False
    for minus, phrase, word in _TERM.findall(search):
        if word == "OR" and not minus and wanted:
            is_alternative = True
        elif text := (phrase or word).strip().lower():
            term = _Term(text, bool(phrase), bool(minus))
            wanted.append([*wanted.pop(), term] if is_alternative else [term])
            is_alternative = False
    return wanted


def mentioning(terms: Iterable[str]) -> str:
    """Gives a pattern for Polars that finds any of these terms as whole words, as topics are found.

    Inside a tag or a handle a capital starts a word too, so `#AcmeFail` has acme and fail.
    """
    patterns = []
    for term in terms:
        before, after = (re.match(rf"[^\W_{_UNSPACED}]", end) for end in (term[0], term[-1]))
        spelled = _spelling(term)
        patterns.append(f"{f'(?:^|{_EDGE})' * bool(before)}(?i:{spelled}){f'(?:$|{_EDGE})' * bool(after)}")
        if term.isalpha():
            capital = term.capitalize()
            patterns.append(rf"[#@](?:{term.lower()}|(?:\w*[a-z0-9_])?{capital})(?:$|[A-Z0-9]|{_EDGE})")
    return "|".join(patterns)


def _spelling(term: str) -> str:
    """Gives a pattern for a term's words with any gaps between them, and with either apostrophe."""
    words = (re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", word) for word in term.split())
    return re.sub("['’]", "['’]", r"[\s_-]*".join(words))
