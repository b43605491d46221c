"""What the posts say: the themes and quotes of a report, from its sample of texts."""

from collections.abc import Iterable, Sequence

import polars as pl

from moodwire.export.shortlist import gist
from moodwire.reports.breakdown import GROUP, period_of
from moodwire.reports.figures import Quote, Standout, Theme
from moodwire.reports.survey import Survey
from moodwire.reports.themes import THEMES, Phrases

QUOTES = 5
STANDOUT_QUOTES = 3
FEW_THEMES = 5
CANDIDATES = 300
SAME_WORDS = 0.5
MOOD_LABELS = ("negative", "positive")


class Voices:
    def __init__(self, survey: Survey, starts: dict[str, int], ignore: Iterable[str]) -> None:
        texts, surest = survey.sample.texts(), survey.sample.surest()
        copies = _copies(survey, pl.concat([texts["cluster"], surest["cluster"]]))
        self._texts = texts.join(copies, "cluster", maintain_order="left").with_columns(period=period_of(starts))
        self._surest = surest.join(copies, "cluster", maintain_order="left")
        self._phrases = Phrases(self._texts["text"], ignore)
        self._scale = survey.sample.scale
        self._mentions = _mentions(survey, texts["cluster"])

    def themes(self, label: str) -> list[Theme]:
        return self._themes(pl.col("label") == label, pl.col("label") != label, most=THEMES)

    def themes_among(self, own_labels: pl.Expr, label: str) -> list[Theme]:
        """What sets a group's or topic's posts with this label apart from its other posts, or from all others."""
        inside = own_labels.eq_missing(label)
        return self._themes(inside, own_labels.is_not_null() & ~inside, ~inside)

    def in_group(self, name: str) -> pl.Expr:
        """Each text's label if it is in the group, and otherwise null."""
        return pl.when(GROUP.eq(pl.lit(name).str.to_lowercase())).then("label")

    def in_topic(self, topic: str) -> pl.Expr:
        """Each text's label toward the topic, or null if it is not about that."""
        own = pl.concat(self._mentions).filter(pl.col("name") == topic)
        return pl.col("cluster").replace_strict(own["cluster"], own["label"].cast(pl.String), default=None)

    def explain(self, standout: Standout) -> None:
        """Gives it the themes that set its posts apart from those of other periods, and its most repeated posts."""
        alike = pl.col("label") == standout.label if standout.label else pl.lit(True)
        within = pl.col("period").eq_missing(standout.period)
        standout.themes = self._themes(alike & within, ~within)
        posts = self._texts.filter(alike & within)
        on_theme = pl.col("text").is_in([text for theme in standout.themes[:2] for text in theme.examples[:2]])
        standout.quotes = _quotes(posts.sort("copies", on_theme, descending=True, maintain_order=True), STANDOUT_QUOTES)

    def strongest(self, labels: Sequence[str]) -> dict[str, list[Quote]]:
        """The surest complaints and praise or, for a model with other labels, the surest posts of each."""
        shown = [label for label in MOOD_LABELS if label in labels] or labels
        return {label: _quotes(self._surest.filter(pl.col("label") == label), QUOTES) for label in shown}

    def _themes(self, *sides: pl.Expr, most: int = FEW_THEMES) -> list[Theme]:
        masks = (self._texts.select(side).to_series().to_numpy() for side in sides)
        return self._phrases.themes(*masks, most=most, scale=self._scale)


def _copies(survey: Survey, clusters: pl.Series) -> pl.DataFrame:
    kept = pl.col("cluster").is_in(clusters.implode())
    return pl.concat([rows.filter(kept).group_by("cluster").len("copies") for rows in survey.posts.parts("cluster")])


def _mentions(survey: Survey, clusters: pl.Series) -> list[pl.DataFrame]:
    """A row for each topic of each of these texts."""
    kept, columns = pl.col("cluster").is_in(clusters.implode()), ("cluster", "name")
    return [rows.filter(kept).unique(columns, keep="first") for rows in survey.mentions.parts(*columns, "label")]


def _quotes(posts: pl.DataFrame, most: int) -> list[Quote]:
    """The first few, passing over any that mostly has the words of an earlier one."""
    quotes: dict[frozenset[str], Quote] = {}
    for row in posts.head(CANDIDATES).select(Quote.__struct_fields__).iter_rows():
        quote = Quote(*row)
        words = frozenset(gist(quote.text).split())
        if len(quotes) < most and all(len(words & said) < SAME_WORDS * len(words | said) for said in quotes):
            quotes[words] = quote
    return list(quotes.values())
