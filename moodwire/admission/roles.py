"""Which of a source's columns are the text, the id, the label and the other fields of a post."""

import re
from collections.abc import Callable
from datetime import UTC
from typing import Any

from moodwire.admission import names
from moodwire.admission.date_spellings import DateReader
from moodwire.admission.dates import choose_dates, date_names
from moodwire.admission.names import ColumnOptions, best_named, listed, shortened
from moodwire.admission.text_column import MISSING, Content, Sample, TextFinder, is_about_others, is_sentence
from moodwire.errors import UsageError
from moodwire.languages import primary_subtag
from moodwire.posts import Spelling, find_names, fold, is_sentiment, words_of

FLAGS = {"true", "false", "yes", "no"}

_LANGUAGE = re.compile(
    "a[fmrz]|b[egns]|c[asy]|d[ae]|e[lnstu]|f[air]|g[alu]|h[aeirtuy]|i[dst]|ja|k[akmno]|l[tv]|m[klnrsy]|n[elo]|p[alst]"
    "|r[ou]|s[ikloqrvw]|t[aehlr]|u[kr]|vi|zh"
)
"""The codes of the languages that platforms tag."""
_LANGUAGE_TAG = re.compile(r"[a-zA-Z]{2,3}([-_][a-zA-Z0-9]{2,4}){0,2}")
_OF_PLACE = re.compile(r"countr|region|state|market|store|geo|pa[ií]s|pays|land\b|\b(cc|gl)\b")
_KEY = re.compile(r"(?=.*\d)[\w:=/+.-]{1,200}", re.ASCII)
_UNMISTAKABLE_KEY = re.compile(r"(?=.*[a-zA-Z])[\w:-]{8,}|\d{15,}")


class NoTextError(UsageError):
    """A table has no column that could hold posts."""


