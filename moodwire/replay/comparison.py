"""What one or more models say of the same posts, side by side."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from msgspec.structs import asdict

from moodwire.errors import ModelError
from moodwire.export.counts import Buckets
from moodwire.export.drawing import Sheet, dispute
from moodwire.export.shortlist import Shortlist, gist
from moodwire.grouping import moments, split_by_topic
from moodwire.models.classifier import Classifier
from moodwire.models.explain import leading_words
from moodwire.models.labelling import predict_posts
from moodwire.models.scoring.scores import MISTAKES
from moodwire.models.unknowns import Unknowns
from moodwire.posts import Posts
from moodwire.replay.findings import Candidate, Disagreement, Findings, TopicFindings
from moodwire.replay.tallies import Tallies
from moodwire.results import Predictions
from moodwire.threads import overlapped

DISAGREEMENTS = 10
WORDS_SHOWN = 3
THREADS = 2
MOST_TOPICS = 2000
OTHER_TOPICS = "(other)"


def short_names(given: Sequence[str]) -> list[str]:
    """A model goes by its file's name, or by its whole path if another has that name. A repeat is numbered."""
    files = {name: PurePath(name).name for name in given}
    uses = Counter(files.values())
    names = [files[name] if uses[files[name]] == 1 else name for name in given]
    return [f"{name} ({names[:at].count(name) + 1})" if name in names[:at] else name for at, name in enumerate(names)]


class Comparison:
    def __init__(
        self, models: Sequence[Classifier], names: Sequence[str] = (), sheet: Sheet | None = None,
        mistakes: int | None = MISTAKES,
    ) -> None:  # fmt: skip
        """`names` are what the user called the models. Without them, ids serve."""
        if odd := next((model for model in models if model.labels != models[0].labels), None):
            raise ModelError(
                f"The models have different labels: {models[0].id} has {', '.join(models[0].labels)}, and {odd.id} has "
                f"{', '.join(odd.labels)}. Replay them one at a time."
            )
        self._models, self._sheet = models, sheet
        self._names = short_names(names or [model.id for model in models])
        self._all = Tallies(models, self._names, mistakes)
        self._topics: dict[str, Tallies] = {}
        self._seconds = [0.0 for _ in models]
        self._timelines = [Buckets() for _ in models]
        self._unknowns = [Unknowns() for _ in models]
        self._disagreements = Shortlist[Disagreement](DISAGREEMENTS)
        for model in models:
            model.predict(["loaded before the clock starts"])

    @property
    def count(self) -> int:
        return self._all.count

    def read(self, batches: Iterable[Posts]) -> None:
        for posts, timed in overlapped(self._predict, batches, THREADS):
            opinions, times = [opinion for opinion, _ in timed], moments(posts)
            for number, (opinion, seconds) in enumerate(timed):
                self._seconds[number] += seconds
                self._unknowns[number].add(opinion)
                self._timelines[number].add(times, opinion)
            self._all.add(posts, opinions)
            self._add_topics(posts, opinions)
            if self._sheet:
                self._sheet.offer(posts, *opinions)
            if len(opinions) > 1:
                self._add_disagreements(posts, opinions[:2])

    def findings(self, notes: Iterable[str] = ()) -> Findings:
        """Of the posts that have been read, which must be some."""
        opinions, odd = self._all.opinions(), self._all.unscored_truths
        models = [
            Candidate(
                **asdict(opinion),
                algorithm=model.algorithm,
                rate=round(self.count / max(seconds, 1e-6)),
                timeline=buckets.course(),
            )
            for opinion, model, seconds, buckets in zip(
                opinions, self._models, self._seconds, self._timelines, strict=True
            )
        ]
        topics = {
            name: TopicFindings(one.count, one.opinions(), one.pairs()) for name, one in sorted(self._topics.items())
        }
        found = Findings(self.count, models, self._all.pairs(), topics, odd, [*notes, *self._all.judging.notes()])
        for name, unknowns in zip(self._names, self._unknowns, strict=True):
            found.notes += [f"With {name}, {note}" for note in unknowns.notes()]
        if odd:
            found.notes.append(f"{odd:,} posts have a truth that the models lack, and are not scored. See --label-map.")
        if len(models) > 1:
            found.disagreements = self._disagreements.items()
            for post in found.disagreements:
                post.words = [leading_words(model, post.text, WORDS_SHOWN) for model in self._models[:2]]
        if len(models) > 2 and self._all.judging.can_tell:
            found.ranking = self._all.ranking(opinions) or None
        return found

    def _predict(self, posts: Posts) -> list[tuple[Predictions, float]]:
        """Each model's opinion, and the processor time that it took."""
        timed = []
        for model in self._models:
            started = time.thread_time()
            timed.append((predict_posts(model, posts), time.thread_time() - started))
        return timed

    def _add_topics(self, posts: Posts, opinions: Sequence[Predictions]) -> None:
        splits, others = [split_by_topic(posts, found) for found in opinions], set()
        for topic, (rows, _) in splits[0].items():
            if topic in self._topics or len(self._topics) < MOST_TOPICS:
                toward_topic = [split[topic][1] for split in splits]
                self._tallies_of(topic).add(posts.take(rows), toward_topic, [found.take(rows) for found in opinions])
            else:
                others.update(rows)
        if rest := sorted(others):
            self._tallies_of(OTHER_TOPICS).add(posts.take(rest), [found.take(rest) for found in opinions])

    def _tallies_of(self, topic: str) -> Tallies:
        if topic not in self._topics:
            self._topics[topic] = Tallies(self._models, self._names, mistakes=0)
        return self._topics[topic]

    def _add_disagreements(self, posts: Posts, opinions: Sequence[Predictions]) -> None:
        ids, texts = posts.column("id"), posts.texts

        def disagreement(row: int) -> Disagreement:
            labels = [found.classes[found.codes[row]] for found in opinions]
            confidences = [float(found.probabilities[row, found.codes[row]]) for found in opinions]
            return Disagreement(ids[row], texts[row], labels, confidences)

        self._disagreements.offer(dispute(*opinions), lambda row: gist(texts[row]), disagreement)
