"""The types of parameters that name files, and the one check that no output would overwrite an input or another."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any

import click

from moodwire.errors import UsageError


class InputName(click.types.StringParamType):
    """A source, model or sheet. It may be a file or folder that the command reads."""

    envvar_list_splitter = ";"

    def paths(self, given: str) -> list[str]:
        return [given.removeprefix("hf:")]


class WeightedInputName(InputName):
    """The same, perhaps followed by `=WEIGHT`."""

    def paths(self, given: str) -> list[str]:
        return [given, given.rpartition("=")[0] or given]


class OutputPath(click.Path):
    def __init__(self) -> None:
        super().__init__(dir_okay=False, readable=False, path_type=Path)


def checking_outputs(command: Any) -> Any:
    @wraps(command)
    def checked(**given: Any) -> Any:
        _check(click.get_current_context())
        return command(**given)

    return checked


def _check(context: click.Context) -> None:
    taken: dict[object, str] = {}
    for parameter in context.command.params:
        path = context.params.get(parameter.name or "")
        if isinstance(parameter.type, OutputPath) and path and (path.is_file() or not path.exists()):
            if (identity := _identity(path)) in taken:
                raise UsageError(f"{taken[identity]} and {parameter.opts[0]} both name {path}. Give each its own file.")
            taken[identity] = parameter.opts[0]
            if path.is_file() and identity in _input_files(context):
                raise UsageError(f"{path} is also an input, and would be overwritten. Choose another output.")


def _identity(path: Path) -> object:
    """Gives a value that is the same for every name of one file, links included."""
    try:
        found = path.stat()
    except OSError:
        return os.path.realpath(path)
    return found.st_dev, found.st_ino


def _input_files(context: click.Context) -> Iterator[object]:
    for parameter in context.command.params:
        if isinstance(kind := parameter.type, InputName) and (given := context.params.get(parameter.name or "")):
            for name in [given] if isinstance(given, str) else given:
                for path in kind.paths(name):
                    yield from _files_of(path)


def _files_of(name: str) -> Iterator[object]:
    if name == "-":
        with suppress(OSError, AttributeError):  # Standard input may be closed.
            found = os.fstat(sys.stdin.fileno())
            yield found.st_dev, found.st_ino
    elif Path(name).is_dir():
        from moodwire.producer.files.folders import in_folder

        # A page that an earlier report left at the top of the folder is no source.
        for member in in_folder(Path(name)):
            if member.path.suffix != ".html" or len(member.path.parts) > 1:
                yield _identity(Path(name, member.path))
    else:
        yield _identity(Path(name))
