"""Labelling and scoring posts in this process, with no Redis."""

from collections.abc import Iterable, Iterator

from msgspec.structs import asdict

from moodwire.errors import SourceError
from moodwire.models.classifier import Classifier
from moodwire.models.scoring.scores import MISTAKES, Scorecard, Scores
from moodwire.posts import Posts, passing_names
from moodwire.results import Results


def label(model: Classifier, batches: Iterable[Posts]) -> Iterator[Results]:
    for posts in batches:
        passed = Posts(dict(zip(passing_names(posts.columns), posts.columns.values(), strict=True)))
        yield Results(passed, model.predict(posts.texts, posts.columns.get("lang")))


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


class Evaluation(Scores):
    left_out: dict[str, int]


def evaluate(model: Classifier, batches: Iterable[Posts], mistakes: int | None = MISTAKES) -> Evaluation:
    scorecard, labelled = Scorecard(model.labels, mistakes), Labelled()
    for results in label(model, labelled.only(batches)):
        scorecard.add(results.posts, results.predictions)
    if not scorecard.count:
        raise SourceError("No post has both a text and a label. Name the columns: --text-column, --label-column.")
    return Evaluation(**asdict(scorecard.report()), left_out=labelled.as_dict())