class Roles:
    """A role is settled by the first sample that can fill it. JSON records may bring further keys later on."""

    def __init__(self, options: ColumnOptions, name: str, note: Callable[[str], None]) -> None:
        self._options, self._name, self._note = options, name, note
        self.seen: dict[str, None] = {}
        """All the columns so far."""
        self._settled: set[str] = set()
        self.bodies: list[str] = []
        """The text column, or several of which each record has one."""
        self.title: str | None = None
        self.is_text_named = False
        """Whether the text's name says what it is, and not only its content."""
        self.may_mend = False
        """Whether the texts may be changed, as they may not in a table that moodwire wrote or in a program's `text`."""
        self.continuations: list[str] = []
        """The columns that may have the whole of a text that is cut short."""
        self.taken: dict[str, str] = {}
        """The columns of the other roles: `id`, `label`, `author`, `url`, `repost` and `lang`."""
        self.further: list[str] = []
        """Nested values that later steps need as columns: the date, and those that the command asked for."""

    @property
    def text_parts(self) -> list[str]:
        return [self.title, *self.bodies] if self.title else self.bodies

    @property
    def is_id_used_up(self) -> bool:
        """Whether the id's column has nothing more to say under its own name."""
        return self.taken.get("id") == "id" or ("id" in self._settled and not self._options.keeps_names)

    def learn(self, sample: Sample) -> None:
        options, is_first = self._options, not self.bodies
        self.seen |= dict.fromkeys(sample)
        if is_first:
            self._learn_text(sample)
        if not self.bodies:
            return
        used = {*self.text_parts, options.id_column, options.label_column, options.author_column, *self.taken.values()}
        free = {name: cells for name, cells in sample.items() if name not in used and not _holds_lists(cells)}
        self._settle("id", options.id_column, sample, self._ids(free))
        self._settle("label", options.label_column, sample, self._labels(free))
        self._settle("author", options.author_column, sample, self._passed("author", free)[:1])
        for field in ("url", "repost", "lang"):
            self._settle(field, None, sample, self._passed(field, sample if field == "lang" else free)[:1])
        free = {name: cells for name, cells in free.items() if name not in self.taken.values()}
        if is_first and not options.by_name and not names.is_guarded(sample):
            self._learn_by_content(free, sample[self.bodies[0]])
        if self.may_mend:
            self.continuations += [
                name for name in free if name not in self.continuations and _may_be_prose(free[name])
            ]
        self.further += [name for given in options.wanted_columns for name in find_names(sample, given)[:1]]
        if any("." in name for name in free):
            self.further += date_names(free) if options.by_name else choose_dates(free, options.date_column, options.tz)

    def require(self) -> None:
        """Raises for a column that is needed or was asked for, and has not turned up."""
        options = self._options
        if not self.bodies:
            raise self._missing("text", options.text_column)
        for role, given in (("id", options.id_column), ("author", options.author_column)):
            if given is not None and role not in self.taken:
                raise self._missing(role, given)
        if (options.labelled or options.label_column is not None) and "label" not in self.taken:
            raise self._missing("label", options.label_column)
        if options.date_column is not None and not find_names(self.seen, options.date_column):
            raise self._missing("date", options.date_column)

    def _missing(self, role: str, given: str | None) -> UsageError:
        inside = [name for name in self.seen if given and name.startswith(f"{given}.")]
        if inside:
            cause = f"has objects in {given!r}, with {listed(inside)}."
        else:
            is_barred = role == "label" and names.is_own_output(self.seen)
            aside = " moodwire's own predictions are not known labels." if is_barred else ""
            missing = f"{role} column" if given is None else f"column {given!r}"
            cause = f"has no {missing}.{aside} Its columns are {listed(self.seen)}."
        error = NoTextError if role == "text" else UsageError
        return error(f"{self._name} {cause} If one of them has the {role}, name it with --{role}-column.")

    def _learn_text(self, sample: Sample) -> None:
        options = self._options
        others = (options.id_column, options.author_column, options.label_column, options.date_column)
        finder = TextFinder({name: cells for name, cells in sample.items() if name not in others})
        named = finder.by_name() if options.text_column is None else find_names(sample, options.text_column)
        found = named if named or options.text_column or options.by_name else finder.guesses()
        if len(found) > 1 and (options.text_column or not finder.take_turns(found)):
            choices = "; ".join(f"{shortened(name)}, as in {shortened(finder.example(name))}" for name in found[:6])
            raise UsageError(
                f"{self._name} could have its text in several columns: {choices}. Choose one with --text-column."
            )
        self.bodies = found
        self.is_text_named = bool(named) or any(fold(name) == "text" for name in found)
        is_exact = options.by_name or names.is_guarded(sample) or (options.keeps_names and options.text_column)
        self.may_mend = bool(found) and not is_exact
        if found and options.text_column is None and not names.is_guarded(sample):
            self.title = next(filter(None, map(finder.title_of, found)), None)

    def _learn_by_content(self, free: Sample, texts: list[Any]) -> None:
        """Fills the roles for which no column has a usual name."""
        own = {name: cells for name, cells in free.items() if not is_about_others(name)}
        lacks_id = "id" not in self._settled and self._options.id_column is None
        if lacks_id and (keys := [name for name, cells in own.items() if _holds_keys(name, cells, texts)]):
            self.taken["id"] = max(keys, key=_is_named_key)
        if self._options.label_column is None:
            self._settle("label", None, free, [name for name, cells in own.items() if _holds_sentiments(cells)])
        self._settle("lang", None, free, [name for name, cells in own.items() if _holds_languages(name, cells)][:1])

    def _settle(self, role: str, given: str | None, sample: Sample, usual: list[str]) -> None:
        found = usual if given is None else find_names(self._allowed(role, sample), given)
        if role in self._settled or role in self.taken or not found:
            return
        self._settled.add(role)
        choice = f"could have its {role} in any of {listed(found)}. Choose one with --{role}-column"
        if len(found) == 1:
            self.taken[role] = found[0]
        elif given is not None or (role == "label" and self._options.labelled):
            raise UsageError(f"{self._name} {choice}.")
        else:
            self._note(f"it {choice}")

    def _allowed(self, role: str, sample: Sample) -> list[str]:
        """In moodwire's own output, `label` is a prediction."""
        if role == "label" and names.is_own_output(sample):
            return [name for name in sample if fold(name) not in ("label", "inputlabel")]
        return list(sample)

    def _ids(self, sample: Sample) -> list[str]:
        """Among several, `comment_id` goes with `comment_text`."""
        text = self.bodies[0]
        found = best_named(sample, names.NESTED_ID if "." in text else names.ID, near=text)
        noun = re.search(names.POST, fold(text))
        return [name for name in found if noun and noun[0] in fold(name)] or found

    def _labels(self, sample: Sample) -> list[str]:
        """Where the labels are numbers, a column such as `label_text` may spell them out."""
        options = self._options
        allowed = [name for name in self._allowed("label", sample) if not is_about_others(name.rpartition(".")[0])]
        found = best_named(allowed, names.NEEDED_LABEL if options.labelled else names.LABEL, near=self.bodies[0])
        if options.label_map or not (numbered := [name for name in found if _holds_numbers(sample[name])]):
            return found
        twins = {fold(name) + ending for name in numbered for ending in ("text", "name", "str", "string")}
        spelled = [name for name in allowed if fold(name) in twins or name in found]
        return [name for name in spelled if any(sample[name]) and not _holds_numbers(sample[name])] or found

    def _passed(self, field: str, sample: Sample) -> list[str]:
        fitting = [name for name, cells in sample.items() if _can_be(field, name, cells)]
        return best_named(fitting, names.PASSED_FIELDS[field], near=self.bodies[0])


