"""Writes results to a file in the format that its name asks for. The file appears only once it is complete."""

from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

from moodwire.errors import UsageError
from moodwire.files import replacing

Table = dict[str, list[Any]]
"""Columns of equal length. A later table of the same file may have columns that earlier ones lack."""

FORMATS = {".jsonl": "json_lines", ".ndjson": "json_lines", ".json": "json_lines", "": "json_lines", ".csv": "comma"}


def format_of(path: Path) -> str:
    try:
        return FORMATS[path.suffix.lower()]
    except KeyError:
        raise UsageError(f"Cannot write a {path.suffix} file. End the name in .csv or .jsonl.") from None


def write_tables(path: Path, tables: Iterable[Table]) -> None:
    write: Callable[[BinaryIO, Iterable[Table]], None] = import_module(f"{__name__}.{format_of(path)}").write
    with replacing(path) as file:
        write(file, tables)
