"""A selection's posts as a file: the CSV that `export` writes, or the page that `report` does."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from moodwire.dashboard.scope import Scope
from moodwire.export.output import write_results
from moodwire.reports.figures import About
from moodwire.results import Results
from moodwire.times import show_time
from moodwire.web.bodies import RefusedError

GONE_NOTE = "Retention has dropped some posts of this span, and the report leaves them out."


@dataclass(frozen=True)
class Download:
    pipeline: str
    scope: Scope
    batches: Iterator[Results]
    is_trimmed: bool
    terms: list[str]
    """These make no themes."""


def write_csv(path: Path, download: Download) -> None:
    write_results(path, download.batches)


def write_report(path: Path, download: Download) -> None:
    from moodwire.analysis.frame import Table, frame_of
    from moodwire.reports.build import ReportPlan, make_report  # Polars would slow the start of every dashboard
    from moodwire.reports.pages import report_page, write_page

    scope = download.scope
    if (first := next(download.batches, None)) is None:
        raise RefusedError(404, "No retained post matches, so there is nothing to report on. Select more.")
    # As on the page, a topic's posts count with their labels toward that topic.
    batches = map(scope.about_topic, chain([first], download.batches))
    about = About(_name(download), _window(scope), notes=[GONE_NOTE] if download.is_trimmed else [])
    with Table() as table:
        for batch in batches:
            table.add(frame_of(batch))
        report = make_report(table.scan(), first.predictions.classes, about, ReportPlan(ignore=download.terms))
    write_page(path, report_page(report))


def _name(download: Download) -> str:
    scope = download.scope
    parts = {"pipeline": download.pipeline, "topic": scope.topic, "label": scope.label, "words": " ".join(scope.words)}
    return ", ".join(f"{kind} {value}" for kind, value in parts.items() if value)


def _window(scope: Scope) -> str | None:
    ends = {"from": scope.span.since, "until": scope.span.until}
    return " ".join(f"{word} {show_time(1000 * time)}" for word, time in ends.items() if time) or None
