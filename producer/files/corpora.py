"""Files with no header: plain text, and the tables that sentiment corpora come in."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import dropwhile, islice

from moodwire.admission.escapes import from_codes
from moodwire.admission.nested import as_records
from moodwire.admission.text_column import SAMPLE_ROWS
from moodwire.errors import UsageError
from moodwire.posts import Spelling, is_sentiment
from moodwire.producer.files import delimited
from moodwire.producer.files.header import Header
from moodwire.producer.reading import Block, Reading, Table, id_columns
from moodwire.times import iso_time

SENTIMENT140_START = re.compile(rb'\s*"?[024]"?([,;\t])"?\d+"?\1"?\w{3} \w{3} \d\d [\d:]{8} \w{3} \d{4}"?\1')
SENTIMENT140_LABELS = {"0": "negative", "2": "neutral", "4": "positive"}
SEMEVAL_LABELS = {"objective": "neutral", "objective-or-neutral": "neutral"}
LONGEST_LABEL = 30
NEARLY_ALL = 0.75
COLUMNS = ("id", "truth", "text")

_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_SENTIMENT = "(?i:positive|negative|neutral)"
_MARKED = (
    re.compile(r"(?:__label__(?P<label>\S+) +)+(?P<text>.*)"),
    re.compile(rf"(?P<label>{_SENTIMENT}): (?P<text>.*)"),
    re.compile(rf"(?P<text>.*)@(?P<label>{_SENTIMENT})"),
)
"""Lines that set off their label without a tab: fastText's, typed ones, and the Financial PhraseBank's."""
_FIRST_CELL = re.compile(rb'"?(\w+)"?[,;\t|]')

Cells = tuple[str | None, str | None, str]
"""A row's id, label and text, or the like."""


def tables_of(names: Sequence[str], batches: Iterator[Mapping[int, Cells]], reading: Reading) -> Iterator[Table]:
    """Maps the rows of a format that has fixed columns. Each batch has its rows under their lines' numbers."""
    for count, batch in enumerate(filter(None, batches)):
        table = Table.from_rows(names, list(batch.values()), list(batch))
        if count == 0:
            reading.start_table(list(islice(as_records(table.columns), SAMPLE_ROWS)))
        yield reading.mapped(table, table.lines)


def read_text(blocks: Iterator[Block], reading: Reading) -> Iterator[Table]:
    if reading.options.labelled:
        raise UsageError(f"{reading.name} is read as plain text, which has no labels. Use CSV or JSON Lines.")
    for block in reading.paced(blocks):
        texts = [line.rstrip("\r\n") for line in block.texts]
        numbers = block.numbers
        table = Table(id_columns(None, numbers) | {"text": texts}, numbers)
        if not all(map(str.strip, texts)):
            table = table.take([row for row, text in enumerate(texts) if text.strip()])
            reading.tally.skip("blank", len(texts) - len(table.lines))
        yield table


def read_sentiment140(blocks: Iterator[Block], reading: Reading) -> Iterator[Table]:
    reading.options = replace(reading.options, label_map=SENTIMENT140_LABELS | reading.options.label_map)
    first = next(blocks)
    separator = start[1].decode() if (start := SENTIMENT140_START.match(first.lines[0])) else ","
    header = Header(["truth", "id", "created_at", "query", "author", "text"], separator)
    for rows in delimited.read_under(header, first, blocks, reading):
        rows.columns["created_at"] = list(map(iso_time, rows.columns["created_at"]))
        yield rows


def read_semeval(blocks: Iterator[Block], reading: Reading) -> Iterator[Table]:
    reading.options = replace(reading.options, label_map=SEMEVAL_LABELS | reading.options.label_map)
    batches = _cut(blocks, reading, _semeval_cells, "an id, a label and a text", absent="Not Available")
    return tables_of(COLUMNS, batches, reading)


def read_labelled(blocks: Iterator[Block], reading: Reading) -> Iterator[Table]:
    return tables_of(COLUMNS, _cut(blocks, reading, _labelled_cells, "a label and a text"), reading)


