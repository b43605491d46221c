"""Self-contained HTML pages. The templates escape every value, so posts stay text, and a page runs no script."""

import re
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from moodwire.analysis.figures import Slice
from moodwire.analysis.periods import Period
from moodwire.files import replacing
from moodwire.reports import charts, wording
from moodwire.reports.figures import Report
from moodwire.sheets import CANNOT_TELL
from moodwire.times import parse_zone

if TYPE_CHECKING:
    from moodwire.replay.findings import Findings

LINES = 2


def report_page(report: Report) -> str:
    shares, timeline, zone = report.overall.labels, report.timeline, parse_zone(report.about.zone)
    axis = None
    if timeline:
        posts = {timeline.starts[name]: one.posts for name, one in report.overall.periods.items()}
        axis = charts.TimeAxis.over(posts, timeline.seconds, zone)
    followed = sorted(report.strongest, key=lambda label: (label != report.focus, -shares[label].count))[:LINES]
    page = _templates().get_template("report.html")
    return page.render(report=report, axis=axis, zone=zone, followed=followed, colours=charts.palette(list(shares)))


def comparison_page(kind: str, data: str, found: "Findings", window: str | None = None) -> str:
    """Renders the page of an evaluation or a replay."""
    course = found.models[0].timeline
    posts = {bucket.start: sum(bucket.labels.values()) for bucket in course.buckets}
    page = _templates().get_template("comparison.html")
    return page.render(
        kind=kind,
        data=data,
        window=window,
        found=found,
        made=datetime.now(UTC),
        every=Period(course.seconds).words,
        axis=charts.TimeAxis.over(posts, course.seconds, UTC) if posts else None,
        colours=charts.palette(list(found.models[0].labels)),
    )


def write_page(path: Path, page: str) -> None:
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"charts": charts, "wording": wording, "cannot_tell": CANNOT_TELL}
    templates.filters |= {
        "number": "{:,}".format,
        "tenths": "{:.1%}".format,
        "percent": wording.percent,
        "interval": wording.interval,
        "counted": wording.counted,
        "cut": _cut,
        "isolated": wording.isolated,
        "readable": wording.readable,
        "as_slice": Slice.of_counts,
        "without_folder": _without_folder,
        "zip": zip,
        "list_values": lambda mapping: list(mapping.values()),
        "upper_first": lambda text: text[:1].upper() + text[1:],
    }
    templates.tests["web_address"] = lambda url: bool(url and re.fullmatch(r"https?://\S+", url))
    return templates


def _without_folder(note: str) -> str:
    """Cuts the path that starts a note on a file down to its name, since a page gets sent on."""
    return re.sub(r"^\s*[^:]*/(?=[^/:]+(?::| line \d))", "", note)


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[:longest].rstrip() + " […]"
