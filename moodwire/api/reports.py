"""Reports from Python: figures as DataFrames, and a page that shows itself in a notebook."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from os import PathLike, fspath
from os.path import isfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moodwire.api.models import ModelLike, as_model
from moodwire.errors import UsageError
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions, parse_track
from moodwire.reports import figures, wording
from moodwire.reports.jobs import for_report, plan_report, report_on
from moodwire.reports.material import Material, Written
from moodwire.reports.pages import report_page, write_page
from moodwire.times import Time, parse_zone

if TYPE_CHECKING:
    from pandas import DataFrame

FilePath = str | PathLike[str]
Topics = str | Sequence[str] | Mapping[str, Sequence[str]]

FILE_OPTIONS = ("format", "encoding", "sheet", "text_column", "id_column", "label_column", "label_map", "limit")
POST_OPTIONS = ("date_column", "date_order", "exclude", "lang", "no_reposts")
SHARE_COLUMNS = ["label", "count", "share", "low", "high"]
NOTEBOOK_HEIGHT = 900


@dataclass(frozen=True, repr=False)
class Report:
    """In each frame of shares, `low` and `high` are the 95% interval. The frames need pandas."""

    figures: figures.Report

    @property
    def summary(self) -> str:
        return " ".join(wording.summary(self.figures))

    @property
    def shares(self) -> "DataFrame":
        return _frame(_share_rows(self.figures.overall), SHARE_COLUMNS).set_index("label")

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
        rows = [(label, theme.phrase, theme.posts, theme.examples) for label, themes in by_label for theme in themes]
        return _frame(rows, ["label", "phrase", "posts", "examples"])

    @property
    def audited(self) -> "DataFrame":
        """The corrected shares. Without an audit, it is empty."""
        shares = self.figures.audit.shares if self.figures.audit else {}
        rows = [(label, one.share, one.low, one.high) for label, one in shares.items()]
        return _frame(rows, ["label", "share", "low", "high"]).set_index("label")

    def as_dict(self) -> dict[str, Any]:
        """What `moodwire report --json` prints."""
        return self.figures.as_dict()

    def save(self, path: FilePath) -> None:
        """Writes the page."""
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise UsageError("A report is a page, so end its name in .html. For its figures, use its frames.")
        write_page(Path(path), report_page(self.figures))

    def _repr_html_(self) -> str:
        """A frame keeps the page's styles apart from the notebook's."""
        style = f"width:100%;height:{NOTEBOOK_HEIGHT}px;border:0"
        return (
            f'<iframe title="Sentiment report" style="{style}" srcdoc="{escape(report_page(self.figures))}"></iframe>'
        )

    def __repr__(self) -> str:
        return f"<Report: {self.summary}>"


def report(
    posts: FilePath | Iterable[Any],
    *,
    by: str | None = None,
    every: str | None = None,
    audit: FilePath | None = None,
    model: ModelLike | None = None,
    track: Topics = (),
    tz: str = "UTC",
    since: Time | None = None,
    until: Time | None = None,
    **options: Any,
) -> Report:
    """Reports on a path, a list of Path objects, a DataFrame, or texts or dicts. The rest is as for the command."""
    listed: list[Any] = list(posts) if isinstance(posts, list | tuple) else [posts]
    are_files = isinstance(posts, str) or (bool(listed) and all(isinstance(one, PathLike) for one in listed))
    if not are_files and listed and all(isinstance(one, str) and isfile(one) for one in listed):  # noqa: PTH113
        raise UsageError(
            "A list of strings is taken for texts. For several files, give [Path(name) for name in names]."
        )
    chosen = for_report(_source_options(options, track, tz, are_files), by)
    plan, written = plan_report(by, every, [fspath(audit)] if audit else [], chosen), Written(since, until, chosen.tz)
    if are_files:
        paths = list(map(fspath, listed))
        inputs = Inputs(paths, chosen, "the report")
        material = Material.of_posts(wording.data_name(paths, ""), inputs, as_model(model), written, inputs.account)
    else:
        notes: dict[str, None] = {}
        batches = chosen.admission(notes.setdefault).admit_objects(_with_no_missing_text(posts))
        material = Material.of_posts("Posts from Python", batches, as_model(model), written, lambda: list(notes))
    return Report(report_on(material, plan))


def _with_no_missing_text(posts: Any) -> Any:
    """In a pandas frame or column, a missing text becomes an empty one, which is `unknown`."""
    if not hasattr(posts, "fillna"):
        return posts
    return posts.fillna({"text": ""} if hasattr(posts, "columns") else "")


def _source_options(given: dict[str, Any], track: Topics, tz: str, are_files: bool) -> SourceOptions:
    known = (*FILE_OPTIONS, *POST_OPTIONS) if are_files else POST_OPTIONS
    if wrong := given.keys() - set(known):
        raise UsageError(f"report has no option {min(wrong)!r} for these posts. It takes {', '.join(known)}.")
    if isinstance(track, Mapping):
        track = [f"{name}={','.join(_several(terms))}" for name, terms in track.items()]
    listed: dict[str, Any] = {name: _several(given[name]) for name in ("exclude", "lang") if name in given}
    return SourceOptions(**given | listed, track=parse_track(_several(track)), tz=parse_zone(tz))


def _several(given: str | Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _share_rows(one: figures.Slice) -> list[tuple[Any, ...]]:
    return [(label, own.count, own.share, own.low, own.high) for label, own in one.labels.items()]


def _slices_frame(kind: str, slices: Mapping[str, figures.Slice]) -> "DataFrame":
    return _frame([(name, *row) for name, one in slices.items() for row in _share_rows(one)], [kind, *SHARE_COLUMNS])


def _frame(rows: list[tuple[Any, ...]], columns: list[str]) -> "DataFrame":
    from moodwire.api.frames import rows_frame

    return rows_frame(rows, columns)
