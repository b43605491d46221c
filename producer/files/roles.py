"""Which of a file's columns are the text, the id, the label and the other fields of a post."""

import re
from typing import Any

from moodwire.admission import names
from moodwire.admission.dates import choose_dates
from moodwire.admission.names import best_named, listed, shortened
from moodwire.admission.text_column import Sample, TextFinder
from moodwire.errors import UsageError
from moodwire.posts import Spelling, find_names, fold
from moodwire.producer.reading import Reading

FLAGS = {"true", "false", "yes", "no"}


class Roles:
    """A role is settled by the first sample that can fill it. JSON records may bring further keys later on."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._options = reading.options
        self._seen: dict[str, None] = {}
        self._settled: set[str] = set()
        self.bodies: list[str] = []
        """The text column, or several of which each record has one."""
        self.title: str | None = None
        self.taken: dict[str, str] = {}
        """The columns of the other roles: `id`, `label`, `author`, `url`, `repost` and `lang`."""
        self.further: list[str] = []
        """Nested values that later steps need as columns: the date, and those that the command asked for."""

    def learn(self, sample: Sample) -> None:
        self._seen |= dict.fromkeys(sample)
        if not self.bodies:
            self._learn_text(sample)
        if not self.bodies:
            return
        used = {*self.bodies, self._options.id_column, self._options.label_column, *self.taken.values()}
        free = {name: cells for name, cells in sample.items() if name not in used and not _holds_lists(cells)}
        self._settle("id", self._options.id_column, sample, self._ids(free))
        self._settle("label", self._options.label_column, sample, self._labels(free))
        for field in names.PASSED_FIELDS.keys() - self.taken.keys():
            if found := self._passed(field, sample if field == "lang" else free):
                self.taken[field] = found[0]
        self.further += [name for given in self._options.wanted_columns for name in find_names(sample, given)[:1]]
        if any("." in name for name in free):
            self.further += choose_dates(free, self._options.date_column, self._options.tz)

    def require(self) -> None:
        """Raises for a column that is needed or was asked for, and has not turned up."""
        options = self._options
        if not self.bodies:
            raise self._missing("text", options.text_column)
        if options.id_column is not None and "id" not in self.taken:
            raise self._missing("id", options.id_column)
        if (options.labelled or options.label_column is not None) and "label" not in self.taken:
            raise self._missing("label", options.label_column)
        if options.date_column is not None and not find_names(self._seen, options.date_column):
            raise self._missing("date", options.date_column)

    def _missing(self, role: str, given: str | None) -> UsageError:
        inside = [name for name in self._seen if given and name.startswith(f"{given}.")]
        if inside:
            cause = f"has objects in {given!r}, with {listed(inside)}."
        else:
            is_barred = role == "label" and names.is_own_output(self._seen)
            aside = " moodwire's own predictions are not known labels." if is_barred else ""
            missing = f"{role} column" if given is None else f"column {given!r}"
            cause = f"has no {missing}.{aside} Its columns are {listed(self._seen)}."
        return UsageError(f"{self._reading.name} {cause} Name the right one with --{role}-column.")

    def _learn_text(self, sample: Sample) -> None:
        options = self._options
        others = (options.id_column, options.label_column, options.date_column)
        finder = TextFinder({name: cells for name, cells in sample.items() if name not in others})
        found = finder.candidates() if options.text_column is None else find_names(sample, options.text_column)
        if len(found) > 1 and (options.text_column or not finder.take_turns(found)):
            choices = "; ".join(f"{shortened(name)}, as in {shortened(finder.example(name))}" for name in found[:6])
            raise UsageError(
                f"{self._reading.name} could have its text in several columns: {choices}. "
                "Choose one with --text-column."
            )
        self.bodies = found
        if found and options.text_column is None and not names.is_guarded(sample):
            self.title = next(filter(None, map(finder.title_of, found)), None)

    def _settle(self, role: str, given: str | None, sample: Sample, usual: list[str]) -> None:
        found = usual if given is None else find_names(self._allowed(role, sample), given)
        if role in self._settled or not found:
            return
        self._settled.add(role)
        choice = f"could have its {role} in any of {listed(found)}. Choose one with --{role}-column"
        if len(found) == 1:
            self.taken[role] = found[0]
        elif given is not None or (role == "label" and self._options.labelled):
            raise UsageError(f"{self._reading.name} {choice}.")
        else:
            self._reading.note(f"it {choice}")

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
        options, allowed = self._options, self._allowed("label", sample)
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


def _holds_lists(cells: list[Any]) -> bool:
    return list in set(map(type, cells))


def _holds_numbers(cells: list[Any]) -> bool:
    first = next((str(cell) for cell in cells if cell is not None and str(cell).strip()), None)
    return Spelling({}).is_bare_number(first)
