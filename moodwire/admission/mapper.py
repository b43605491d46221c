"""Turns records into posts, whether they come from a file, from Python, over HTTP or in a `json` entry.

A file's records are mapped by what a sample of them shows. Records that come one by one are mapped by their names
alone, so that a post comes out the same whichever others it arrives with.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from moodwire.admission import names
from moodwire.admission.escapes import Escape, find_escapes, undone
from moodwire.admission.names import PASSED_FIELDS, ColumnOptions, unused
from moodwire.admission.nested import (
    SEARCHED_DEPTH,
    Columns,
    Record,
    as_columns,
    column_at,
    flattened,
    keys_of,
    opened,
    repost_marks,
    unformatted,
    with_whole_texts,
)
from moodwire.admission.roles import Roles
from moodwire.admission.text_column import DELETED, Content
from moodwire.admission.values import as_field, as_texts, is_missing
from moodwire.admission.wrappers import Wrappers, find_wrappers
from moodwire.errors import UsageError
from moodwire.posts import (
    MENTIONS_FIELD,
    NUMBERED_FIELD,
    REPOSTED_AUTHOR,
    TEXT_FIELDS,
    TIME_FIELD,
    Posts,
    Spelling,
    fold,
    is_repost,
    is_sentiment,
)

ROLE_FIELDS = ("id", "text", "truth")
OTHER_FIELDS = {fold(name): name for name in TEXT_FIELDS if name not in ROLE_FIELDS}
OWN_FIELDS = (TIME_FIELD, MENTIONS_FIELD, NUMBERED_FIELD)
"""The only fields that start with `moodwire_` which a program may give."""
SHORTEST_OPENING = 12
"""Two texts have to share this many letters before one is taken to continue the other."""

_RETWEET = re.compile(r"RT @(\w+): ")
_ELLIPSIS = re.compile(r"(…|\.\.\.)\]?\s*(https?://\S*|(\w+ )?more)?\s*$", re.IGNORECASE)
_NOT_WORDING = re.compile(r"https?://\S+|@\w+|&\w+;|\W+")


class Mapper:
    """Learns from a sample which columns are a post's fields, and then maps whole columns."""

    def __init__(self, options: ColumnOptions, name: str = "", note: Callable[[str], None] = lambda text: None) -> None:
        """`name` is the source's, for messages."""
        self.roles = Roles(options, name, note)
        self._options, self._name, self._note = options, name, note
        self._spelling = Spelling(options.label_map)
        self._wrappers: Wrappers | None = None
        self._escapes: list[Escape] = []
        self._holds_labels: bool | None = None
        self._announced = False

    def learn(self, records: list[Record]) -> None:
        """May be called again with records that bring further keys."""
        options, is_first = self._options, not self.roles.bodies
        if is_first:
            self._wrappers = find_wrappers(records, options.paths)
        sample = flattened(list(map(self._wrappers.record, records)) if self._wrappers else records, options.paths)
        self.roles.learn(sample)
        if is_first and self.roles.may_mend:
            self._escapes = find_escapes(
                [text for name in self.roles.text_parts for text in Content(sample[name]).texts]
            )

    def posts(self, given: Columns, lines: Sequence[int]) -> Columns:
        """The posts' fields, followed by the columns that pass through. `lines` has each row's, for messages."""
        roles, absent = self.roles, [None] * len(lines)
        columns = self._wrappers.columns(given) if self._wrappers else given
        columns = opened(columns, roles.bodies[0]) if roles.bodies else columns
        taken = {role: column_at(columns, name) or absent for role, name in roles.taken.items()}
        fields: Columns = {"id": as_field("id", taken["id"])} if "id" in taken else {}
        fields["text"], reposted = self._texts(columns, absent)
        if "label" in taken and self._are_labels(labels := as_texts(taken["label"])):
            fields["truth"] = self._truths(labels, lines)
        fields |= self._others(columns, fields)
        if "repost" not in taken and (reposts := repost_marks(columns)):
            taken["repost"] = reposts
        fields |= {name: _field_values(name, taken[name]) for name in PASSED_FIELDS if name in taken.keys() - fields}
        if self._escapes and "author" in fields:
            fields["author"] = undone(fields["author"], self._escapes)
        if any(reposted):
            marks = zip(reposted, fields.get("repost", absent), strict=True)
            fields |= {"repost": ["true" if name else mark for name, mark in marks], REPOSTED_AUTHOR: reposted}
        self._announce("truth" in fields)
        return fields

    def _texts(self, columns: Columns, absent: list[Any]) -> tuple[list[Any], list[str | None]]:
        """The whole texts, and the author's name for each retweet whose cut text has given way."""
        roles, reposted = self.roles, []
        parts = [self._text_cells(columns, name) or absent for name in roles.text_parts] or [absent]
        if roles.continuations and (cut := _cut_texts(parts[-1])):
            parts[-1], reposted = list(parts[-1]), list(absent)
            for cells in filter(None, (self._text_cells(columns, name) for name in roles.continuations)):
                for row, text in cut.items():
                    if (whole := cells[row]) and _continues(whole, text):
                        parts[-1][row], reposted[row] = whole, (retweet := _RETWEET.match(text)) and retweet[1]
        texts = list(map(_joined, *parts)) if len(parts) > 1 else parts[0]
        if roles.bodies and roles.bodies[0].endswith(".full_text") and not self._options.text_column:
            texts = [text and unescaped(text) for text in with_whole_texts(texts, columns)]
        return texts, reposted

    def _text_cells(self, columns: Columns, name: str) -> list[str | None]:
        return undone(_without_objects(column_at(columns, name) or []), self._escapes)

    def _others(self, columns: Columns, fields: Columns) -> Columns:
        """The columns that go through to the result. One that has a field's name, but is not that field, is renamed."""
        roles = self.roles
        columns = columns | {name: column for name in roles.further if (column := column_at(columns, name))}
        used = {*roles.bodies, roles.taken.get("id") if roles.is_id_used_up else None}
        if "truth" in fields and roles.taken["label"] == "truth":
            used.add("truth")
        # An `author` that is an object gives way to the name inside it, and any other to the column that was asked for.
        displaced = {field for field in PASSED_FIELDS if fold(roles.taken.get(field, field)) != field}
        others: Columns = {}
        for name, column in columns.items():
            if name not in used:
                field, known = name, OTHER_FIELDS.get(fold(name))
                if name in ROLE_FIELDS or name in displaced:
                    field = unused(f"input_{name}", {*columns, *fields, *others})
                elif known and not self._options.keeps_names and known not in {*columns, *others, *displaced}:
                    field = known
                others[field] = column if self._options.keeps_names else _field_values(field, column)
        return others

    def _are_labels(self, cells: list[str | None]) -> bool:
        """The first label decides, so that the answer does not depend on where batches end."""
        if self._options.labelled or self._options.label_map or self._options.keeps_names:
            return True
        if self._holds_labels is None and (first := next(filter(self._spelling.label, cells), None)):
            self._holds_labels = not self._spelling.is_bare_number(first)
        return self._holds_labels is not False

    def _truths(self, cells: list[str | None], lines: Sequence[int]) -> list[str | None]:
        truths = {cell: self._spelling.label(cell) for cell in dict.fromkeys(cells)}
        numbers = list(filter(self._spelling.is_bare_number, truths))
        if numbers and self._options.labelled:
            raise UsageError(
                f"Line {lines[cells.index(numbers[0])]} of {self._name} has the label {str(numbers[0]).strip()}, and "
                "numbers mean different things in different files. Say what each one means, as in "
                "--label-map 0=negative,2=neutral,4=positive or --label-map 1-2=negative,3=,4-5=positive."
            )
        if self._options.keeps_names:
            if self.roles.taken["label"] == "truth":
                return cells
            truths |= dict.fromkeys(numbers)
            if self._options.by_name:  # with no sample, only a sentiment shows that a program's `label` is a truth
                truths = {cell: truth if truth and is_sentiment(truth) else None for cell, truth in truths.items()}
        return list(map(truths.__getitem__, cells))

    def _announce(self, with_labels: bool) -> None:
        roles = self.roles
        if roles.bodies and not self._announced:
            self._announced = True
            text = " or ".join(map(repr, roles.bodies))
            parts = [f"text from {roles.title!r} and {text}" if roles.title else f"text from {text}"]
            shown = ("id", "label", "author", "lang") if with_labels else ("id", "author", "lang")
            self._note(
                ", ".join(parts + [f"{role} from {roles.taken[role]!r}" for role in shown if role in roles.taken])
            )
            if self._escapes:
                self._note(f"decoded {' and '.join(escape.name for escape in self._escapes)} in the texts")


