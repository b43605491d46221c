"""What one or more models say of the same posts, side by side."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import numpy as np

from moodwire.errors import ModelError
from moodwire.export.counts import Buckets
from moodwire.export.sheets import Sheet, Shortlist, dispute
from moodwire.grouping import moments, split_by_topic
from moodwire.models.classifier import Classifier
from moodwire.models.explain import leading_words
from moodwire.models.labelling import predict_posts
from moodwire.models.scoring.paired import Paired, verdict
from moodwire.models.scoring.scores import MISTAKES, Scorecard, label_positions
from moodwire.posts import MAX_TOPICS, Posts
from moodwire.results import UNKNOWN, Predictions
from moodwire.threads import overlapped

DISAGREEMENTS = 10
WORDS_SHOWN = 3
THREADS = 2


class Tallies:
    """For one set of posts: all of them, or a topic's. Each later model is set against the first."""

    def __init__(self, models: Sequence[Classifier], names: Sequence[str], mistakes: int) -> None:
        self._models, self._names = models, names
        labels = models[0].labels
        self.known = label_positions(labels)
        self.count = 0
        self._labels = [Counter[str]() for _ in models]
        self._scorecards = [Scorecard(labels, mistakes) for _ in models]
        self._flips = [np.zeros((len(labels) + 1,) * 2, np.int64) for _ in models[1:]]
        self._pairs = [Paired(labels) for _ in models[1:]]

    def add(self, posts: Posts, opinions: Sequence[Predictions]) -> None:
        self.count += len(posts)
        for counts, found in zip(self._labels, opinions, strict=True):
            counts.update(found.counts())
        for flips, found in zip(self._flips, opinions[1:], strict=True):
            flips += np.bincount(opinions[0].positions * len(flips) + found.positions, minlength=flips.size).reshape(
                flips.shape
            )
        truths = posts.columns.get("truth", ())
        if rows := [row for row, truth in enumerate(truths) if truth in self.known and posts.texts[row].strip()]:
            if len(rows) < len(posts):
                posts, opinions = posts.take(rows), [found.take(rows) for found in opinions]
            for scorecard, found in zip(self._scorecards, opinions, strict=True):
                scorecard.add(posts, found)
            for pair, found in zip(self._pairs, opinions[1:], strict=True):
                pair.add(posts.columns["truth"], opinions[0], found)

    def report(self) -> dict[str, Any]:
        models = []
        for model, name, counts, scorecard in zip(
            self._models, self._names, self._labels, self._scorecards, strict=True
        ):
            shares = {label: count / self.count for label, count in counts.items()}
            scores = {"scores": msgspec.to_builtins(scorecard.report())} if scorecard.count else {}
            models.append({"id": model.id, "name": name, "labels": dict(counts), "shares": shares, **scores})
        pairs = list(map(self._pair, range(1, len(self._models)), self._flips, self._pairs))
        return {"count": self.count, "models": models, "pairs": pairs, **(pairs[0] if pairs else {})}

    def _pair(self, number: int, flips: Any, paired: Paired) -> dict[str, Any]:
        first, other = self._models[0], self._models[number]
        names = (*other.labels, UNKNOWN)
        pair = {
            "first": first.id,
            "second": other.id,
            "names": [self._names[0], self._names[number]],
            "agreement": int(np.trace(flips)) / self.count,
            "flips": {
                name: dict(zip(names, row, strict=True)) for name, row in zip(names, flips.tolist(), strict=True)
            },
        }
        if self._scorecards[0].count:
            found = paired.report()
            pair["difference"] = msgspec.to_builtins(found) | {
                "verdict": verdict(found, self._names[0], self._names[number])
            }
        return pair


class Comparison:
    def __init__(self, models: Sequence[Classifier], sheet: Sheet | None = None, names: Sequence[str] = ()) -> None:
        """`names` are what the user calls the models. Without them, or if two are alike, ids serve."""
        self._names = names if len(set(names)) == len(models) else [model.id for model in models]
        if odd := next((model for model in models if model.labels != models[0].labels), None):
            raise ModelError(
                f"The models have different labels: {models[0].id} has {', '.join(models[0].labels)}, and {odd.id} has "
                f"{', '.join(odd.labels)}. Replay them one at a time."
            )
        self._models, self._sheet = models, sheet
        self.all = Tallies(models, self._names, MISTAKES)
        self._topics: dict[str, Tallies] = {}
        self._seconds = [0.0 for _ in models]
        self._timelines = [Buckets() for _ in models]
        self._disagreements = Shortlist(DISAGREEMENTS)
        self._odd_truths = 0
        for model in models:
            model.predict(["loaded before the clock starts"])

    def run(self, batches: Iterable[Posts]) -> dict[str, Any]:
        for posts, timed in overlapped(self._predict, batches, THREADS):
            self._add(posts, timed)
        if not self.all.count:
            return {"count": 0}
        report = self.all.report()
        for about, model, seconds, timeline in zip(
            report["models"], self._models, self._seconds, self._timelines, strict=True
        ):
            about |= {
                "algorithm": model.algorithm,
                "rate": round(self.all.count / max(seconds, 1e-6)),
                "timeline": timeline.as_dict(),
            }
        if len(self._models) > 1:
            report["disagreements"] = [
                post | {"words": self._words(post["text"])} for post in self._disagreements.posts()
            ]
        topics = {name: self._topics[name].report() for name in sorted(self._topics)}
        return report | {"topics": topics, "unscored_truths": self._odd_truths}

    def _predict(self, posts: Posts) -> list[tuple[Predictions, float]]:
        """Each model's opinion, and the processor time that it took."""
        timed = []
        for model in self._models:
            started = time.thread_time()
            timed.append((predict_posts(model, posts), time.thread_time() - started))
        return timed

    def _add(self, posts: Posts, timed: list[tuple[Predictions, float]]) -> None:
        opinions, times = [opinion for opinion, _ in timed], moments(posts)
        for number, (opinion, seconds) in enumerate(timed):
            self._seconds[number] += seconds
            self._timelines[number].add(times, opinion)
        self.all.add(posts, opinions)
        self._odd_truths += sum(
            count
            for truth, count in Counter(posts.columns.get("truth", ())).items()
            if truth and truth not in self.all.known
        )
        splits = [split_by_topic(posts, found) for found in opinions]
        for topic, (rows, _) in splits[0].items():
            if topic not in self._topics and len(self._topics) < MAX_TOPICS:
                self._topics[topic] = Tallies(self._models, self._names, mistakes=0)
            if topic in self._topics:
                self._topics[topic].add(posts.take(rows), [split[topic][1] for split in splits])
        if self._sheet:
            self._sheet.offer(posts, *opinions)
        if len(opinions) > 1:
            self._disagreements.offer(posts, dispute(*opinions[:2]), lambda row: _opinions_on(row, opinions[:2]))

    def _words(self, text: str) -> list[list[str]]:
        return [leading_words(model, text, WORDS_SHOWN) for model in self._models[:2]]


def _opinions_on(row: int, opinions: Sequence[Predictions]) -> dict[str, Any]:
    return {
        "labels": [found.classes[found.codes[row]] for found in opinions],
        "confidences": [float(found.probabilities[row, found.codes[row]]) for found in opinions],
    }
