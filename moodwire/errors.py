"""Errors that a user can act on. Each message names the cause and the cure."""


class MoodwireError(Exception):
    """The root of moodwire's errors."""

    exit_code = 1


class UsageError(MoodwireError, ValueError):
    """An option or argument that cannot work as given."""

    exit_code = 2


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
