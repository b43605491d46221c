"""The work of `replay` and `evaluate`: comparing models on files or on a pipeline's retained input."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from moodwire.errors import SourceError
from moodwire.models.classifier import Classifier
from moodwire.models.labelling import NO_LABELLED_POSTS, Evaluation, Labelled, left_out_notes
from moodwire.models.scoring.scores import MISTAKES, truth_codes
from moodwire.posts import Posts
from moodwire.producer.inputs import Inputs
from moodwire.replay.comparison import Comparison
from moodwire.replay.findings import Findings

if TYPE_CHECKING:
    from moodwire.replay.retained import Retained


def replay_retained(retained: "Retained", comparison: Comparison) -> Findings:
    comparison.read(retained)
    retained.require_posts()
    found = comparison.findings(retained.notes())
    found.undecodable, found.trimmed_until = retained.undecodable, retained.watch.trimmed_until
    return found


def replay_sources(inputs: Inputs, comparison: Comparison) -> Findings:
    comparison.read(inputs)
    if not comparison.count:
        raise SourceError(" ".join(["There are no posts to replay.", *inputs.account()]))
    return comparison.findings(inputs.account())


def evaluate_posts(
    batches: Iterable[Posts],
    model: Classifier,
    name: str,
    mistakes: int | None = MISTAKES,
    account: Callable[[], list[str]] = list,
) -> tuple[Evaluation, Findings]:
    """Scores a model, and gives all that a page shows. Unlike a replay, it refuses a label that the model lacks."""
    comparison, labelled = Comparison([model], [name], mistakes=mistakes), Labelled()

    def checked() -> Iterator[Posts]:
        for posts in labelled.only(batches):
            truth_codes(list(dict.fromkeys(posts.columns["truth"])), model.labels)
            yield posts

    comparison.read(checked())
    if not comparison.count:
        raise SourceError(NO_LABELLED_POSTS)
    found = comparison.findings([*account(), *left_out_notes(labelled.as_dict())])
    if not (scores := found.models[0].scores):
        raise SourceError(" ".join(found.notes[-2:]))
    return Evaluation(**asdict(scores), left_out=labelled.as_dict()), found
