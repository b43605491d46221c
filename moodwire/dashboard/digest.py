"""What a scan learns of a selection's posts beyond their counts: intervals, themes and a uniform sample.

The sums are the report's. Once a digest is finished it holds no post's text, so an erased post cannot linger here.
"""

import time
from collections.abc import Iterator
from dataclasses import replace

from moodwire.analysis.figures import Estimate
from moodwire.dashboard.answers import Findings, ShownTheme
from moodwire.dashboard.query import Span
from moodwire.dashboard.sample import Sample
from moodwire.dashboard.scope import Scope
from moodwire.results import Results
from moodwire.sheets import FEWEST_JUDGING
from moodwire.store.browsing import Reach
from moodwire.store.labels import Draw

THEMES, MOST_LABELS_WITH_THEMES = 6, 6
THEMED_TEXTS = 10_000
MOST_MISSING = 0.02
"""With more than this share of the span's posts gone, the rest say too little about the shares that are shown."""


class Digest:
    def __init__(self, scope: Scope, counted: int, ignore: list[str]) -> None:
        """`counted` is how many posts the rollups have in the span. No theme has a word of `ignore`."""
        from moodwire.analysis.frame import Table  # Polars would slow the start of every dashboard

        self.draw = Draw(scope.span.since, scope.span.until, scope.topic, scope.words, time.time())
        self.sample = Sample()
        self.findings: Findings | None = None
        self._scope, self._counted, self._ignore = scope, counted, ignore
        self._retained = 0
        self._survey: Table | None = Table()
        self._labels: dict[str, None] = {}

    @property
    def is_whole(self) -> bool:
        return self._retained >= (1 - MOST_MISSING) * self._counted

    def add(self, batch: Results, page: Reach, in_span: int) -> None:
        """`in_span` also counts the posts that the topic and the words have ruled out."""
        self._retained += in_span
        if self._survey and len(batch):
            from moodwire.analysis.frame import frame_of

            self._survey.add(frame_of(batch, ("text", "label", "cluster")))
            self._labels |= dict.fromkeys(batch.predictions.classes)
            self.sample.add(batch, page)

    def finish(self, reaches: list[Reach], topics: list[str]) -> None:
        intervals: dict[str, Estimate] = {}
        themes: dict[str, list[ShownTheme]] = {}
        if self._survey and self._survey.rows:
            from moodwire.analysis.frame import sample
            from moodwire.analysis.shares import shares as count

            shares = count(self._survey.scan(), list(self._labels))[()].labels
            if self.is_whole:
                intervals = {label: Estimate(one.share, one.low, one.high) for label, one in shares.items()}
            commonest = sorted(shares, key=lambda label: -shares[label].count)[:MOST_LABELS_WITH_THEMES]
            sampled = sample(self._survey.scan(), THEMED_TEXTS)
            texts = list(zip(sampled["label"], sampled["text"], strict=True))
            themes = _themes(sorted(commonest), texts, list(self._texts_before(reaches)), [*self._ignore, *topics])
        self.findings = Findings(themes, intervals, max(self._counted - self._retained, 0), FEWEST_JUDGING)
        self.close()

    def close(self) -> None:
        if self._survey:
            self._survey.close()
        self._survey = None

    def _texts_before(self, reaches: list[Reach]) -> Iterator[str]:
        """Some like posts from just before the span, so that its themes are what is new in it."""
        earlier = replace(self._scope, span=Span(0, self._scope.span.since))
        for reach in reaches[:1] if self._scope.span.since else ():
            page = replace(reach, first=(0, 1), last=reach.first).last_page()
            for batch in page.batches if page else ():
                yield from earlier.choose(batch).posts.texts


def _themes(
    labels: list[str], texts: list[tuple[str, str]], earlier: list[str], ignore: list[str]
) -> dict[str, list[ShownTheme]]:
    from moodwire.analysis.themes import find_themes

    found = {}
    for label in labels:
        inside = [text for own, text in texts if own == label]
        outside = [*(text for own, text in texts if own != label), *earlier[-THEMED_TEXTS:]]
        themes = find_themes(inside, outside, ignore, THEMES) if inside else []
        found[label] = [ShownTheme(theme.phrase, theme.posts / len(inside)) for theme in themes]
    return found
