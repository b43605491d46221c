"""The work of `report`: reading files or a pipeline into a frame, and making a report or a sheet of that."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from moodwire.analysis.filter import Filter, requiring
from moodwire.analysis.frame import COLUMNS, Table, frame_of
from moodwire.analysis.periods import Period
from moodwire.errors import ModelError, SourceError, UsageError
from moodwire.export import sheets
from moodwire.export.writers import Columns, write_tables
from moodwire.grouping import CLOCK_SLACK_SECONDS
from moodwire.models.classifier import Classifier
from moodwire.models.labelling import label, toward_topics
from moodwire.models.unknowns import Unknowns
from moodwire.posts import Posts
from moodwire.producer.options import SourceOptions
from moodwire.reports.build import Reporter, ReportPlan
from moodwire.reports.figures import About, Report
from moodwire.reports.wording import counted, show_moment, window_name
from moodwire.results import Results
from moodwire.threads import overlapped
from moodwire.times import Time, to_id

if TYPE_CHECKING:
    from moodwire.store.store import Store

THREADS = 2
HELD_BYTES = 240 << 20
"""Room in memory for about a million posts."""
ROW_FIELD = "moodwire_row"
NOTED_OPTIONS = ("text_column", "label_column", "label_map", "date_column", "exclude", "lang", "no_reposts", "limit")


@dataclass(frozen=True)
class Request:
    """What a user asks of a report, as they wrote it."""

    options: SourceOptions
    by: Sequence[str] = ()
    every: str | None = None
    compare: str | None = None
    since: Time | None = None
    until: Time | None = None
    where: tuple[tuple[str, str], ...] = ()
    audit: Sequence[str] = ()
    """The paths of filled-in sheets."""
    title: str | None = None

    def __post_init__(self) -> None:
        _ = self.plan  # so that a mistake is reported before any post is read

    @cached_property
    def plan(self) -> ReportPlan:
        zone = self.options.tz
        since, until = (None if end is None else to_id(end, zone=zone)[0] / 1000 for end in (self.since, self.until))
        if since is not None and until is not None and until < since:
            raise UsageError(f"The window ends ({self.until}) before it starts ({self.since}). Swap since and until.")
        every, compare = (Period.parse(length, zone) if length else None for length in (self.every, self.compare))
        # Times are whole seconds, so the window takes in the seconds that it starts and ends in.
        window = Filter(since=since and math.floor(since), until=until and math.ceil(until))
        return ReportPlan(self.by, every, zone, window, compare, [value for _, value in self.where])

    @property
    def fields(self) -> list[str]:
        return list(dict.fromkeys([*self.by, *(name for name, _ in self.where)]))

    @property
    def reading(self) -> SourceOptions:
        """The options, with all that a report needs of a file's reader."""
        return replace(self.options, needs_dates=True, wanted_columns=tuple(self.fields))

    def noted(self) -> dict[str, Any]:
        """The options that were given and that bear on the figures."""
        given = {
            **{name: getattr(self, name) for name in ("by", "every", "compare")},
            **{name: end and str(end) for name, end in (("since", self.since), ("until", self.until))},
            "where": [f"{name}={value}" for name, value in self.where],
            "audit": [Path(path).name for path in self.audit],
            **{name: getattr(self.options, name) for name in NOTED_OPTIONS},
        }
        return {name: value for name, value in given.items() if value}