def _can_be(field: str, name: str, cells: list[Any]) -> bool:
    first = next((cell for cell in cells if cell not in (None, "")), None)
    if fold(name) == field:
        return True
    if field == "url":
        return isinstance(first, str) and first.startswith("http")
    if field == "repost":  # a bare `retweet` may be a count
        return "retweet" not in fold(name) or "is" in fold(name) or str(first).lower() in FLAGS
    return isinstance(first, str | list)


def _filled(cells: list[Any]) -> list[str]:
    return [text for cell in cells if cell is not None and (text := str(cell).strip()) not in MISSING]


def _may_be_prose(cells: list[Any]) -> bool:
    """A column may be empty all through the sample, and be filled for a later retweet."""
    content = Content(cells)
    return content.is_blank or any(map(is_sentence, content.texts[:10]))


def _holds_sentiments(cells: list[Any]) -> bool:
    words = _filled(cells)
    return len(words) > 1 and sum(map(is_sentiment, words)) > len(words) / 2


def _holds_languages(name: str, cells: list[Any]) -> bool:
    """Many countries' codes are languages' too. Those are mostly in capitals, and none of them is `en`."""
    filled = _filled(cells)
    tags = list(filter(_LANGUAGE_TAG.fullmatch, filled))
    if len(tags) <= 0.8 * len(filled) or _OF_PLACE.search(words_of(name)):
        return False
    codes = list(filter(None, map(primary_subtag, tags)))
    if not codes or len(list(filter(_LANGUAGE.fullmatch, codes))) < 0.9 * len(codes):
        return False
    is_unlike_countries = "en" in codes or (
        all(tag[:2].islower() for tag in tags) and len(set(codes) - {"no", "si"}) > 1
    )
    return is_unlike_countries or bool(re.search("lang|locale", fold(name)))


def _is_named_key(name: str) -> bool:
    return fold(name).endswith(("id", "key"))


def _holds_keys(name: str, cells: list[Any], texts: list[Any]) -> bool:
    """Whether each post has a code of its own here. A post that comes twice has the same code twice."""
    keys = [str(cell) for cell in cells if isinstance(cell, str | int)]
    if len(keys) < len(cells) or not _KEY.fullmatch(keys[0]) or date_names([name]):
        return False
    distinct = set(keys)
    if len(distinct) < len(set(zip(keys, map(str, texts), strict=True))) or len(distinct) <= max(len(keys) / 4, 1):
        return False
    if _is_named_key(name):
        return all(key and " " not in key for key in distinct)
    is_date = not keys[0].isdecimal() and DateReader("dmy", UTC).cell(keys[0]) is not None
    return len(set(map(len, distinct))) == 1 and all(map(_UNMISTAKABLE_KEY.fullmatch, distinct)) and not is_date


def _holds_lists(cells: list[Any]) -> bool:
    return list in set(map(type, cells))


def _holds_numbers(cells: list[Any]) -> bool:
    first = next((str(cell) for cell in cells if cell is not None and str(cell).strip()), None)
    return Spelling({}).is_bare_number(first)