def by_names(records: Sequence[Mapping[str, Any]]) -> Posts:
    """Records that share nothing but a batch, as posts in the same order. One without a text gets None for it."""
    columns = {str(name): cells for name, cells in as_columns(records, keys_of(records)).items() if is_given(str(name))}
    outlines = {name: list(map(_outline, cells)) for name, cells in columns.items() if _may_have_role(name, cells)}
    if "text" in outlines:
        outlines["text"] = [str if isinstance(unformatted(cell), str) else _outline(cell) for cell in columns["text"]]
    rows = defaultdict(list)
    for row, outline in enumerate(zip(*outlines.values(), strict=True) if outlines else [()] * len(records)):
        rows[outline].append(row)
    parts = []
    for outline, alike in rows.items():
        mapper = _mapper_for(tuple(pair for pair in zip(outlines, outline, strict=True) if pair[1] is not None))
        part = columns if len(rows) == 1 else {name: [cells[row] for row in alike] for name, cells in columns.items()}
        parts.append(Posts(mapper.posts({name: cells for name, cells in part.items() if _is_filled(cells)}, alike)))
    if len(parts) == 1:
        return parts[0]
    order = [row for alike in rows.values() for row in alike]
    return Posts.join(parts).take(sorted(range(len(order)), key=order.__getitem__))


