"""A selection's posts: listed a page at a time, drawn at random, labelled by people, and written to a file."""

import re
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
from msgspec import Struct

from moodwire.admission.mapper import unescaped
from moodwire.analysis.filter import Filter
from moodwire.analysis.frame import frame_of, pressing, sample
from moodwire.dashboard import cache, findings
from moodwire.dashboard.query import Query
from moodwire.dashboard.selection import Selection, during
from moodwire.dashboard.timeline import is_trimmed
from moodwire.dashboard.view import View
from moodwire.errors import UsageError
from moodwire.export.output import write_results
from moodwire.grouping import split_by_topic
from moodwire.models.labelling import label
from moodwire.posts import Posts
from moodwire.reports.build import ReportPlan, make_report
from moodwire.reports.figures import About
from moodwire.reports.pages import report_page, write_page
from moodwire.results import Results
from moodwire.sheets import FEWEST_JUDGING
from moodwire.store import labels
from moodwire.store.labels import Draw
from moodwire.times import show_time
from moodwire.web.bodies import RefusedError

LONGEST_SHOWN = 1000
MOST_RANKED = 200_000
"""A theme's posts, and the most pressing ones, are looked for among this many of the latest."""
DRAWN_AT_ONCE, CANDIDATES = 20, 2000
GONE_NOTE = "Retention has dropped some posts of this span, and the report leaves them out."


class ShownPost(Struct):
    key: str | None
    ref: str
    """What the page sends to label this post."""
    text: str
    label: str
    confidence: float
    reason: str | None
    toward: dict[str, str]
    time: int | None
    author: str
    url: str
    topics: list[str]
    is_repost: bool
    words: list[str] = []
    """Those that spoke for the label."""
    found: list[str] = []
    """Those that the search or the theme found."""
    corrected: str | None = None


class Labelling(Struct):
    post: str
    """The post's `ref`."""
    label: str | None
    draw: Draw | None = None


class Trial(Struct):
    text: str


class Listed(Struct):
    posts: list[ShownPost]
    total: int
    newer: int
    """How many more have come since the cursor's first page was shown."""
    is_cut: bool
    """Whether only the latest posts were ranked."""
    cursor: str
    older: str | None
    progress: float


class Drawn(Struct):
    posts: list[ShownPost]
    draw: Draw
    progress: float


def listed(selection: Selection) -> Listed:
    """Gives one page of the list. A cursor is `ARRIVED:SKIP`, so that later results do not shift the pages."""
    view, query = selection.view, selection.query
    if not (position := re.fullmatch(r"(?:([0-9]{1,18}):([0-9]{1,9}))?", query.cursor)):
        raise UsageError("That is no cursor of this list. Reload the page.")
    progress, segments = selection.read(selection.span), selection.segments()
    head = int(position[1] or max((segment.ids.last[0] for segment in segments), default=0))
    skip = int(position[2] or 0)
    name = selection.name, query.label, query.theme, query.by_urgency, head, skip, query.count, progress == 1
    page = selection.memos["pages"].get(name, selection.state(), lambda: _find_page(selection, head, skip))
    numbers, total, newer, is_cut = page
    rows, search = cache.look_up(segments, numbers), Filter(search=_highlighted(selection))
    posts, corrections = list(map(_shown, rows)), labels.labels_of(view.store, [row["key"] for row in rows])
    for post, row, given in zip(posts, rows, corrections, strict=True):
        post.words = [] if post.reason else view.explain(row["model"], post.text)
        post.found, post.corrected = search.found_in(post.text), given.label if given else None
    older = f"{head}:{skip + query.count}" if skip + query.count < total else None
    return Listed(posts, total, newer, is_cut, f"{head}:{skip}", older, progress)


def _find_page(selection: Selection, head: int, skip: int) -> tuple[pl.Series, int, int, bool]:
    """Gives the numbers of a page's rows, and the `total`, `newer` and `is_cut` of its list."""
    query, is_earlier = selection.query, pl.col("arrived") <= head
    posts = _with_label(selection.posts(), query)
    if is_cut := bool(query.by_urgency or query.theme) and posts.select(pl.len()).collect().item() > MOST_RANKED:
        oldest = posts.select(pl.col("time").top_k(MOST_RANKED).min()).collect().item()
        posts = posts.filter(pl.col("time") >= oldest)
    if query.theme:
        posts = _with_theme(selection, posts).collect().lazy()
    total, newer = posts.select(total=is_earlier.sum(), newer=(~is_earlier).sum()).collect().row(0)
    posts = posts.filter(is_earlier)
    latest_first = posts.sort("time", "arrived", "number", descending=True)
    ordered = pressing(posts, selection.focus) if query.by_urgency else latest_first
    return ordered.select("number").slice(skip, query.count).collect().to_series(), total, newer, is_cut


