"""Writes results to a file in the format that its name asks for. The file appears only once it is complete."""

from collections.abc import Iterable
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

from moodwire.errors import UsageError
from moodwire.files import replacing

Columns = dict[str, list[Any]]
"""Columns of equal length. A later table of the same file may have columns that earlier ones lack."""

FORMATS = {".csv": "comma", ".parquet": "parquet", ".xlsx": "workbook"}
FORMATS |= dict.fromkeys(["", ".json", ".jsonl", ".ndjson"], "json_lines")


def format_of(path: Path | BinaryIO) -> str:
    if not isinstance(path, Path):
        return FORMATS[""]
    try:
        return FORMATS[path.suffix.lower()]
    except KeyError:
        raise UsageError(
            f"Cannot write a {path.suffix} file. End the name in .jsonl, .csv, .parquet or .xlsx."
        ) from None


def write_tables(target: Path | BinaryIO, tables: Iterable[Columns], exact: bool = False) -> None:
    """Writes a file, or JSON Lines to an open one. `exact` turns off CSV's guard against formulas."""
    write = import_module(f"{__name__}.{format_of(target)}").write
    options = {"exact": exact} if format_of(target) == "comma" else {}
    with replacing(target) if isinstance(target, Path) else nullcontext(target) as file:
        write(file, tables, **options)
