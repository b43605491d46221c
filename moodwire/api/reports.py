"""Reports from Python: figures as DataFrames, and a page that shows itself in a notebook."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from html import escape
from os import PathLike, fspath
from os.path import isfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from msgspec.structs import astuple

from moodwire.admission.admit import is_frame
from moodwire.analysis.figures import Change, Slice, Theme
from moodwire.analysis.filter import Where, parse_where
from moodwire.api.frames import rows_frame
from moodwire.api.models import ModelLike, as_model
from moodwire.errors import UsageError, in_python_terms
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions, parse_label_map, parse_track
from moodwire.producer.sources import read_frame
from moodwire.reports import figures, wording
from moodwire.reports.pages import report_page, write_page
from moodwire.reports.source import Request, Source
from moodwire.times import Time, parse_zone

if TYPE_CHECKING:
    from pandas import DataFrame

FilePath = str | PathLike[str]
Topics = str | Sequence[str] | Mapping[str, Sequence[str]]

FILE_OPTIONS = ("format", "encoding", "sheet")
COLUMN_OPTIONS = ("text_column", "id_column", "author_column", "label_column", "label_map", "limit")
POST_OPTIONS = ("date_column", "date_order", "exclude", "lang", "no_reposts")
SHARE_COLUMNS = ["label", "count", "share", "low", "high"]
NOTEBOOK_HEIGHT = 900


@dataclass(frozen=True, repr=False)
class Report:
    """A report's figures as pandas frames. In each frame of shares, `low` and `high` are the 95% interval."""

    figures: figures.Report

    @property
    def summary(self) -> str:
        return " ".join(wording.summary(self.figures))

    @property
    def shares(self) -> "DataFrame":
        return rows_frame(_share_rows(self.figures.overall), SHARE_COLUMNS).set_index("label")

    @property
    def groups(self) -> "DataFrame":
        return _slices_frame("group", self.figures.groups)

    @property
    def topics(self) -> "DataFrame":
        return _slices_frame("topic", self.figures.topics)

    @property
    def periods(self) -> "DataFrame":
        return _slices_frame("period", self.figures.overall.periods)

    @property
    def themes(self) -> "DataFrame":
        by_label = self.figures.overall.themes.items()
        rows = [(label, *astuple(theme)) for label, themes in by_label for theme in themes]
        return rows_frame(rows, ["label", *Theme.__struct_fields__])

    @property
    def changes(self) -> "DataFrame":
        """With `compare`, the change in each label: for `all` posts, and for each `group`, `topic` and `theme`."""
        rows = []
        if found := self.figures.comparison:
            for kind, names in (("all", {"": found.labels}), ("group", found.groups), ("topic", found.topics)):
                rows += [(kind, name, label, *astuple(one)) for name in names for label, one in names[name].items()]
            themes = found.themes
            rows += [("theme", name, label, *astuple(one)) for label in themes for name, one in themes[label].items()]
        return rows_frame(rows, ["kind", "name", "label", *Change.__struct_fields__])

    @property
    def audited(self) -> "DataFrame":
        """The corrected shares. Without an audit, it is empty."""
        shares = self.figures.audit.shares if self.figures.audit else {}
        rows = [(label, one.share, one.low, one.high) for label, one in shares.items()]
        return rows_frame(rows, ["label", "share", "low", "high"]).set_index("label")

    def as_dict(self) -> dict[str, Any]:
        """Gives what `moodwire report --json` prints."""
        return self.figures.as_dict()

    def save(self, path: FilePath) -> None:
        """Writes the page."""
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise UsageError("A report is a page, so end its name in .html. For its figures, use its frames.")
        write_page(Path(path), report_page(self.figures))

    def _repr_html_(self) -> str:
        """Shows the page in a frame, which keeps its styles apart from the notebook's."""
        page, style = escape(report_page(self.figures)), f"width:100%;height:{NOTEBOOK_HEIGHT}px;border:0"
        return f'<iframe title="Sentiment report" style="{style}" srcdoc="{page}"></iframe>'

    def __repr__(self) -> str:
        return f"<Report: {self.summary}>"


class Questions(TypedDict, total=False):
    """What can be asked of any report. Each means what the command's option does."""

    by: str | Sequence[str] | None
    every: str | timedelta | None
    compare: str | timedelta | None
    where: Where
    audit: FilePath | Sequence[FilePath] | None
    title: str | None
    posts_file: FilePath | None
    """A file to which every post is written with its theme, the most pressing first."""