def drawn(selection: Selection) -> Drawn:
    """Draws some random posts of the selection that no earlier draw has labelled."""
    span, query = selection.span, selection.query
    draw = Draw(span.since, span.until, query.topic, (query.search,) if query.search else (), time.time())
    if (progress := selection.read(span)) < 1:
        return Drawn([], draw, progress)
    segments = selection.segments()
    candidates = sample(selection.posts().select("number", "key"), CANDIDATES, seed=None)
    given = labels.labels_of(selection.view.store, candidates["key"].to_list())
    waiting = candidates["number"].filter(pl.Series([not (one and one.draw) for one in given], dtype=pl.Boolean))
    return Drawn(list(map(_shown, cache.look_up(segments, waiting.head(DRAWN_AT_ONCE)))), draw, 1)


def give_label(view: View, given: Labelling) -> None:
    page, _, key = given.post.rpartition(" ")
    if not (post := next(view.cache.results_of(cache.Page.parse(page, view.store), [key]), None)):
        raise RefusedError(410, "That post is no longer retained, so it cannot be labelled.")
    labels.give(view.store, post, given.label, given.draw)


def tried(view: View, trial: Trial) -> ShownPost:
    result = next(label(view.live_model(), [Posts({"text": [trial.text]})]))
    post = _shown(frame_of(result, cache.CACHED).row(0, named=True))
    post.words = [] if post.reason else view.explain(result.predictions.model, trial.text)
    return post


def write_csv(selection: Selection, path: Path) -> None:
    """Writes what `export` would. With a topic, each post has its label toward that topic, as on the page."""
    query = selection.query
    selection.read_all()

    def batches() -> Iterator[Results]:
        for segment in selection.segments():
            posts = cache.frame([segment], query.topic, query.search).filter(during(selection.span))
            rows = _with_theme(selection, _with_label(posts, query)).select("arrived", "key", page=cache.PAGE)
            for _, page, keys in rows.group_by("arrived", "page").agg("key").collect().sort("arrived").iter_rows():
                yield from selection.cache.results_of(segment.pages[page], keys)

    def toward_topic(batch: Results) -> Results:
        return Results(batch.posts, split_by_topic(batch.posts, batch.predictions)[query.topic][1])

    write_results(path, map(toward_topic, batches()) if query.topic else batches())


def write_report(selection: Selection, path: Path) -> None:
    """Writes the page that `report` would, with the audit that the dashboard shows."""
    query, store = selection.query, selection.view.store
    selection.read_all()
    posts, span = _with_theme(selection, _with_label(selection.posts(), query)), selection.span
    if not (models := posts.select("model").unique(maintain_order=True).collect()["model"].to_list()):
        raise RefusedError(404, "No retained post matches, so there is nothing to report on. Select more.")
    parts = {"pipeline": store.name, "topic": query.topic, "label": query.label, "theme": query.theme}
    name = ", ".join(f"{kind} {value}" for kind, value in (parts | {"words": query.search}).items() if value)
    ends = (f"{word} {show_time(1000 * end)}" for word, end in (("from", span.since), ("until", span.until)) if end)
    notes = [GONE_NOTE] if is_trimmed(selection.locate(span)) else []
    about = About(name, " ".join(ends) or None, models=models, notes=notes)
    classes = list(dict.fromkeys(chain.from_iterable(selection.cache.classes[model] for model in models)))
    audit = findings.drawn_posts(selection, [] if query.label else labels.all_labels(store))
    audit = audit.filter(findings.drawn_for(query.topic))
    plan = ReportPlan(ignore=selection.names, drawn=audit if len(audit) >= FEWEST_JUDGING else None)
    write_page(path, report_page(make_report(posts, classes, about, plan)))


def _with_label(posts: pl.LazyFrame, query: Query) -> pl.LazyFrame:
    return posts.filter(label=query.label) if query.label else posts


def _with_theme(selection: Selection, posts: pl.LazyFrame) -> pl.LazyFrame:
    if not selection.query.theme:
        return posts
    themes = findings.analysis_of(selection).themes
    return posts.filter(themes.expr() == selection.query.theme if themes else False)


def _highlighted(selection: Selection) -> str:
    """Gives the search, with the terms of any chosen theme."""
    query = selection.query
    themes = findings.analysis_of(selection).findings.themes.get(query.label, []) if query.theme else []
    return " ".join([query.search, *(term for theme in themes if theme.phrase == query.theme for term in theme.terms)])


def _shown(row: dict[str, Any]) -> ShownPost:
    text, topics = unescaped(row["text"]), {pair["topic"]: pair["label"] for pair in row["topics"] or ()}
    return ShownPost(
        key=row["key"],
        ref=row.get("ref", ""),
        text=text if len(text) <= LONGEST_SHOWN else f"{text[:LONGEST_SHOWN]}…",
        label=row["label"],
        confidence=row["confidence"],
        reason=row["reason"],
        toward=topics if set(topics.values()) - {row["label"]} else {},
        time=row["time"],
        author=(row["author"] or "")[:LONGEST_SHOWN],
        url=(row["url"] or "")[:LONGEST_SHOWN],
        topics=list(topics),
        is_repost=row["repost"],
    )
