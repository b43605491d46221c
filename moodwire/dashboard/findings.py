"""What only a selection's posts can tell: intervals, themes, the change from the span before, and audited shares."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from moodwire.admission.mapper import unescaped
from moodwire.analysis.audit import FEWEST_IN_GROUP, MOST_AVERAGED, Auditor
from moodwire.analysis.compare import compare
from moodwire.analysis.figures import Comparison, Estimate, Share, Theme
from moodwire.analysis.filter import Filter
from moodwire.analysis.frame import by_topic, frame_of, sample
from moodwire.analysis.periods import period_of
from moodwire.analysis.shares import distinct_shares, shares
from moodwire.analysis.themes import Themes
from moodwire.dashboard import cache
from moodwire.dashboard.query import Span
from moodwire.dashboard.selection import Selection, during
from moodwire.dashboard.timeline import is_trimmed, posts_in
from moodwire.posts import TIME_FIELD, Posts
from moodwire.results import UNKNOWN, Predictions, Results
from moodwire.sheets import FEWEST_JUDGING
from moodwire.store import quotes
from moodwire.store.labels import Draw, Label, all_labels

MOST_LABELS_WITH_THEMES = 6
TREND_POINTS = 12
THEMED_POSTS = 60_000
MOST_MISSING = 0.02
"""With more than this share of a span's posts gone, the rest say too little about the shares that are shown."""
LEAST_COVERED = 0.9
"""A draw's labels audit a selection only if this share of its posts had a chance to be drawn."""


class ShownTheme(Theme, kw_only=True):
    trend: list[int]
    """Its posts over time, in groups of the bars that a chart of the span has."""


class Findings(Struct):
    themes: dict[str, list[ShownTheme]]
    intervals: dict[str, Share]
    comparison: Comparison | None
    not_retained: int
    distinct: dict[str, float] = {}
    """The shares with each text counted once."""
    labels_needed: int = FEWEST_JUDGING
    random_labels: int = 0
    audited: dict[str, Estimate] = {}
    audited_topics: dict[str, dict[str, Estimate]] = {}
    last_draw: Draw | None = None
    """Where random labels were last given, if they cannot audit this selection."""


@dataclass(frozen=True)
class Analysis:
    findings: Findings
    themes: Themes | None


def findings_of(selection: Selection) -> Findings | None:
    """Gives what the selection's posts show, once all of them are in the cache."""
    store, audits = selection.view.store, selection.memos["audits"]
    name = selection.name, _themed_labels(selection), quotes.changes(store)
    if selection.query.is_quick:
        at_hand: Findings | None = audits.peek(name)
        return at_hand
    found = analysis_of(selection).findings
    return audits.get(name, found, lambda: _audited(selection, found, all_labels(store)))


def analysis_of(selection: Selection) -> Analysis:
    """Gives the themes and the findings without an audit. While a theme is chosen, they are not fitted again."""
    name, analyses = (selection.name, _themed_labels(selection)), selection.memos["analyses"]
    held: Analysis | None = analyses.peek(name) if selection.query.theme else None
    return held or analyses.get(name, selection.state(), lambda: _analyse(selection))


def _themed_labels(selection: Selection) -> tuple[str, ...]:
    """Chooses the labels whose themes are shown. Neutral posts have theirs only on request."""
    totals = selection.rollups.totals.get("", {})
    commonest = sorted(set(selection.classes) - {"neutral"}, key=lambda label: (-totals.get(label, 0), label))
    shown = {*commonest[:MOST_LABELS_WITH_THEMES], selection.query.label}
    return tuple(label for label in selection.classes if label in shown)


def _analyse(selection: Selection) -> Analysis:
    posts, labels = selection.posts(), _themed_labels(selection)
    gone, is_whole = _gone(selection, selection.span)
    whole = shares(posts, selection.classes)[()]
    intervals = whole.labels if is_whole and whole.labelled else {}
    if not any(whole.labels[label].count for label in labels):
        return Analysis(Findings({}, intervals, None, gone), None)
    share = min(THEMED_POSTS / whole.posts, 1)
    sampled = selection.posts(share=share).select("text", "label", "confidence", "cluster", "time", "topics")
    themes = Themes(sampled.collect(), labels, selection.names)
    slots = selection.rollups.timeline_of(selection.span).slots
    size = math.ceil(len(slots) / TREND_POINTS)
    starts = sorted({slot.since for slot in (slots[0], *slots[-size::-size])})  # so that the latest group is whole
    shown = {label: _shown(themes, label, share, starts) for label in labels}
    comparison = _comparison(selection, themes) if is_whole else None
    distinct = {label: one.share for label, one in distinct_shares(posts, selection.classes).labels.items() if is_whole}
    return Analysis(Findings(shown, intervals, comparison, gone, distinct), themes)


def _gone(selection: Selection, span: Span) -> tuple[int, bool]:
    """Counts a span's posts that retention has dropped, and tells whether enough are left to speak for it."""
    if not is_trimmed(selection.locate(span)):
        return 0, True
    if not (series := selection.rollups.exactly(span)):
        return 0, False
    retained = cache.frame(selection.segments(span)).filter(during(span)).select(pl.len()).collect().item()
    gone = max(posts_in(series) - retained, 0)
    return gone, gone <= MOST_MISSING * posts_in(series)


