"""Turns a file's own columns into the fields of posts, whatever the file's format."""

import re
from collections.abc import Sequence
from typing import Any

from moodwire.admission.names import PASSED_FIELDS, unused
from moodwire.admission.nested import Columns, column_at, opened, repost_marks, unformatted, with_whole_texts
from moodwire.admission.text_column import DELETED, Sample
from moodwire.admission.values import as_field, as_texts
from moodwire.errors import UsageError
from moodwire.posts import NUMBERED_FIELD, TEXT_FIELDS, Spelling, fold, is_repost
from moodwire.producer.files.roles import Roles
from moodwire.producer.reading import Reading, Table, id_columns
from moodwire.wire.payloads.common import unescaped

ROLE_FIELDS = ("id", "text", "truth")
OTHER_FIELDS = {fold(name): name for name in TEXT_FIELDS if name not in ROLE_FIELDS}
JUDGED_IDS = 20

_ROUNDED_ID = re.compile(r"\d[.,]\d+[eE]\+?\d\d|\d{14,17}000(\.0)?")


class Fields:
    def __init__(self, reading: Reading, sample: Sample | None = None) -> None:
        """With a sample of the whole file's columns. Without one, the caller teaches `roles` as it goes."""
        self.roles = Roles(reading)
        self._reading = reading
        self._spelling = Spelling(reading.options.label_map)
        self._holds_labels: bool | None = None
        self._announced = False
        if sample is not None:
            self.roles.learn(sample)
            self.roles.require()

    def posts(self, table: Table, numbers: Sequence[int]) -> Table:
        """`numbers` stand in for the ids that are missing."""
        roles, absent = self.roles, [None] * len(numbers)
        columns = opened(table.columns, roles.bodies[0]) if roles.bodies else table.columns
        taken = {role: column_at(columns, name) or absent for role, name in roles.taken.items()}
        fields = self._ids(taken.get("id"), numbers) | {"text": self._texts(columns, absent)}
        if "label" in taken and self._are_labels(labels := as_texts(taken["label"])):
            fields["truth"] = self._truths(labels, table.lines)
        # An `author` that is an object gives way to the name inside it.
        inner = [field for field in PASSED_FIELDS if roles.taken.get(field, "").startswith(f"{field}.")]
        fields |= self._others(columns, fields, displaced=inner)
        if "repost" not in taken and (reposts := repost_marks(columns)):
            taken["repost"] = reposts
        for field in PASSED_FIELDS:
            if field in taken and field not in fields:
                fields[field] = _field_values(field, taken[field])
        self._announce("truth" in fields)
        return self._complete(Table(fields, table.lines))

    def _ids(self, ids: list[Any] | None, numbers: Sequence[int]) -> Columns:
        columns = id_columns(ids and as_texts(ids), numbers)
        judged = columns["id"][:JUDGED_IDS]
        if (len(judged) > 1 or not judged[0].isdecimal()) and all(map(_ROUNDED_ID.fullmatch, judged)):
            self._reading.note(
                f"a spreadsheet has rounded the ids, as in {judged[0]}, so different posts may share one; "
                "to keep them exact, use the original file or import that column as text"
            )
            columns[NUMBERED_FIELD] = [True] * len(numbers)
        return columns

    def _texts(self, columns: Columns, absent: list[None]) -> list[Any]:
        roles = self.roles
        parts = [column_at(columns, name) or absent for name in filter(None, [roles.title, *roles.bodies])]
        parts = list(map(_without_objects, parts))
        texts = list(map(_joined, *parts)) if len(parts) > 1 else next(iter(parts), absent)
        if roles.bodies and roles.bodies[0].endswith(".full_text") and not self._reading.options.text_column:
            return [text and unescaped(text) for text in with_whole_texts(texts, columns)]
        return texts

    def _others(self, columns: Columns, fields: Columns, displaced: list[str]) -> Columns:
        """The columns that go through to the result. The label's is one, unless it is `truth` itself."""
        roles = self.roles
        used = {roles.taken.get("id"), *roles.bodies}
        if "truth" in fields and roles.taken["label"] == "truth":
            used.add("truth")
        further = {name: column for name in roles.further if (column := column_at(columns, name))}
        others: Columns = {}
        for name, column in (columns | further).items():
            if name not in used:
                field = _field_name(name, {*columns, *fields, *others}, name in ROLE_FIELDS or name in displaced)
                others[field] = _field_values(field, column)
        return others

    def _are_labels(self, cells: list[str | None]) -> bool:
        """The first label decides, so that the answer does not depend on where batches end."""
        options = self._reading.options
        if options.labelled or options.label_map:
            return True
        if self._holds_labels is None and (first := next(filter(self._spelling.label, cells), None)):
            self._holds_labels = not self._spelling.is_bare_number(first)
        return self._holds_labels is not False

    def _truths(self, cells: list[str | None], lines: Sequence[int]) -> list[str | None]:
        truths = {cell: self._spelling.label(cell) for cell in dict.fromkeys(cells)}
        if self._reading.options.labelled and (number := next(filter(self._spelling.is_bare_number, truths), None)):
            raise UsageError(
                f"Line {lines[cells.index(number)]} of {self._reading.name} has the label {number.strip()}, and "
                "numbers mean different things in different files. Say what each one means, as in "
                "--label-map 0=negative,2=neutral,4=positive or --label-map 1-2=negative,3=,4-5=positive."
            )
        return list(map(truths.__getitem__, cells))

    def _announce(self, with_labels: bool) -> None:
        roles = self.roles
        if roles.bodies and not self._announced:
            self._announced = True
            text = " or ".join(map(repr, roles.bodies))
            parts = [f"text from {roles.title!r} and {text}" if roles.title else f"text from {text}"]
            shown = ("id", "label", "author") if with_labels else ("id", "author")
            parts += [f"{role} from {roles.taken[role]!r}" for role in shown if role in roles.taken]
            self._reading.note(", ".join(parts))

    def _complete(self, table: Table) -> Table:
        """Leaves out the rows with no text or a deleted one, and those with no label where one is needed."""
        texts, labelled = table.columns["text"], self._reading.options.labelled
        truths = table.columns.get("truth", [None] * len(texts))
        if not _may_lack_text(texts) and (not labelled or all(truths)):
            return table
        kept = []
        for row, line in enumerate(table.lines):
            if texts[row] is None:
                self._reading.reject(line, "no text")
            elif texts[row] in DELETED:
                self._reading.tally.skip("deleted")
            elif labelled and truths[row] is None:
                self._reading.tally.skip("unlabelled")
            else:
                kept.append(row)
        return table.take(kept)


