"""Makes a report of a frame of results."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from importlib.metadata import version
from itertools import islice

import numpy as np
import polars as pl

from moodwire.analysis.compare import Bounds, compare
from moodwire.analysis.figures import OTHER, Slice
from moodwire.analysis.filter import Filter, mentioning
from moodwire.analysis.frame import by_topic, group_of, largest, sample
from moodwire.analysis.periods import DAY, HOUR, Period, are_only_dates, period_of, usual_span
from moodwire.analysis.shares import ROWS_AT_ONCE, distinct_shares, shares
from moodwire.analysis.themes import Themes
from moodwire.errors import UsageError
from moodwire.models.scoring.scores import label_positions
from moodwire.reports import quotes
from moodwire.reports.figures import About, Report, Timeline, Truth
from moodwire.reports.standouts import find_standouts
from moodwire.reports.wording import counted, worst_of
from moodwire.threads import in_background

MOST_NAMES, NAMES_OVER_TIME, NAMES_WITH_THEMES = 100, 20, 12
MOST_PERIODS = 20_000
MOST_LABELS_WITH_THEMES = 20
SAMPLED_POSTS = 5000
ASSIGNED_AT_ONCE = 20_000

TOPIC_NAMES = pl.col("topics").list.eval(pl.element().struct["topic"])


@dataclass(frozen=True)
class ReportPlan:
    by: Sequence[str] = ()
    """The frame must have these fields."""
    every: Period | None = None
    """Without it, a period is chosen."""
    zone: tzinfo = UTC
    window: Filter = Filter()  # noqa: RUF009 (it is frozen)
    """The report is of these posts. Only a comparison looks at earlier ones."""
    compare: Period | None = None
    ignore: Sequence[str] = ()
    """Terms that make no theme. The names of groups and topics never do."""
    drawn: pl.DataFrame | None = None
    """The random posts of an audit: rows of the frame, with what `Auditor` needs."""


def make_report(frame: pl.LazyFrame, labels: Sequence[str], about: About, plan: ReportPlan) -> Report:
    """Reports on a frame that has the usual columns, and some posts. It fills in the rest of `about`."""
    return Reporter(frame, labels, plan).report(about)


class Reporter:
    def __init__(self, frame: pl.LazyFrame, labels: Sequence[str], plan: ReportPlan) -> None:
        self._labels, self._plan = labels, plan
        posts = frame.filter(plan.window.expr())
        self._period = plan.every or Period.fitting(posts, plan.zone)
        self._starts = self._period.starts(posts)
        if len(self._starts) > MOST_PERIODS:
            raise UsageError(f"One period every {self._period.words} makes over {MOST_PERIODS:,}. Give a longer one.")
        self._topics = list(largest(by_topic(posts), pl.col("topic"), MOST_NAMES + 1, any_case=False))
        self._added = {"period": period_of(self._starts)}
        if plan.by:
            self._added["group"] = group_of(posts, plan.by, MOST_NAMES)
        if len(self._topics) > MOST_NAMES:
            self._added["topics"] = _with_other_topic(self._topics[:MOST_NAMES])
        self._is_small = frame.select(pl.len()).collect().item() <= 2 * ROWS_AT_ONCE
        self._all = frame.with_columns(**self._added)
        if self._is_small:  # so that the added columns are worked out just once
            added = frame.select(**self._added).collect()
            self._all = pl.concat([frame.drop(self._added, strict=False), added.lazy()], how="horizontal")
        self._posts = self._all.filter(plan.window.expr())
        self._spans = _spans(frame, plan.compare, plan.window.until) if plan.compare else None
        self._has_reposts = posts.select(pl.col("repost").any()).collect().item()

    def report(self, about: About) -> Report:
        about.zone, about.version = str(self._plan.zone), version("moodwire")
        about.made = datetime.now(self._plan.zone).isoformat(timespec="seconds")
        counts = dict(self._posts.group_by("label").len().collect().iter_rows())
        commonest = sorted(self._labels, key=lambda label: -counts.get(label, 0))[:MOST_LABELS_WITH_THEMES]
        labels = [label for label in self._labels if label in commonest]
        # Fitting themes is largely Python and counting is not, so they go side by side if there is memory for that.
        fitting = in_background(lambda: self._fitted(labels))
        wait([fitting], 0 if self._is_small else None)
        try:
            report = self._counted(about)
            found = quotes.candidates(self._posts, labels, report.focus)
        finally:
            self._themes = fitting.result()
        self._add_themes(report, self._themes)
        quotes.add_quotes(report, found, self._themes)
        if "truth" in self._posts.collect_schema():
            report.truth = self._truth(about.notes)
        if self._plan.drawn is not None:
            self._audit(report, self._plan.drawn.with_columns(**self._added))
        if self._spans:
            before, after, known = self._spans
            by = "group" if self._plan.by else None
            report.comparison = compare(self._all, self._labels, before, after, by, self._themes, known)
        return report

    def listed_posts(self, report: Report) -> Iterator[pl.DataFrame]:
        """Every post of the report that was made, with its theme. The most pressing come first."""
        for posts in quotes.most_pressing(self._posts, report.focus):
            yield from map(self._themes.assign, posts.iter_slices(ASSIGNED_AT_ONCE))

    def _counted(self, about: About) -> Report:
        time = pl.col("time")
        ends = self._posts.select(first=time.min(), last=time.max(), undated=time.null_count())
        first, last, undated = ends.collect().row(0)
        overall, timeline = self._slices(self._posts.with_columns(all=pl.lit(True)), "all")["True"], None
        if self._starts:
            starts = {self._period.name(start): start for start in self._starts}
            timeline = Timeline(self._period.words, self._period.seconds, starts, undated)
            timeline.standouts = find_standouts(overall.periods)
        return Report(
            about=about,
            overall=overall,
            distinct=distinct_shares(self._posts, self._labels),
            first=first,
            last=last,
            timeline=timeline,
            by=" and ".join(self._plan.by) or None,
            groups=self._slices(self._posts, "group") if self._plan.by else {},
            topics=self._slices(by_topic(self._posts), "topic") if self._topics else {},
        )

    def _slices(self, posts: pl.LazyFrame, key: str) -> dict[str, Slice]:
        """The shares for each value of a column, also without reposts and over time. The largest come first."""
        found = {name: one for (name,), one in shares(posts, self._labels, key).items()}
        found = dict(sorted(found.items(), key=lambda item: (item[0] == OTHER, -item[1].posts, item[0])))
        if self._has_reposts:
            original = shares(posts.filter(~pl.col("repost")), self._labels, key)
            for name, one in found.items():
                one.without_reposts = original.get((name,)) or Slice.of_counts({}, self._labels)
        dated = posts.drop_nulls("time")
        if len(found) > NAMES_OVER_TIME:
            worst = filter(None, (worst_of(found, label) for label in self._labels))
            dated = dated.filter(pl.col(key).is_in([*islice(found, NAMES_OVER_TIME), *worst]))
        for (start, name), one in sorted(shares(dated, self._labels, "period", key).items()):
            found[name].periods[self._period.name(start)] = one
        return {str(name): one for name, one in found.items()}

    def _fitted(self, labels: Sequence[str]) -> Themes:
        ignore = [*self._plan.ignore, *self._topics, *(self._names_of_groups() if self._plan.by else ())]
        # Themes that were fitted to one side of a comparison would all seem to have risen there.
        counted = self._plan.window.expr()
        compared = pl.col("time").is_between(self._spans[0][0], self._spans[1][1], "left") if self._spans else False
        posts = self._all.filter(counted | compared)
        return Themes(posts, labels, ignore, toward_topics=len(self._topics) > 1, counted=counted)

    def _add_themes(self, report: Report, themes: Themes) -> None:
        report.are_themes_sampled = themes.is_sample
        for label in themes.labels:
            report.overall.themes[label] = themes.of(label)
            periods, topics = themes.split(label, pl.col("period")), themes.split(label, TOPIC_NAMES)
            groups = themes.split(label, pl.col("group")) if self._plan.by else defaultdict(dict)
            for theme in report.overall.themes[label]:
                theme.periods = {self._period.name(start): count for start, count in periods[theme.phrase].items()}
                theme.groups, theme.topics = groups[theme.phrase], topics[theme.phrase]
        for label in {report.focus, "positive"}.intersection(themes.labels):
            for slices in (report.groups, report.topics):
                for name in filter(None, {*islice(slices, NAMES_WITH_THEMES), worst_of(slices, label)}):
                    is_group = slices is report.groups
                    own = themes.of(label, pl.col("group") == name) if is_group else themes.of_topic(label, name)
                    slices[name].themes[label] = [theme for theme in own if theme.phrase != name.lower()]

    def _names_of_groups(self) -> Iterator[str]:
        """The words of groups' names that their own posts use far more than others do, as they do a brand's."""
        posts = sample(self._posts.select("text", pl.col("group").cast(pl.String)), SAMPLED_POSTS)
        groups_named = defaultdict(list)
        for name in posts["group"].unique():
            for part in name.lower().split(" / "):
                for word in {*re.findall(r"[^\W\d_]{2,}", part), re.sub(r"\W", "", part)} - {""}:
                    groups_named[word].append(name)
        for word, names in groups_named.items():
            is_own, has_word = posts["group"].is_in(names), posts["text"].str.contains(mentioning([word]))
            own, other = (has_word.filter(side).to_numpy().sum() / max(side.sum(), 1) for side in (is_own, ~is_own))
            if own > 2 * other:
                yield word

    def _truth(self, notes: list[str]) -> Truth | None:
        spelled = {spelling: self._labels[place] for spelling, place in label_positions(self._labels).items()}
        truth, given = pl.col("truth"), self._posts.filter(pl.col("truth") != "")
        counts = given.group_by("truth", "label").len().collect().rows()
        if unmatched := sum(count for spelling, _, count in counts if spelling not in spelled):
            notes.append(f"The true labels of {counted(unmatched, 'post')} are none of the model's. See --label-map.")
        if not any(spelling in spelled for spelling, _, _ in counts):
            return None
        known = given.filter(truth.is_in(list(spelled)))
        theirs = shares(known.with_columns(label=truth.replace(spelled)), self._labels)[()]
        agreed = sum(count for spelling, label, count in counts if spelled.get(spelling) == label)
        return Truth(theirs, shares(known, self._labels)[()], agreed / theirs.posts)

    def _audit(self, report: Report, drawn: pl.DataFrame) -> None:
        from moodwire.analysis.audit import Auditor  # SciPy's optimisers are slow to import

        auditor = Auditor(drawn, self._labels)
        report.audit = auditor.audit(self._posts)
        for slices in (report.groups, report.topics):
            for name, one in slices.items():
                among = pl.col("group") == name if slices is report.groups else TOPIC_NAMES.list.contains(name)
                if audit := auditor.audit(self._posts, among):
                    one.audited = audit.shares


def _spans(frame: pl.LazyFrame, length: Period, until: float | None) -> tuple[Bounds, Bounds, Bounds]:
    """The earlier and the later span to compare, and the time that the posts cover, apart from stray dates."""
    time = pl.col("time")
    hours = frame.drop_nulls("time").group_by(hour=time // HOUR).agg(pl.len(), first=time.min(), last=time.max())
    if not len(known := hours.sort("hour").collect()):
        raise UsageError("The posts have no dates to compare by. If a column holds them, give --date-column.")
    usual = usual_span(known["hour"].to_numpy(), known["len"].to_numpy(), 2 * length.seconds / HOUR)
    known = known.filter(pl.col("hour").is_between(*usual))
    first, last = known["first"][0], known["last"][-1]
    last += DAY if are_only_dates(known["last"].tail(100).to_list(), length.zone) else 1
    # A pause that the posts also take elsewhere, as at night, is no sign that the data has not begun or ended.
    pause = min(np.diff(known["hour"].to_numpy()).max(initial=0) * HOUR, DAY, length.seconds // 4)
    first, midnight = first - pause, Period(DAY, length.zone).end(last - 1)
    if length.seconds >= DAY and midnight - last <= pause:
        last = midnight
    middle = length.before(end := last if until is None else round(until))
    return (length.before(middle), middle), (middle, end), (int(first), last)


def _with_other_topic(listed: list[str]) -> pl.Expr:
    """The column `topics`, with OTHER once in place of any that are not listed."""
    pair = pl.element().struct
    name = pl.when(pair["topic"].is_in(listed)).then(pair["topic"]).otherwise(pl.lit(OTHER))
    return pl.col("topics").list.eval(pl.struct(topic=name, label=pair["label"]).filter(name.is_first_distinct()))
