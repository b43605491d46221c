"""How a source is to be read. The command line imports this for its help, so it imports nothing heavy."""

from dataclasses import dataclass, field

from moodwire.errors import UsageError

FORMATS = ("text", "csv", "tsv", "jsonl")


@dataclass(frozen=True, slots=True)
class SourceOptions:
    format: str | None = None
    """One of FORMATS, or None to tell it from the file's name and first lines."""
    encoding: str | None = None
    """None is UTF-8."""
    text_column: str | None = None
    id_column: str | None = None
    label_column: str | None = None
    label_map: dict[str, str] = field(default_factory=dict)
    limit: int | None = None
    """The most posts to take from a source."""
    labelled: bool = False
    """Whether every post needs a known label, as in training."""

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in FORMATS:
            raise UsageError(f"There is no format {self.format!r}. Give --format one of: {', '.join(FORMATS)}.")
        if self.limit is not None and self.limit < 0:
            raise UsageError(f"--limit is {self.limit}, but it counts posts. Give 0 or more.")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError) as error:
            raise UsageError(
                f"There is no text encoding {self.encoding!r}. Give --encoding a name like cp1252, latin-1 or utf-16."
            ) from error


def parse_label_map(text: str) -> dict[str, str]:
    """Turns `0=negative,4=positive` into a dict. Letter case and spaces do not matter."""
    labels: dict[str, str] = {}
    for pair in filter(str.strip, text.split(",")):
        given, _, meant = (part.strip().lower() for part in pair.partition("="))
        if not given or not meant or "=" in meant:
            raise UsageError(f"--label-map cannot use {pair.strip()!r}. Write pairs such as 0=negative,4=positive.")
        if labels.setdefault(given, meant) != meant:
            raise UsageError(f"--label-map makes {given!r} both {labels[given]} and {meant}. Keep one of them.")
    return labels
