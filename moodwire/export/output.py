"""Results as tables, for a file or for standard output."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from moodwire.admission.values import as_text
from moodwire.export.writers import Columns, format_of, write_tables
from moodwire.posts import RESULT_FIELDS
from moodwire.results import Results
from moodwire.wire.plain import probability_objects


def json_tables(batches: Iterable[Results]) -> Iterator[Columns]:
    for batch in batches:
        yield batch.columns() | {"probabilities": probability_objects(batch.predictions)}


def flat_tables(batches: Iterable[Results]) -> Iterator[Columns]:
    """Yields tables with no nested values. The first is empty, so that a file with no results has a header."""
    yield {name: [] for name in ("id", "text", *RESULT_FIELDS) if name not in ("probabilities", "toward", "key")}
    for batch in batches:
        toward = batch.predictions.toward
        yield batch.columns() | ({"toward": list(map(as_text, toward))} if toward else {})


def write_results(target: Path | BinaryIO, batches: Iterable[Results], exact: bool = False) -> None:
    write_tables(target, (json_tables if format_of(target) == "json_lines" else flat_tables)(batches), exact)
