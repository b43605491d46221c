"""Makes a report of any batches of results."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwire.errors import SourceError
from moodwire.export.sheets import FilledSheet
from moodwire.models.classifier import Classifier
from moodwire.models.unknowns import Unknowns
from moodwire.reports import breakdown
from moodwire.reports.figures import OTHER, About, Report, Timeline
from moodwire.reports.known import audit_with, compare_with_truth, unseen_rows
from moodwire.reports.periods import Period
from moodwire.reports.standouts import find_standouts
from moodwire.reports.survey import Survey
from moodwire.reports.voices import Voices
from moodwire.results import Results

SLICES_WITH_THEMES = 12
MOST_LABELS_WITH_THEMES = 20


@dataclass(frozen=True)
class ReportPlan:
    by: str | None = None
    every: str | None = None
    """The length of a period, such as `1d`. Without it, one is chosen."""
    zone: tzinfo = UTC
    ignore: Sequence[str] = ()
    """Terms that make no theme. The topics' names never do."""
    audit: FilledSheet | None = None
    find_model: Callable[[str], Classifier] | None = None
    """Finds a model by its id, so that the audit can leave out the rows that it was trained on."""

    def __post_init__(self) -> None:
        if self.every:
            Period.parse(self.every)


def make_report(batches: Iterable[Results], about: About, plan: ReportPlan | None = None) -> Report:
    """Fills in the models, zone and date of `about`, and may add to its notes."""
    plan, unknowns = plan or ReportPlan(), Unknowns()
    with Survey(plan.by, keep_probabilities=plan.audit is not None) as survey:
        if not survey.read(unknowns.watching(batches)).rows:
            raise SourceError(" ".join([f"There are no posts to report on in {about.data}.", *about.notes]))
        survey.check_column()
        about.notes += unknowns.notes()
        about.models, about.zone = list(survey.models), str(plan.zone)
        about.made = datetime.now(plan.zone).isoformat(timespec="seconds")
        report = _count(survey, about, plan)
        _add_voices(report, survey, plan)
        report.truth = compare_with_truth(survey, about.notes)
        if plan.audit:
            sheet = unseen_rows(plan.audit, survey.models, plan.find_model) if plan.find_model else plan.audit
            report.audit = audit_with(survey, sheet, report.overall.posts)
            if unused := sum(map(bool, plan.audit.truths)) - report.audit.rows:
                why = "are not among these posts, or the model was trained on them"
                about.notes.append(f"The audit leaves out {unused:,} of the labelled random rows, which {why}.")
        return report


def _count(survey: Survey, about: About, plan: ReportPlan) -> Report:
    times, undated, with_reposts = _times(survey)
    timeline = _timeline(times, undated, plan) if len(times) else None
    how = list(survey.labels), with_reposts, timeline.starts if timeline else {}
    overall = breakdown.overall(survey.posts, *how)
    if timeline:
        timeline.standouts = find_standouts(overall.periods)
    return Report(
        about=about,
        overall=overall,
        first=int(times[0]) if timeline else None,
        last=int(times[-1]) if timeline else None,
        timeline=timeline,
        by=plan.by,
        groups=breakdown.by_name(survey.posts, breakdown.GROUP, *how) if plan.by else {},
        topics=breakdown.by_name(survey.mentions, breakdown.NAME, *how),
        strongest={},
        repeats=survey.rows - overall.posts,
    )


def _times(survey: Survey) -> tuple[NDArray[np.uint32], int, bool]:
    """The posts' times in order, how many have none, and whether any post is a repost."""
    parts, undated, with_reposts = [], 0, False
    for rows in survey.posts.parts("time", "repost"):
        parts.append(rows["time"].drop_nulls().cast(pl.UInt32).to_numpy())
        undated += rows["time"].null_count()
        with_reposts |= rows["repost"].any()
    times = np.concatenate(parts)
    times.sort()
    return times, undated, with_reposts


def _timeline(times: NDArray[np.uint32], undated: int, plan: ReportPlan) -> Timeline:
    period = Period.parse(plan.every, plan.zone) if plan.every else Period.fitting(times, plan.zone)
    starts = {period.name(start): start for start in period.starts(times)}
    return Timeline(period.words, period.seconds, starts, undated)


def _add_voices(report: Report, survey: Survey, plan: ReportPlan) -> None:
    shares, timeline = report.overall.labels, report.timeline
    commonest = sorted(shares, key=lambda label: -shares[label].count)[:MOST_LABELS_WITH_THEMES]
    labels = [label for label in shares if label in commonest]
    voices = Voices(survey, timeline.starts if timeline else {}, [*plan.ignore, *report.topics.keys() - {OTHER}])
    report.overall.themes = {label: voices.themes(label) for label in labels}
    report.strongest = voices.strongest(labels)
    followed = [label for label in report.strongest if label in (report.focus, "positive")]
    for slices, among in ((report.groups, voices.in_group), (report.topics, voices.in_topic)):
        for name, one in islice(slices.items(), SLICES_WITH_THEMES):
            one.themes = {label: voices.themes_among(among(name), label) for label in followed}
    for standout in timeline.standouts if timeline else ():
        voices.explain(standout)
    if survey.sample.scale > 1:
        report.about.notes.append("Themes come from a uniform sample of the texts, so their counts are estimates.")
