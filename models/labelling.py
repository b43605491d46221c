"""Labelling and scoring posts in this process, with no Redis."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from msgspec.structs import asdict

from moodwire.admission.topics import read_mentions
from moodwire.errors import SourceError
from moodwire.grouping import topic_names
from moodwire.models.classifier import Classifier
from moodwire.models.scoring.scores import MISTAKES, Scorecard, Scores
from moodwire.posts import MENTIONS_FIELD, Posts, passing_names
from moodwire.results import Predictions, Results

NO_LABELLED_POSTS = (
    "No post has both a text and a label. If this is a sheet to label, fill in its column `label` and save it. "
    "Otherwise name the columns: --text-column, --label-column."
)


def predict_posts(model: Classifier, posts: Posts) -> Predictions:
    """Labels whole posts. Those about several topics are read again for each, if the model can do that."""
    found = model.predict(posts.texts, posts.columns.get("lang"))
    if model.reads_toward and "topics" in posts.columns:
        found.toward = toward_topics(model, posts, found)
    return found


def toward_topics(model: Classifier, posts: Posts, found: Predictions) -> list[dict[str, str] | None] | None:
    """Each topic's own label, for the posts that are about several. `found` has the whole posts' labels."""
    listings = posts.columns["topics"]
    several = {listed: names for listed in set(listings) if len(names := topic_names(listed)) > 1}
    if not several:
        return None
    asked = [(row, several[listed]) for row, listed in enumerate(listings) if listed in several]
    rows = [row for row, names in asked for _ in names]
    subjects: list[Any] = [name for _, names in asked for name in names]
    if mentions := posts.columns.get(MENTIONS_FIELD):  # a topic that has no terms there is looked for by its name
        terms = {cell: read_mentions(cell) for cell in set(mentions)}
        subjects = [terms[mentions[row]].get(name) or name for row, name in zip(rows, subjects, strict=True)]
    aimed = model.predict(list(map(posts.texts.__getitem__, rows)), toward=subjects)
    whole = found.codes[rows]
    aimed.codes = np.where((aimed.codes < 0) | (whole < 0), whole, aimed.codes)
    labels = iter(aimed.labels)
    toward: list[dict[str, str] | None] = [None] * len(posts)
    for row, names in asked:
        toward[row] = dict(zip(names, labels, strict=False))
    return toward


def label(model: Classifier, batches: Iterable[Posts], toward: str | None = None) -> Iterator[Results]:
    """With `toward`, each post that names that subject is judged toward it."""
    for posts in batches:
        passed = posts.with_columns(dict(zip(passing_names(posts.columns), posts.columns.values(), strict=True)))
        if toward is None:
            yield Results(passed, predict_posts(model, posts))
        else:
            yield Results(passed, model.predict(posts.texts, posts.columns.get("lang"), toward=[toward] * len(posts)))


class Labelled:
    """Keeps the posts that have both a text and a truth, and counts the others."""

    def __init__(self) -> None:
        self.no_label = 0
        self.no_text = 0

    def only(self, batches: Iterable[Posts]) -> Iterator[Posts]:
        for posts in batches:
            truths = posts.column("truth")
            if not (all(truths) and all(map(str.strip, posts.texts))):
                with_label = [row for row, truth in enumerate(truths) if truth]
                usable = [row for row in with_label if posts.texts[row].strip()]
                self.no_label += len(posts) - len(with_label)
                self.no_text += len(with_label) - len(usable)
                posts = posts.take(usable)
            if posts:
                yield posts

    def as_dict(self) -> dict[str, int]:
        return {"no_label": self.no_label, "no_text": self.no_text}


def left_out_notes(counts: dict[str, int]) -> list[str]:
    reasons = [f"{count:,} with {name.replace('_', ' ')}" for name, count in counts.items() if count]
    return [f"Left out {' and '.join(reasons)}."] if reasons else []


class Evaluation(Scores):
    left_out: dict[str, int]


def evaluate(model: Classifier, batches: Iterable[Posts], mistakes: int | None = MISTAKES) -> Evaluation:
    scorecard, labelled = Scorecard(model.labels, mistakes), Labelled()
    for results in label(model, labelled.only(batches)):
        scorecard.add(results.posts, results.predictions)
    if not scorecard.count:
        raise SourceError(NO_LABELLED_POSTS)
    return Evaluation(**asdict(scorecard.report()), left_out=labelled.as_dict())