def tabbed_format(lines: Sequence[bytes]) -> str | None:
    """`semeval` or `labelled`, if nearly all of these lines look it. A title may come first."""
    texts = [line.decode() for line in lines if line.strip()]
    if len(untitled := list(dropwhile(lambda text: "\t" not in text.strip(), texts))) > 2:
        texts = untitled
    elif len(texts) < 3 and "\t" not in texts[0]:  # a post or two may well start with "Negative:"
        return None
    semeval, labelled = (list(filter(None, map(cut, texts))) for cut in (_semeval_cells, _labelled_cells))
    if len(semeval) > NEARLY_ALL * len(texts):
        return "semeval"
    labels = [str(label) for _, label, text in labelled if "\t" not in text]
    repeat = len(set(labels)) <= len(labels) / 2 or all(map(is_sentiment, labels)) or set(labels) == {"0", "1"}
    return "labelled" if len(labels) > NEARLY_ALL * len(texts) and repeat else None


def start_with_labels(lines: Sequence[bytes]) -> bool:
    """Such lines are a table's rows. Read as plain text, each would be labelled by its label."""
    cells = [_FIRST_CELL.match(line) for line in lines if line.strip()]
    return sum(is_sentiment(cell[1].decode()) for cell in cells if cell) > max(NEARLY_ALL * len(cells), 1)


def _split(line: str) -> list[str]:
    """A line's cells. A tweet may be in quotes, so they stay unless all the cells have them, or it doubles some."""
    cells = line.rstrip("\r\n").split("\t")
    if '"' not in line:
        return cells
    is_quoted = [bool(_QUOTED.fullmatch(cell)) for cell in cells]
    return [
        cell[1:-1].replace('""', '"') if quoted and (all(is_quoted) or '""' in cell) else cell
        for cell, quoted in zip(cells, is_quoted, strict=True)
    ]


def _semeval_cells(line: str) -> Cells | None:
    """Some years have a user's id or a topic before the label, or a date after the text."""
    cells = _split(line)
    for at in (1, 2):
        if at < len(cells) - 1 and cells[0].isdecimal() and _is_semeval_label(label := cells[at].strip('"')):
            is_dated = len(cells) > at + 2 and iso_time(cells[-1])
            text = "\t".join(cells[at + 1 : -1 if is_dated else None]).rstrip("\t")
            return cells[0], label, from_codes(text) if "\\" in text else text
    return None


def _is_semeval_label(cell: str) -> bool:
    return is_sentiment(cell) or cell.lower() in SEMEVAL_LABELS


def _labelled_cells(line: str) -> Cells | None:
    """The label comes first, unless only the last cell looks like one."""
    if "\t" not in line:
        marked = next(filter(None, (form.fullmatch(line.rstrip()) for form in _MARKED)), None)
        return (None, marked["label"], marked["text"]) if marked else None
    first, *rest = cells = _split(line)
    if _is_plain_label(cells[-1]) and not _is_plain_label(first):
        return None, cells[-1], "\t".join(cells[:-1])
    is_label = len(first) <= LONGEST_LABEL and len(first.split()) <= 2
    return (None, first, "\t".join(rest).rstrip("\t")) if is_label else None


def _is_plain_label(cell: str) -> bool:
    return len(cell) <= LONGEST_LABEL and (is_sentiment(cell) or Spelling({}).is_bare_number(cell))


def _cut(
    blocks: Iterator[Block], reading: Reading, cut: Callable[[str], Cells | None], form: str, absent: str | None = None
) -> Iterator[dict[int, Cells]]:
    """Each block's rows. A row is one line, whatever its quotes: a tweet may well begin with one."""
    for block in reading.paced(blocks):
        rows = {}
        for number, line in enumerate(block.texts, block.first):
            if not line.strip():
                reading.tally.skip("blank")
            elif (cells := cut(line)) is None:
                reading.reject(number, f"not {form}, with tabs between")
            elif cells[2] == absent:
                reading.tally.skip("unavailable")
            else:
                rows[number] = cells
        yield rows
