"""The algorithms behind one interface, so that tuning and calibration are written once."""

import math
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from moodwire.errors import ModelError
from moodwire.models.fingerprints import is_sampled
from moodwire.models.scorers.linear import Linear
from moodwire.models.scorers.neighbours import Neighbours
from moodwire.models.text.features import FIRST_TERM
from moodwire.models.trainer import bayes, knn
from moodwire.models.trainer.corpus import Corpus
from moodwire.models.trainer.encoder import Vectors
from moodwire.models.trainer.examples import Examples, Featuring, Mask
from moodwire.models.trainer.logistic import fit_logistic
from moodwire.models.trainer.settings import TrainSettings

SAMPLED_ROWS = 20_000
"""`nb` keeps about so many rows to hold out. Of the others it keeps only counts."""
FREEDOM_AT_ONE_ROW = 20.0
"""The default C is this over the root of the number of rows."""
VALENCE_SCALE = 2.0
"""Valence features are few and frequent, so the penalty may hold them more loosely than their ratios would."""
UNIT_SCALE = 0.5
"""The same for the hidden units of a network that is being adapted."""
LEAST_SCALE = 0.15
"""A feature that is equally common in all classes may still matter beside others."""
SMALLEST_CHANCE = 1e-6


class Learner(Protocol):
    examples: Examples
    """The rows that can be held out."""

    def complete(self, settings: TrainSettings) -> TrainSettings:
        """The settings with a default for each that this algorithm needs."""

    def grid(self, settings: TrainSettings) -> dict[str, list[Any]]:
        """The values that tuning tries."""

    def fit(self, settings: TrainSettings, held: Mask | None = None) -> Linear | Neighbours:
        """A scorer from all but the `held` examples, not yet calibrated."""


def held_out_scores(learner: Learner, settings: TrainSettings) -> tuple[Examples | None, NDArray[Any]]:
    """Examples, and their scores in log odds from scorers that were fitted without them."""
    parts, scores = [], []
    for held in learner.examples.folds():
        scorer = learner.fit(settings, held)
        parts.append(examples := learner.examples.take(held))
        if isinstance(scorer, Linear):
            scores.append(examples.features @ scorer.weights + scorer.bias)
        else:
            scores.append(np.log(np.maximum(scorer.score(examples.rows()), SMALLEST_CHANCE)))
    return (Examples.join(parts), np.concatenate(scores)) if parts else (None, np.empty(0))


class BayesLearner:
    def __init__(self, corpus: Corpus, pipeline: Featuring) -> None:
        self._counts = np.zeros((pipeline.feature_count, len(corpus.labels)))
        self._texts = np.array(list(corpus.counts.values()), np.float64)
        sample = []
        for part in corpus:
            examples = Examples.of(part, pipeline)
            self._counts += bayes.counts(examples, len(corpus.labels))
            sample.append(examples.take(is_sampled(examples.fingerprints, SAMPLED_ROWS / corpus.rows)))
        self.examples = Examples.join(sample)

    def complete(self, settings: TrainSettings) -> TrainSettings:
        return settings.or_else(smoothing=1.0)

    def grid(self, settings: TrainSettings) -> dict[str, list[Any]]:
        return {"smoothing": [0.1, 0.25, 0.5, 1.0, 2.0, 4.0]}

    def fit(self, settings: TrainSettings, held: Mask | None = None) -> Linear:
        counts = self._counts
        if held is not None:
            counts = np.maximum(counts - bayes.counts(self.examples.take(held), counts.shape[1]), 0).round(4)
        scorer = bayes.fit_bayes(counts, settings.smoothing or 1)
        if settings.is_classic:
            return Linear(
                scorer.weights, np.log(self._texts / self._texts.sum()).astype(np.float32), counts.astype(np.int32)
            )
        return scorer