def _may_lack_text(texts: list[Any]) -> bool:
    """Comparing is quicker than hashing every text."""
    return not all(texts) or any(marker in texts for marker in DELETED)


def _without_objects(cells: list[Any]) -> list[str | None]:
    """An object is never a text, and nor is a list, unless it has the parts of a formatted one."""
    if set(map(type, cells)) <= {str, type(None)}:
        return cells
    return as_texts([None if isinstance(cell, dict | list) else cell for cell in map(unformatted, cells)])


def _joined(*parts: str | None) -> str | None:
    """A title and a body as one text. The title is not repeated if the body starts with it."""
    filled = [part for part in parts if part and part not in DELETED]
    if len(filled) > 1 and filled[1].startswith(filled[0].rstrip(".… ")):
        del filled[0]
    if filled:
        return "\n\n".join(filled)
    return next(filter(None, parts), "" if "" in parts else None)


def _field_name(name: str, taken: set[str], is_displaced: bool) -> str:
    if is_displaced:
        return unused(f"input_{name}", taken)
    known = OTHER_FIELDS.get(fold(name))
    return known if known and known not in taken else name


def _field_values(field: str, column: list[Any]) -> list[Any]:
    if field == "repost":
        return ["true" if is_repost(cell) else None for cell in column]
    cells = as_field(field, column)
    return cells if field not in TEXT_FIELDS or all(cells) else [cell or None for cell in cells]
