"""Errors that a user can act on. Each message names the cause and the cure.

A message names a setting as the command line does, like `--date-order`. A Python caller reads `date_order` instead.
"""

import re

PYTHON_INTERFACE = ("moodwire.api.", "moodwire.models.model", "moodwire.models.huggingface")
"""The modules whose functions users call."""
ARGUMENTS = {
    "--again": "again=True",
    "--author": "authors",
    "--from": "base",
    "--id": "ids",
    "--key": "keys",
    "--language": "languages",
    "--partial": "partial=True",
    "--pipeline": "name",
    "--redis": "url",
    "--vectors": "encoder",
}
"""The options whose Python argument is not simply their name."""
COMMAND_OR_OPTION = r"""(?x)
    moodwire\ [a-z]+ (?:\ (?:[A-Z]+|[a-z]+(?=\ -)))? (?:\ --[^\s`]+ (?:\ [^\s`-]+(?=\ -))?)+
    | (?<![^\s(]) (?P<option>--[a-z]+(?:-[a-z]+)*) (?:\ (?:N|ID|KEY|NAME|URL)\b)?
"""
"""An option with its placeholder, unless it is part of a whole command that the message suggests."""


class MoodwireError(Exception):
    """The root of moodwire's errors."""

    exit_code = 1

    def __str__(self) -> str:
        return in_python_terms(super().__str__()) if self._came_through_python() else super().__str__()

    def _came_through_python(self) -> bool:
        """Whether the outermost of moodwire's functions that the error has left is one that users call."""
        step = self.__traceback__
        while step and not step.tb_frame.f_globals.get("__name__", "").startswith("moodwire."):
            step = step.tb_next
        return step is not None and step.tb_frame.f_globals["__name__"].startswith(PYTHON_INTERFACE)


class UsageError(MoodwireError, ValueError):
    """An option or argument that cannot work as given."""

    exit_code = 2


class MissingLibraryError(UsageError, ImportError):
    """An optional library that is not installed."""


class SourceError(MoodwireError):
    """A file or feed that cannot be read."""


class PayloadError(MoodwireError):
    """One line, payload or entry that holds no readable post. Its neighbours are unaffected."""


class ModelError(MoodwireError):
    """A model that cannot be found, loaded or trained."""


class StreamError(MoodwireError):
    """Redis refuses the work, and waiting will not help."""


class UnavailableError(StreamError):
    """Redis, or a sink's database, cannot do the work now, but may later."""


class IncompleteError(StreamError):
    """Some of the posts that were asked for have been dropped, or are not labelled yet."""


class DatabaseError(MoodwireError):
    """A sink's database refuses the work, and waiting will not help."""


def in_python_terms(message: str) -> str:
    """Replaces the command-line options in a message with the Python arguments that do the same."""

    def argument(found: re.Match[str]) -> str:
        if not (option := found["option"]):
            return found[0]
        return f"`{ARGUMENTS.get(option) or option.removeprefix('--').replace('-', '_')}`"

    message = re.sub(r"(?<=[a-z:] )--to-label", "moodwire report FILE --to-label", message)  # only a command does that
    return re.sub(COMMAND_OR_OPTION, argument, message)
