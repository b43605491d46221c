"""Turns a table's own columns into the fields of posts, whatever the table's format."""

from collections.abc import Sequence
from typing import Any

from moodwire.admission.values import as_texts
from moodwire.errors import UsageError
from moodwire.posts import TEXT_FIELDS, Spelling, fold, is_repost
from moodwire.producer.files.layout import Layout
from moodwire.producer.files.names import unused
from moodwire.producer.reading import Reading, Table, id_columns

ROLE_FIELDS = ("id", "text", "truth")
OTHER_FIELDS = {fold(name): name for name in TEXT_FIELDS if name not in ROLE_FIELDS}


class Fields:
    def __init__(self, reading: Reading) -> None:
        self.layout = Layout(reading)
        self._reading = reading
        self._spelling = Spelling(reading.options.label_map)
        self._holds_labels: bool | None = None
        self._announced = False

    def posts(self, rows: Table, numbers: Sequence[int]) -> Table:
        """`numbers` stand in for the ids that are missing."""
        taken = self.layout.taken
        absent = [None] * len(numbers)
        ids, texts, labels = (
            as_texts(rows.columns.get(taken[role], absent)) if role in taken else None
            for role in ("id", "text", "label")
        )
        fields: dict[str, list[Any]] = id_columns(ids, numbers) | {"text": texts or absent}
        used = {taken.get("id"), taken.get("text")}
        if labels is not None and self._are_labels(labels):
            fields["truth"] = self._truths(labels, rows.lines)
            used.add(taken["label"])
        for name, column in rows.columns.items():
            if name not in used:
                field = _field_name(name, rows.columns, fields)
                fields[field] = _field_values(field, column)
        self._announce("truth" in fields)
        return self._complete(Table(fields, rows.lines))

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
                "--label-map 0=negative,2=neutral,4=positive."
            )
        return list(map(truths.__getitem__, cells))

    def _announce(self, with_labels: bool) -> None:
        if not self._announced and "text" in self.layout.taken:
            self._announced = True
            taken = [(role, name) for role, name in self.layout.taken.items() if role != "label" or with_labels]
            self._reading.note(", ".join(f"{role} from {name!r}" for role, name in taken))

    def _complete(self, rows: Table) -> Table:
        """Leaves out the rows with no text, and those with no label where one is needed."""
        texts = rows.columns["text"]
        truths = rows.columns.get("truth", [None] * len(texts)) if self._reading.options.labelled else texts
        if all(texts) and all(truths):
            return rows
        kept = []
        for row, line in enumerate(rows.lines):
            if texts[row] is None:
                self._reading.reject(line, "no text")
            elif truths[row] is None:
                self._reading.tally.skip("unlabelled")
            else:
                kept.append(row)
        return rows.take(kept)


def _field_name(name: str, columns: dict[str, Any], fields: dict[str, Any]) -> str:
    if name in ROLE_FIELDS:  # another column has this role, or none does
        return unused(f"input_{name}", {*columns, *fields})
    known = OTHER_FIELDS.get(fold(name))
    return known if known and known not in columns and known not in fields else name


def _field_values(field: str, column: list[Any]) -> list[Any]:
    if field not in TEXT_FIELDS:
        return column
    texts = as_texts(column)
    if field == "repost":
        return ["true" if is_repost(text) else None for text in texts]
    return texts if all(texts) else [text or None for text in texts]