class RegressionLearner:
    def __init__(self, corpus: Corpus, pipeline: Featuring, vectors: Vectors | None = None) -> None:
        """`vectors` belong to the pipeline's last columns."""
        self.examples = Examples.join([Examples.of(part, pipeline) for part in corpus])
        self._class_count = len(corpus.labels)
        self._vectors = vectors
        self._units = 0

    def complete(self, settings: TrainSettings) -> TrainSettings:
        return settings.or_else(smoothing=1.0, freedom=self._freedom(1))

    def grid(self, settings: TrainSettings) -> dict[str, list[Any]]:
        return {"smoothing": [1.0, 0.3, 3.0], "freedom": [self._freedom(times) for times in (0.1, 0.3, 1, 3, 10)]}

    def fit(self, settings: TrainSettings, held: Mask | None = None) -> Linear:
        return self._fit_from(None, settings, held)

    def _fit_from(self, start: Linear | None, settings: TrainSettings, held: Mask | None) -> Linear:
        examples = self.examples.without(held)
        ratios = bayes.log_ratios(bayes.counts(examples, self._class_count), settings.smoothing or 1)
        scales = np.where(ratios == 0, 0, np.abs(ratios) + LEAST_SCALE)
        scales[:FIRST_TERM] = VALENCE_SCALE
        scales[len(scales) - self._units :] = UNIT_SCALE
        return fit_logistic(examples, scales, settings.freedom or 1, self._vectors, start)

    def _freedom(self, times: float) -> float:
        return float(f"{times * FREEDOM_AT_ONE_ROW / math.sqrt(self.examples.weights.sum()):.3g}")


class AdaptingLearner(RegressionLearner):
    """Only the features that the rows have can move, so the examples and the trial fits leave out all others."""

    def __init__(self, corpus: Corpus, pipeline: Featuring, start: Linear, units: int = 0) -> None:
        """The last `units` features are a network's hidden units."""
        super().__init__(corpus, pipeline)
        self._start, self._units = start, units
        always = np.r_[:FIRST_TERM, pipeline.feature_count - units : pipeline.feature_count]
        self._moving = np.union1d(always, self.examples.features.indices)
        self.examples = replace(self.examples, features=self.examples.features[:, self._moving])

    def complete(self, settings: TrainSettings) -> TrainSettings:
        return super().complete(settings.or_else(trust=1.0))

    def grid(self, settings: TrainSettings) -> dict[str, list[Any]]:
        return {"trust": [1.0, 0.5, 0.1], "freedom": [self._freedom(times) for times in (0.01, 0.05, 0.25, 1)]}

    def fit(self, settings: TrainSettings, held: Mask | None = None) -> Linear:
        trust = settings.trust or 1
        start = Linear(self._start.weights[self._moving], self._start.bias).sharpened(trust)
        moved = self._fit_from(start, settings, held)
        if held is not None:
            return moved
        weights = self._start.sharpened(trust).weights
        weights[self._moving] = moved.weights
        return Linear(weights, moved.bias)


class NeighboursLearner:
    def __init__(self, corpus: Corpus, pipeline: Featuring, keep_text: bool) -> None:
        self.examples = Examples.join([Examples.of(part, pipeline) for part in corpus])
        self.examples.features.sum_duplicates()
        self._class_count = len(corpus.labels)
        self._texts = tuple(text for part in corpus for text in part.texts) if keep_text else None

    def complete(self, settings: TrainSettings) -> TrainSettings:
        if settings.k and settings.k > len(self.examples):
            raise ModelError(
                f"There are too few rows, {len(self.examples)}, for --k {settings.k}. Lower it, or add rows."
            )
        return knn.with_defaults(settings, len(self.examples))

    def grid(self, settings: TrainSettings) -> dict[str, list[Any]]:
        return knn.grid(settings, len(self.examples))

    def fit(self, settings: TrainSettings, held: Mask | None = None) -> Neighbours:
        scorer = knn.fit_neighbours(self.examples.without(held), self._class_count, settings)
        if held is not None:
            return scorer
        if not scorer.feature_weights.any():
            raise ModelError(f"No word passes --threshold {settings.threshold}. Lower it, or use --select none.")
        return replace(scorer, texts=self._texts)