def _shown(themes: Themes, label: str, share: float, starts: list[int]) -> list[ShownTheme]:
    """Lists a label's themes, which were found in this `share` of the posts."""
    parts = themes.split(label, period_of(starts))
    topics = themes.split(label, pl.col("topics").list.eval(pl.element().struct["topic"]))
    return [
        ShownTheme(
            theme.phrase,
            round(theme.posts / share),
            theme.share,
            theme.terms,
            list(map(unescaped, theme.examples)),
            topics={topic: round(posts / share) for topic, posts in topics[theme.phrase].items()},
            trend=[parts[theme.phrase].get(part, 0) for part in starts],
        )
        for theme in themes.of(label)
    ]


def _comparison(selection: Selection, themes: Themes) -> Comparison | None:
    before, now = selection.before, int(selection.rollups.now) + 1
    if not (before and selection.segments(before) and _gone(selection, before)[1]):
        return None
    posts = pl.concat([selection.posts(before), selection.posts()])
    bounds = (before.since, selection.span.since), (selection.span.since, min(selection.span.end(now), now))
    known = selection.rollups.timeline_of(Span()).span
    found = compare(
        posts.drop("topics") if selection.query.topic else posts,
        selection.classes,
        *bounds,
        themes=themes,
        known=(known.since, known.end(now)),
    )
    return found if found.labels else None


def drawn_posts(selection: Selection, labels: Sequence[Label]) -> pl.DataFrame:
    """Gives the selection's posts that people have labelled at random, each with the topic that it was `drawn_for`.

    They have what the model had said before it could learn from them. Those that it called `unknown` are in no share,
    so they are in no audit either. A draw counts only if nearly all the selected posts had a chance in it.
    """
    posts = selection.posts(any_topic=True)
    classes = {selection.cache.classes[model] for model in posts.select("model").unique().collect()["model"]}
    alike = [label for label in labels if classes == {tuple(label.probabilities)} and label.said != UNKNOWN]
    draws = {label.draw for label in alike if label.draw and " ".join(label.draw.words) in ("", selection.query.search)}
    times = sample(posts.select("time", "arrived"), 5000)
    covering = {draw for draw in draws if _share_with_a_chance(times, draw) >= LEAST_COVERED}
    if not (drawn := [label for label in alike if label.draw in covering]):
        return cache.EMPTY.with_columns(drawn_for=pl.lit(""))
    [names] = classes
    columns = {"text": "text", "topics": "topics", TIME_FIELD: "time", "truth": "label"}
    cells = {column: [getattr(label, field) for label in drawn] for column, field in columns.items()}
    cells["drawn_for"] = [label.draw.topic for label in drawn if label.draw]
    codes = np.array([names.index(label.said) for label in drawn], np.int16)
    said = Predictions("", names, codes, np.array([list(label.probabilities.values()) for label in drawn]))
    rows = frame_of(Results(Posts(cells), said), (*cache.CACHED, "truth", "drawn_for"))
    return rows.filter(during(selection.span), Filter(search=selection.query.search).expr())


def _share_with_a_chance(posts: pl.DataFrame, draw: Draw) -> float:
    had_chance = during(Span(draw.since, draw.until)) & (pl.col("arrived") <= 1000 * draw.at)
    return posts.select(had_chance.mean()).item() or 0


def drawn_for(topic: str) -> pl.Expr:
    """Chooses a topic's posts. Of drawn ones, it keeps those that are a uniform sample of them."""
    return Filter(topics=(topic,) if topic else ()).expr() & pl.col("drawn_for").is_in(["", topic])


def _audited(selection: Selection, findings: Findings, labels: Sequence[Label]) -> Findings:
    """Adds the audited shares of the selection, and of each topic with enough random labels."""
    draws = [label.draw for label in labels if label.draw]
    if not (draws and findings.intervals):
        return findings
    drawn, topic = drawn_posts(selection, labels), selection.query.topic
    own = len(drawn.filter(drawn_for(topic)))
    needed = FEWEST_IN_GROUP if topic and len(drawn) >= FEWEST_JUDGING else FEWEST_JUDGING
    findings = replace(findings, random_labels=own, labels_needed=needed, last_draw=None if own else draws[-1])
    if len(drawn) < FEWEST_JUDGING:
        return findings
    posts = selection.posts(any_topic=True).filter(pl.col("label") != UNKNOWN)
    population = sample(posts.select("label", "probabilities", "topics", "model"), MOST_AVERAGED)
    population = population.with_columns(drawn_for=pl.lit(""))
    auditor = Auditor(drawn, selection.cache.classes[population["model"][0]])
    groups: dict[str, pl.Expr | None] = {"": drawn_for("") if drawn["drawn_for"].max() else None}
    groups |= {name: drawn_for(name) for name in by_topic(drawn).collect()["topic"].unique()}
    audits = {name: audit.shares for name, where in groups.items() if (audit := auditor.audit(population, where))}
    return replace(findings, audited=audits.get(topic, {}) if own >= needed else {}, audited_topics=audits)
