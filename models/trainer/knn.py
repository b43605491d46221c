"""Training `knn`: choosing and weighting its features, and indexing the rows."""

import math
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from moodwire.errors import ModelError
from moodwire.models.kinds import Pipeline
from moodwire.models.kinds.knn import Index, Neighbours, Voting
from moodwire.models.seen import Mask
from moodwire.models.text.features import FIRST_TERM
from moodwire.models.trainer.corpus import Corpus, Examples
from moodwire.models.trainer.linear import feature_counts, log_rates
from moodwire.models.trainer.settings import TrainSettings
from moodwire.models.trainer.tuning import Learner

THRESHOLDS = {"pearson": 0.06, "variance": 0.001}
TRIED_THRESHOLDS = {"pearson": [0.02, 0.04, 0.06, 0.08, 0.1, 0.15], "variance": [0.001, 0.003, 0.01, 0.03]}
PRESENCE = ("boolean", "tfidf", "bayes")
"""Weightings under which a repeated word counts once. With IDF, that is six points better on reviews."""
CLASSIC_K = 15
K_AT_ONE_ROW = 0.45
"""The default k is this times the root of the number of rows: 100 for 50,000."""
VOTE_SMOOTHING = 0.02
RATIO_SMOOTHING = 0.3
WEAKEST_RATIO = 0.3
"""A feature that tells the classes apart less than this is left out. Such features have the longest postings."""
VALENCE_SHARE = 0.6
"""A word with a valence adds three features, which at full weight would count for more than the words themselves."""


class NeighboursLearner(Learner):
    """Trains `knn`."""

    def __init__(self, corpus: Corpus, pipeline: Pipeline, keep_text: bool) -> None:
        self.pipeline = pipeline
        self.examples = Examples.join([Examples.of(part, pipeline) for part in corpus])
        self.examples.features.sum_duplicates()
        self._class_count = len(corpus.labels)
        self._texts = tuple(text for part in corpus for text in part.texts) if keep_text else None

    def complete(self, settings: TrainSettings) -> TrainSettings:
        rows = len(self.examples)
        if settings.k and settings.k > rows:
            raise ModelError(f"There are too few rows, {rows}, for --k {settings.k}. Lower it, or add rows.")
        if settings.is_classic:
            usual = settings.or_else(k=min(CLASSIC_K, rows), weighting="boolean", select="pearson", metric="euclidean")
        else:
            k = max(round(K_AT_ONE_ROW * math.sqrt(rows)), 1)
            usual = settings.or_else(k=k, weighting="bayes", select="none", metric="cosine")
        return usual.or_else(threshold=THRESHOLDS.get(usual.select or ""))

    def grid(self, settings: TrainSettings) -> dict[str, list[Any]]:
        """Lists the values to try. The classic recipe is always tuned, as the textbook's suit only its corpus."""
        usual = self.complete(settings)
        tried: dict[str, list[Any]] = {}
        if settings.is_classic:
            tried |= {"metric": ["euclidean", "cosine"], "weighting": ["boolean", "tfidf"]}
        if usual.select in THRESHOLDS:
            tried["threshold"] = TRIED_THRESHOLDS[usual.select]
        ks = {min(max(round((usual.k or 1) * factor), 1), len(self.examples)) for factor in (1 / 3, 1, 3, 6)}
        return tried | {"k": sorted(ks)} if settings.tune or settings.is_classic else {}

    def fit(self, settings: TrainSettings, held: Mask | None = None) -> Neighbours:
        scorer = fit_neighbours(self.examples.without(held), self._class_count, settings)
        if held is not None:
            return scorer
        if not scorer.index.feature_weights.any():
            raise ModelError(f"No word passes --threshold {settings.threshold}. Lower it, or use --select none.")
        return replace(scorer, texts=self._texts)


def fit_neighbours(examples: Examples, class_count: int, settings: TrainSettings) -> Neighbours:
    """Weights the features, and indexes the rows by them. No row of `examples` may have a feature twice."""
    rows, features = examples.features.shape
    cells = examples.features.indices * np.int64(class_count) + np.repeat(
        examples.classes, np.diff(examples.features.indptr)
    )
    having = np.bincount(cells, minlength=features * class_count).reshape(features, class_count)
    weights = np.where(_selected(examples, having, settings), _weights(examples, having, settings), 0)
    presence = settings.weighting in PRESENCE
    weighted = examples.features.copy()
    weighted.data = (weights[weighted.indices] * (1 if presence else weighted.data)).astype(np.float32)
    weighted.eliminate_zeros()
    postings = weighted.tocsc()
    index = Index(
        weights.astype(np.float32),
        postings.indptr.astype(np.int32),
        postings.indices.astype(np.int32),
        postings.data,
        examples.classes.astype(np.int32),
        np.ones(rows, np.float32) if settings.is_classic else examples.importance(class_count),
    )
    voting = Voting(min(settings.k or 1, rows), settings.metric or "cosine", presence)
    if not settings.is_classic:
        voting = replace(voting, by_closeness=voting.cosine, smoothing=VOTE_SMOOTHING)
    return Neighbours(voting, class_count, index)


def _weights(examples: Examples, having: NDArray[Any], settings: TrainSettings) -> NDArray[Any]:
    rows_with = having.sum(axis=1)
    if settings.weighting == "tfidf":
        return np.where(rows_with > 0, np.log((len(examples) + 1) / (rows_with + 1)) + 1, 0)
    if settings.weighting == "bayes":
        spread = np.ptp(log_rates(feature_counts(examples, having.shape[1]), RATIO_SMOOTHING), axis=1)
        spread[spread < WEAKEST_RATIO] = 0
        if not settings.is_classic:
            spread[:FIRST_TERM] *= VALENCE_SHARE
        return np.asarray(spread)
    return np.asarray(rows_with > 0, np.float64)


def _selected(examples: Examples, having: NDArray[Any], settings: TrainSettings) -> NDArray[Any]:
    """Marks the features to keep, by whether rows have them. Pearson's measure takes the strongest class."""
    share = having.sum(axis=1) / len(examples)
    variance = share * (1 - share)
    if settings.select == "pearson":
        class_shares = np.bincount(examples.classes, minlength=having.shape[1]) / len(examples)
        covariance = having / len(examples) - np.outer(share, class_shares)
        spreads = np.sqrt(np.outer(variance, class_shares * (1 - class_shares)))
        return np.asarray((np.abs(covariance) / np.maximum(spreads, 1e-12)).max(axis=1) >= settings.threshold)
    return np.asarray(variance >= (settings.threshold if settings.select == "variance" else 0))
