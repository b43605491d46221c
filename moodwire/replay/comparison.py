"""What one or more models say of the same posts, side by side."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import asdict

from moodwire.analysis.figures import OTHER
from moodwire.analysis.frame import Table, frame_of
from moodwire.analysis.periods import Period, period_of
from moodwire.analysis.shares import shares
from moodwire.errors import ModelError
from moodwire.export import sheets
from moodwire.grouping import split_by_topic
from moodwire.models.classifier import Classifier
from moodwire.models.explain import leading_words
from moodwire.models.labelling import predict_posts
from moodwire.models.scoring.scores import MISTAKES
from moodwire.models.unknowns import Unknowns
from moodwire.posts import Posts
from moodwire.replay.findings import Bucket, Candidate, Course, Disagreement, Findings, Opinion, Rank, TopicFindings
from moodwire.replay.tallies import Judging, Standings, Tallies
from moodwire.results import Predictions, Results
from moodwire.threads import overlapped

DISAGREEMENTS = 10
WORDS_SHOWN = 3
THREADS = 2
MOST_TOPICS = 2000
MOST_CHARTED = 90


def short_names(given: Sequence[str]) -> list[str]:
    """Names each model by its file, or by its whole path if another has that name. A repeat is numbered."""
    files = {name: PurePath(name).name for name in given}
    uses = Counter(files.values())
    names = [files[name] if uses[files[name]] == 1 else name for name in given]
    return [f"{name} ({names[:at].count(name) + 1})" if name in names[:at] else name for at, name in enumerate(names)]


class Comparison:
    def __init__(
        self, models: Sequence[Classifier], names: Sequence[str] = (), sheet_plan: sheets.SheetPlan | None = None,
        mistakes: int | None = MISTAKES,
    ) -> None:  # fmt: skip
        """`names` are what the user called the models. Without them, ids serve."""
        if odd := next((model for model in models if model.labels != models[0].labels), None):
            raise ModelError(
                f"The models have different labels: {models[0].id} has {', '.join(models[0].labels)}, and {odd.id} has "
                f"{', '.join(odd.labels)}. Replay them one at a time."
            )
        self._models, self._sheet_plan = models, sheet_plan
        self._names = short_names(names or [model.id for model in models])
        self._judging = Judging(models, self._names)
        self._all = Tallies(models, self._names, self._judging, mistakes)
        self._topics: dict[str, Tallies] = {}
        self._seconds = [0.0 for _ in models]
        self._unknowns = [Unknowns() for _ in models]
        self._timelines: list[Course] = []
        self._disputed: list[pl.DataFrame] = []
        self.sheet: sheets.Sheet | None = None
        """The posts that the first two models dispute most or, given one model, that it is least sure of."""
        for model in models:
            model.predict(["loaded before the clock starts"])

    @property
    def count(self) -> int:
        return self._all.count

    def read(self, batches: Iterable[Posts]) -> None:
        """Labels the posts with every model. Call it once."""
        table = Table()
        for posts, timed in overlapped(self._predict, filter(len, batches), THREADS):
            opinions, standings = [opinion for opinion, _ in timed], self._judging.standings(posts)
            for number, (opinion, seconds) in enumerate(timed):
                self._seconds[number] += seconds
                self._unknowns[number].add(opinion)
            self._all.add(opinions)
            self._all.score(posts, opinions, standings)
            self._add_topics(posts, opinions, standings)
            table.add(self._rows(posts, opinions))
            if len(opinions) > 1:
                self._add_disagreements(posts, *opinions[:2])
        if table.rows:
            self._timelines = self._courses(table.scan())
            self.sheet = sheets.draw(table.scan(), self._sheet_plan) if self._sheet_plan else None

    def findings(self, notes: Iterable[str] = ()) -> Findings:
        """Sums up the posts that have been read, which must be some."""
        opinions, odd = self._all.opinions(), self._judging.unscored_truths
        each = zip(opinions, self._models, self._seconds, self._timelines, strict=True)
        models = [
            Candidate(
                **asdict(one), algorithm=model.algorithm, rate=round(self.count / max(took, 1e-6)), timeline=course
            )
            for one, model, took, course in each
        ]
        topics = {
            name: TopicFindings(one.count, one.opinions(), one.pairs()) for name, one in sorted(self._topics.items())
        }
        found = Findings(self.count, models, self._all.pairs(), topics, odd, [*notes, *self._judging.notes()])
        found.warning = self._judging.warning
        for name, unknowns in zip(self._names, self._unknowns, strict=True):
            found.notes += [f"With {name}, {note}" for note in unknowns.notes()]
        if odd:
            found.notes.append(f"{odd:,} posts have a truth that the models lack, and are not scored. See --label-map.")
        if len(models) > 1:
            found.disagreements = list(map(self._disagreement, self._disputed[0].iter_rows(named=True)))
            if difference := found.pairs[0].difference:
                found.verdict = difference.verdict
                if len(models) > 2 and not difference.is_void:
                    found.ranking, found.verdict = self._ranking(opinions)
        return found

    def _ranking(self, opinions: Sequence[Opinion]) -> tuple[list[Rank], str]:
        """Ranks the models by macro recall, and gives the verdict between the best and the runner-up."""
        scored = [(number, one.scores) for number, one in enumerate(opinions) if one.scores]
        scored.sort(key=lambda pair: -pair[1].macro_recall)
        against = [one for number, _ in scored[1:] if (one := self._all.difference(scored[0][0], number))]
        outcomes = ["first in macro recall", *(one.outcome + " than the first" * bool(one.better) for one in against)]
        ranks = [
            Rank(self._names[number], scores.macro_recall, scores.intervals.macro_recall, outcome)
            for (number, scores), outcome in zip(scored, outcomes, strict=True)
        ]
        return ranks, against[0].verdict

    def _predict(self, posts: Posts) -> list[tuple[Predictions, float]]:
        """Gives each model's opinion, and the processor time that it took."""
        timed = []
        for model in self._models:
            started = time.thread_time()
            timed.append((predict_posts(model, posts), time.thread_time() - started))
        return timed

    def _add_topics(self, posts: Posts, opinions: Sequence[Predictions], standings: Standings) -> None:
        """Counts each topic by the labels toward it. A truth is the whole post's, so the post's label is scored."""

        def add(topic: str, rows: list[int], toward_topic: Sequence[Predictions] = ()) -> None:
            if topic not in self._topics:
                self._topics[topic] = Tallies(self._models, self._names, self._judging, mistakes=0)
            whole = [found.take(rows) for found in opinions]
            self._topics[topic].add(toward_topic or whole)
            if standings.any():
                self._topics[topic].score(posts.take(rows), whole, standings[rows])

        splits, others = [split_by_topic(posts, found) for found in opinions], set()
        for topic, (rows, _) in splits[0].items():
            if topic in self._topics or len(self._topics) < MOST_TOPICS:
                add(topic, rows, [split[topic][1] for split in splits])
            else:
                others.update(rows)
        if others:
            add(OTHER, sorted(others))

    def _rows(self, posts: Posts, opinions: Sequence[Predictions]) -> pl.DataFrame:
        """Gives each post's time and each model's label, in a column that has its number, and what a sheet needs."""
        labels = [frame_of(Results(posts, found), ["label"])["label"] for found in opinions]
        rows = frame_of(Results(posts, opinions[0]), ["time", *(sheets.COLUMNS if self._sheet_plan else ())])
        if self._sheet_plan and len(opinions) > 1:
            rows = rows.with_columns(label=pl.concat_str(*labels[:2], separator=" / "), doubt=_dispute(*opinions[:2]))
        return rows.with_columns(own.alias(str(number)) for number, own in enumerate(labels))

    def _courses(self, rows: pl.LazyFrame) -> list[Course]:
        period, courses = Period.fitting(rows, most=MOST_CHARTED), []
        dated = rows.drop_nulls("time").with_columns(period=period_of(period.starts(rows)))
        for number, model in enumerate(self._models):
            found = shares(dated.select("period", label=str(number)), model.labels, "period")
            courses.append(Course(period.seconds, [Bucket(key[0], found[key].counts()) for key in sorted(found)]))
        return courses

    def _add_disagreements(self, posts: Posts, first: Predictions, second: Predictions) -> None:
        dispute = _dispute(first, second)
        rows = np.flatnonzero(dispute.is_not_null()).tolist()
        some, other = Results(posts, first).take(rows), second.take(rows)
        disputed = frame_of(some, ["id", "text", "cluster", "label", "confidence"]).with_columns(
            dispute=dispute.gather(rows), other=pl.Series(other.labels, dtype=pl.String), sure=other.confidence
        )
        ranked = pl.concat([*self._disputed, disputed]).sort("dispute", descending=True, maintain_order=True)
        self._disputed = [ranked.unique("cluster", keep="first", maintain_order=True).head(DISAGREEMENTS)]

    def _disagreement(self, row: dict[str, Any]) -> Disagreement:
        words = [leading_words(model, row["text"], WORDS_SHOWN) for model in self._models[:2]]
        return Disagreement(
            row["id"], row["text"], [row["label"], row["other"]], [row["confidence"], row["sure"]], words
        )


def _dispute(first: Predictions, second: Predictions) -> pl.Series:
    """Gives the confidence of the less sure model where two give different labels. Elsewhere it is null."""
    differ = (first.codes != second.codes) & (first.codes >= 0) & (second.codes >= 0)
    return pl.Series(np.where(differ, np.minimum(first.confidence, second.confidence), np.nan), nan_to_null=True)