def program_options(sample: Record, by_name: bool) -> ColumnOptions:
    """How a program's records are mapped. What it calls `text`, `id` or `truth` is that, exactly as it is given."""
    text, post_id, truth = (
        name if name in sample and not isinstance(sample[name], dict | list) else None
        for name in ("text", "id", "truth")
    )
    return ColumnOptions(text_column=text, id_column=post_id, label_column=truth, keeps_names=True, by_name=by_name)


@lru_cache(maxsize=1024)
def _mapper_for(outline: Hashable) -> Mapper:
    record = _stand_in("", outline)
    if isinstance(record.get("text"), int):  # a number is no text, whatever it is called
        del record["text"]
    mapper = Mapper(program_options(record, by_name=True))
    try:
        mapper.learn([record])
    except UsageError:  # several fields could be the text, so none is
        return Mapper(ColumnOptions(keeps_names=True))
    return mapper


def _outline(value: Any, depth: int = SEARCHED_DEPTH) -> Hashable:
    """All that the mapper may know of a value when it goes by names: its kind, and the names inside it."""
    if isinstance(value, str):
        return "https://" if value.startswith("http") and " " not in value else str
    if isinstance(value, dict):
        inner = value.items() if depth else ()
        return tuple((str(name), _outline(one, depth - 1)) for name, one in inner if one is not None)
    if isinstance(value, list):
        return frozenset([_outline(value[0], depth - 1)] if len(value) == 1 and depth else [])
    if isinstance(value, bool):
        return bool
    return None if is_missing(value) else int


def _stand_in(name: str, outline: Any) -> Any:
    """A value with that outline. A string has its own name in it, so that no two are alike."""
    if isinstance(outline, tuple):
        return {inner: _stand_in(inner, one) for inner, one in outline}
    if isinstance(outline, frozenset):
        return [_stand_in(name, one) for one in outline]
    return {str: f"a {name}", bool: False, int: 0}.get(outline, outline)


def is_given(name: str) -> bool:
    """Whether a field is a program's to give."""
    return not name.startswith("moodwire_") or name in OWN_FIELDS


def _is_filled(cells: list[Any]) -> bool:
    return any(cell is not None for cell in cells)


def _may_have_role(name: str, cells: list[Any]) -> bool:
    return names.has_role(name) or not {dict, list}.isdisjoint(map(type, cells))


def unescaped(text: str) -> str:
    """X escapes these three and no others, so a general unescape would damage `&copy=2` in a link."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&") if "&" in text else text


def wording(text: str) -> str:
    """A text's letters, without the links, handles and punctuation that differ between two copies of it."""
    return _NOT_WORDING.sub("", text)


def _cut_texts(texts: list[Any]) -> dict[int, str]:
    """By row, each text that ends in an ellipsis, up to that ellipsis."""
    likely = ((row, text) for row, text in enumerate(texts) if text and ("…" in text or "..." in text))
    return {row: text[: end.start()] for row, text in likely if (end := _ELLIPSIS.search(text, len(text) - 60))}


def _continues(whole: str, cut: str) -> bool:
    """The cut may fall inside a link or an entity, so its last word is not compared."""
    cut = cut[retweet.end() :] if (retweet := _RETWEET.match(cut)) else cut
    if len(whole) <= len(cut) or len(opening := wording(re.sub(r" \S{0,30}$", "", cut))) < SHORTEST_OPENING:
        return False
    letters = wording(_RETWEET.sub("", whole, count=1))
    return letters.startswith(opening) and len(letters) > len(wording(cut))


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


def _field_values(field: str, column: list[Any]) -> list[Any]:
    if field == "repost":
        return ["true" if is_repost(cell) else None for cell in column]
    cells = as_field(field, column)
    return cells if field not in TEXT_FIELDS or all(cells) else [cell or None for cell in cells]