@dataclass
class Source:
    """The results that a request is about. They can be read once."""

    name: str
    request: Request
    batches: Iterable[Results]
    account: Callable[[], list[str]]
    """What was skipped. It is complete once the batches have been read."""
    find_model: Callable[[str], Classifier]
    """By the id that results carry."""
    topics: Mapping[str, Sequence[str]]
    model_name: str | None = None
    count: int = 0
    """The rows in the window that have been read."""
    _models: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The labels of each model that gave a result."""
    _repeats: int = 0
    _empty: int = 0

    @classmethod
    def of_posts(
        cls, name: str, request: Request, batches: Iterable[Posts], model: Classifier, account: Callable[[], list[str]]
    ) -> Self:
        labelled = overlapped(lambda posts: next(label(model, [posts])), batches, THREADS)
        return cls(name, request, (results for _, results in labelled), account, lambda _: model, request.options.track)

    @classmethod
    def of_pipeline(cls, store: "Store", request: Request, partial: bool = False, wait: bool = False) -> Self:
        from moodwire.export.job import Export
        from moodwire.lookup import find_stored_model
        from moodwire.store.topics import tracked_terms
        from moodwire.store.window import TrimWatch, Window

        def arrived_from(seconds: float) -> Window:
            return Window((round(max(seconds, 0) * 1000), 0), None, partial)

        plan, options = request.plan, request.options
        first = (plan.window.since or 0) - (2 * plan.compare.seconds if plan.compare else 0)
        # A post arrives at any time after it is written, or just before if its clock is fast. That slack is given up
        # where the cap has cut into it, or the --since that the message about a hole suggests would be refused too.
        window = arrived_from(first - CLOCK_SLACK_SECONDS)
        if TrimWatch(store, "results", replace(window, partial=True)).dropped:
            window = arrived_from(first)
        export = Export(store, window, wait=wait)
        find_model = cache(lambda name: find_stored_model(name, lambda: store))
        batches = _filtered(export, options)
        if len(options.track) > 1:
            batches = (_read_toward_topics(batch, find_model) for batch in batches)
        topics = options.track or tracked_terms(store)
        return cls(f"pipeline {store.name}", request, batches, export.notes, find_model, topics)

    def report(self, posts: Path | None = None, labels: tuple[str, ...] = (), exact: bool = False) -> Report:
        """With `posts`, it also writes the posts to that file, the most pressing first: all, or those with `labels`."""
        request = self.request
        filled = sheets.read_filled(request.audit, request.options.label_map) if request.audit else None
        about = About(self.name, window_name(request.since, request.until), request.title)
        about.model_name, about.options = self.model_name, request.noted()
        about.topics = {name: list(terms) for name, terms in self.topics.items()}
        frame = self._read({*COLUMNS, "truth", *(["probabilities"] if filled else [])}, about.notes)
        about.models = list(self._models)
        terms = [term for terms in self.topics.values() for term in terms]
        plan = replace(request.plan, ignore=[*request.plan.ignore, *terms])
        if filled:
            plan = replace(plan, drawn=self._drawn(filled, frame.filter(plan.window.expr()), about.notes))
        known = list({name: None for names in self._models.values() for name in names})
        Filter(labels).require_labels(known)
        reporter = Reporter(frame, known, plan)
        report = reporter.report(about)
        report.repeats, report.empty = self._repeats, min(self._empty, report.overall.unknown)
        if posts:
            chosen = (rows.filter(Filter(labels).expr()) for rows in reporter.listed_posts(report))
            write_tables(posts, map(_as_table, chosen), exact)
        return report

    def sheet(self, plan: sheets.SheetPlan) -> sheets.Sheet:
        notes: list[str] = []
        frame = self._read({*sheets.COLUMNS, "time", "topics"}, notes)
        sheet = sheets.draw(frame.filter(self.request.plan.window.expr()), plan, self.request.by)
        return sheet._replace(notes=[*notes, *sheet.notes])

    def _read(self, names: Collection[str], notes: list[str]) -> pl.LazyFrame:
        """Gives each post once, also those outside the window, and adds to `notes` what was left out."""
        request, unknowns, names = self.request, Unknowns(), sorted({*names, "post"})
        chosen = Filter(where=request.where).apply(requiring(self.batches, request.fields))
        window = request.plan.window
        table = Table(HELD_BYTES)
        for batch, rows in overlapped(lambda batch: frame_of(batch, names, request.by), filter(len, chosen), 1):
            table.add(rows)
            inside = batch.predictions
            if window != Filter():
                inside = inside.take(rows.with_row_index().filter(window.expr())["index"].to_list())
            unknowns.add(inside)
            self._models[batch.predictions.model] = batch.predictions.classes
            self.count += len(inside)
        if table.rows:
            table.drop_repeats()
        self._empty = unknowns.empty
        left_out, why = _outside(table.scan(), request) if table.rows else (0, [])
        notes += [*why, *self.account(), *unknowns.notes()]
        if request.where and not table.rows:
            asked = ", ".join(f"{name}={value}" for name, value in request.where)
            raise SourceError(f"No post in {self.name} matches {asked}. To see a column's values, give it to --by.")
        if left_out == table.rows:
            raise SourceError(" ".join([f"There are no posts to report on in {self.name}.", *notes]))
        self._repeats = self.count - (table.rows - left_out)
        return table.scan()

    def _drawn(self, filled: sheets.FilledSheet, posts: pl.LazyFrame, notes: list[str]) -> pl.DataFrame:
        if len(set(self._models.values())) > 1:
            raise UsageError("These results come from models with different labels. Audit one model's window.")
        models = []
        for model_id in self._models:
            with suppress(ModelError):  # A worker may have used a file that the registry never saw.
                models.append(self.find_model(model_id))
        drawn = filled.unseen_by(models).among(posts, self._repeats)
        if unused := filled.rows["truth"].count() - drawn["truth"].count():
            why = "are not among these posts, or the model was trained on them"
            notes.append(f"The audit leaves out {unused:,} of the labelled random rows, which {why}.")
        return drawn


def _outside(frame: pl.LazyFrame, request: Request) -> tuple[int, list[str]]:
    """How many posts the window leaves out, and notes that say so."""
    time, notes = pl.col("time"), []
    ends = frame.filter(~request.plan.window.expr()).select(pl.len(), time.count(), first=time.min(), last=time.max())
    count, dated, *span = ends.collect().row(0)
    if dated:
        first, last = (show_moment(end, request.options.tz) for end in span)
        notes.append(f"Left out {counted(dated, 'post')} from outside the window, written {first} to {last}.")
    if count > dated:
        notes.append(f"Left out {counted(count - dated, 'post')} with no date, as --since and --until go by date.")
    return count, notes


def _as_table(posts: pl.DataFrame) -> Columns:
    written = pl.from_epoch("time").dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    topics = pl.col("topics").list.eval(pl.element().struct["topic"]).list.join(",")
    first = "id", "text", "label", pl.col("theme").fill_null(""), "confidence", "copies", "author", "url"
    return posts.select(*first, pl.col("^group$"), topics, created_at=written).to_dict(as_series=False)


def _filtered(batches: Iterable[Results], options: SourceOptions) -> Iterator[Results]:
    chosen, count = options.filter(), 0
    for batch in batches:
        posts = chosen.apply(batch.posts.with_columns(batch.posts.columns | {ROW_FIELD: list(range(len(batch)))}))
        if options.limit is not None:
            posts = posts[: options.limit - count]
        rows = posts.columns.pop(ROW_FIELD)
        yield Results(posts, batch.predictions.take(rows))
        if (count := count + len(rows)) == options.limit:
            return


def _read_toward_topics(batch: Results, find_model: Callable[[str], Classifier]) -> Results:
    """The workers did not know the report's own topics, so the model that they used reads the posts toward those."""
    with suppress(ModelError):  # A worker may have used a file that the registry never saw.
        if "topics" in batch.posts.columns and (model := find_model(batch.predictions.model)).reads_toward:
            batch.predictions.toward = toward_topics(model, batch.posts, batch.predictions)
    return batch
