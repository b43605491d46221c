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


def listed(view: View, query: Query, cursor: str, count: int, by_urgency: bool) -> Listed:
    """Gives one page of the list. A cursor is `ARRIVED:SKIP`, so that later results do not shift the pages."""
    if not (position := re.fullmatch(r"(?:([0-9]{1,18}):([0-9]{1,9}))?", cursor)):
        raise UsageError("That is no cursor of this list. Reload the page.")
    selection = view.explorer.select(query)
    progress, segments = selection.read(selection.span), selection.segments()
    head = int(position[1] or max((segment.ids.last[0] for segment in segments), default=0))
    skip = int(position[2] or 0)

    def find_page() -> tuple[pl.Series, int, int, bool]:
        posts, is_earlier = _with_label(selection.posts(), query), pl.col("arrived") <= head
        is_cut = bool(by_urgency or query.theme) and posts.select(pl.len()).collect().item() > MOST_RANKED
        if is_cut:
            posts = posts.filter(
                pl.col("time") >= posts.select(pl.col("time").top_k(MOST_RANKED).min()).collect().item()
            )
        if query.theme:
            posts = _with_theme(view, selection, posts).collect().lazy()
        total, newer = posts.select(total=is_earlier.sum(), newer=(~is_earlier).sum()).collect().row(0)
        posts = posts.filter(is_earlier)
        ordered = (
            pressing(posts, selection.focus) if by_urgency else posts.sort("time", "arrived", "number", descending=True)
        )
        return ordered.select("number").slice(skip, count).collect().to_series(), total, newer, is_cut

    name = selection.name, query.label, query.theme, by_urgency, head, skip, count, progress == 1
    numbers, total, newer, is_cut = view.explorer.pages.get(selection, name, selection.state(), find_page)
    rows = cache.look_up(segments, numbers)
    posts, search = _shown_rows(segments, rows), Filter(search=_highlighted(view, selection))
    for post, model, given in zip(
        posts, rows["model"], labels.labels_of(view.store, rows["key"].to_list()), strict=True
    ):
        post.words, post.found = [] if post.reason else view.explain(model, post.text), search.found_in(post.text)
        post.corrected = given.label if given else None
    older = f"{head}:{skip + count}" if skip + count < total else None
    return Listed(posts, total, newer, is_cut, f"{head}:{skip}", older, progress)


def drawn(view: View, query: Query) -> Drawn:
    """Draws some random posts of the selection that no earlier draw has labelled."""
    selection = view.explorer.select(query)
    span, words = selection.span, (query.search,) if query.search else ()
    draw = Draw(span.since, span.until, query.topic, words, time.time())
    if (progress := selection.read(span)) < 1:
        return Drawn([], draw, progress)
    segments, candidates = (
        selection.segments(),
        sample(selection.posts().select("number", "key"), CANDIDATES, seed=None),
    )
    given = labels.labels_of(view.store, candidates["key"].to_list())
    waiting = candidates["number"].filter(pl.Series([not (one and one.draw) for one in given], dtype=pl.Boolean))
    return Drawn(_shown_rows(segments, cache.look_up(segments, waiting.head(DRAWN_AT_ONCE))), draw, 1)


def give_label(view: View, ref: str, given: str | None, draw: Draw | None) -> None:
    page, _, key = ref.rpartition(" ")
    if not (post := next(view.explorer.cache.results_of(cache.Page.parse(page, view.store), [key]), None)):
        raise RefusedError(410, "That post is no longer retained, so it cannot be labelled.")
    labels.give(view.store, post, given, draw)


def tried(view: View, text: str) -> ShownPost:
    result = next(label(view.live_model(), [Posts({"text": [text]})]))
    post = _shown(frame_of(result, cache.CACHED).row(0, named=True))
    post.words = [] if post.reason else view.explain(result.predictions.model, text)
    return post


def write_csv(view: View, query: Query, path: Path) -> None:
    """Writes what `export` would. With a topic, each post has its label toward that topic, as on the page."""
    selection = view.explorer.select(query)
    selection.read_all()

    def batches() -> Iterator[Results]:
        for segment in selection.segments():
            posts = cache.frame([segment], query.topic, query.search).filter(during(selection.span))
            rows = _with_theme(view, selection, _with_label(posts, query)).select("arrived", "key", page=cache.PAGE)
            for _, page, keys in rows.group_by("arrived", "page").agg("key").collect().sort("arrived").iter_rows():
                yield from selection.cache.results_of(segment.pages[page], keys)

    def toward_topic(batch: Results) -> Results:
        return Results(batch.posts, split_by_topic(batch.posts, batch.predictions)[query.topic][1])

    write_results(path, map(toward_topic, batches()) if query.topic else batches())


def write_report(view: View, query: Query, path: Path) -> None:
    """Writes the page that `report` would, with the audit that the dashboard shows."""
    from moodwire.reports.build import ReportPlan, make_report
    from moodwire.reports.figures import About
    from moodwire.reports.pages import report_page, write_page

    selection = view.explorer.select(query)
    selection.read_all()
    posts, span = _with_theme(view, selection, _with_label(selection.posts(), query)), selection.span
    if not (models := posts.select("model").unique(maintain_order=True).collect()["model"].to_list()):
        raise RefusedError(404, "No retained post matches, so there is nothing to report on. Select more.")
    parts = {"pipeline": view.store.name, "topic": query.topic, "label": query.label, "theme": query.theme}
    name = ", ".join(f"{kind} {value}" for kind, value in (parts | {"words": query.search}).items() if value)
    ends = (f"{word} {show_time(1000 * end)}" for word, end in (("from", span.since), ("until", span.until)) if end)
    notes = [GONE_NOTE] if is_trimmed(selection.locate(span)) else []
    about = About(name, " ".join(ends) or None, models=models, notes=notes)
    classes = list(dict.fromkeys(chain.from_iterable(selection.cache.classes[model] for model in models)))
    audit = findings.drawn_posts(selection, [] if query.label else labels.all_labels(view.store))
    audit = audit.filter(findings.drawn_for(query.topic))
    plan = ReportPlan(ignore=selection.names, drawn=audit if len(audit) >= FEWEST_JUDGING else None)
    write_page(path, report_page(make_report(posts, classes, about, plan)))


def _with_label(posts: pl.LazyFrame, query: Query) -> pl.LazyFrame:
    return posts.filter(label=query.label) if query.label else posts


def _with_theme(view: View, selection: Selection, posts: pl.LazyFrame) -> pl.LazyFrame:
    if not selection.query.theme:
        return posts
    themes = view.explorer.analysis(selection).themes
    return posts.filter(themes.expr() == selection.query.theme if themes else False)


def _highlighted(view: View, selection: Selection) -> str:
    """Gives the search, with the terms of any chosen theme."""
    query = selection.query
    themes = view.explorer.analysis(selection).findings.themes.get(query.label, []) if query.theme else []
    return " ".join([query.search, *(term for theme in themes if theme.phrase == query.theme for term in theme.terms)])


def _shown_rows(segments: list[cache.Segment], rows: pl.DataFrame) -> list[ShownPost]:
    return [_shown(row, f"{cache.page_of(segments, row['number'])} {row['key']}") for row in rows.iter_rows(named=True)]


def _shown(row: dict[str, Any], ref: str = "") -> ShownPost:
    text, topics = unescaped(row["text"]), {pair["topic"]: pair["label"] for pair in row["topics"] or ()}
    return ShownPost(
        key=row["key"],
        ref=ref,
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