def report(
    posts: FilePath | Iterable[Any], *, model: ModelLike | None = None, track: Topics = (), tz: str = "UTC",
    since: Time | None = None, until: Time | None = None, **options: Any,
) -> Report:  # fmt: skip
    """Reports on a path, a list of Path objects, a pandas or polars frame, or texts or dicts.

    The other arguments are `by`, `every`, `compare`, `where`, `audit`, `title`, `posts_file`, and the command's options
    for reading a source.
    """
    listed: list[Any] = list(posts) if isinstance(posts, list | tuple) else [posts]
    are_files = isinstance(posts, str) or (bool(listed) and all(isinstance(one, PathLike) for one in listed))
    if not are_files and listed and all(isinstance(one, str) and isfile(one) for one in listed):  # noqa: PTH113
        raise UsageError(
            "A list of strings is taken for texts. For several files, give [Path(name) for name in names]."
        )
    questions = {name: options.pop(name) for name in Questions.__annotations__ if name in options}
    known = (*FILE_OPTIONS * are_files, *COLUMN_OPTIONS * (are_files or is_frame(posts)), *POST_OPTIONS)

    def source(request: Request) -> Source:
        if are_files:
            inputs = Inputs(paths := list(map(fspath, listed)), request.reading, "the report")
            return Source.of_posts(wording.data_name(paths, ""), request, inputs, as_model(model), inputs.account)
        if is_frame(posts):
            inputs = Inputs([], request.reading)
            batches = read_frame(posts, inputs.options, inputs.tally)
            return Source.of_posts("a DataFrame", request, batches, as_model(model), inputs.account)
        notes: dict[str, None] = {}
        batches = request.reading.admission(notes.setdefault).admit_objects(posts)
        return Source.of_posts("posts from Python", request, batches, as_model(model), lambda: list(notes))

    return answer(source, _source_options(options, known, track, tz), since, until, **questions)


def answer(
    source: Callable[[Request], Source], options: SourceOptions, since: Time | None, until: Time | None,
    **asked: Unpack[Questions],
) -> Report:  # fmt: skip
    """Makes the report that Python's arguments ask for."""
    if wrong := asked.keys() - Questions.__annotations__.keys():
        raise UsageError(f"report has no option {min(wrong)!r}. It takes {', '.join(Questions.__annotations__)}.")
    where, posts_file = parse_where(asked.get("where") or ()), asked.get("posts_file")
    by, sheets = _several(asked.get("by") or ()), list(map(fspath, _several(asked.get("audit") or ())))
    every, compare = (_length(asked.get(name)) for name in ("every", "compare"))
    request = Request(options, by, every, compare, since, until, where, sheets, asked.get("title"))
    found = source(request).report(Path(posts_file) if posts_file else None)
    found.about.notes = list(map(in_python_terms, found.about.notes))
    return Report(found)


def _source_options(given: dict[str, Any], known: Sequence[str], track: Topics, tz: str) -> SourceOptions:
    if wrong := given.keys() - set(known):
        listing = *Questions.__annotations__, *known
        raise UsageError(f"report has no option {min(wrong)!r} for these posts. It takes {', '.join(listing)}.")
    if isinstance(track, Mapping):
        track = [f"{name}={','.join(_several(terms))}" for name, terms in track.items()]
    listed: dict[str, Any] = {name: _several(given[name]) for name in ("exclude", "lang") if name in given}
    if label_map := given.get("label_map"):
        is_text = isinstance(label_map, str)
        listed["label_map"] = parse_label_map(label_map) if is_text else {str(one): label_map[one] for one in label_map}
    return SourceOptions(**given | listed, track=parse_track(_several(track)), tz=parse_zone(tz))


def _length(given: Any) -> str | None:
    return f"{given.total_seconds():.0f}s" if isinstance(given, timedelta) else given and str(given)


def _several(given: Any) -> tuple[Any, ...]:
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def _share_rows(one: Slice) -> list[tuple[Any, ...]]:
    return [(label, own.count, own.share, own.low, own.high) for label, own in one.labels.items()]


def _slices_frame(kind: str, slices: Mapping[str, Slice]) -> "DataFrame":
    return rows_frame(
        [(name, *row) for name, one in slices.items() for row in _share_rows(one)], [kind, *SHARE_COLUMNS]
    )
