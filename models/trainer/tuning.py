"""What cross-validation chooses for every algorithm: its settings, and the calibration of its confidence."""

from abc import ABC, abstractmethod
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.errors import ModelError
from moodwire.models.kinds import Pipeline
from moodwire.models.kinds.knn import Neighbours
from moodwire.models.kinds.linear import Linear
from moodwire.models.kinds.network import Network
from moodwire.models.seen import Mask
from moodwire.models.trainer.corpus import Examples
from moodwire.models.trainer.settings import Report, TrainSettings

SMALLEST_CHANCE = 1e-6
FEWEST_ROWS = 20
INVERSE_TEMPERATURES = np.geomspace(0.002, 8, 241)
PULL = 0.5
"""Towards leaving the scores as they are. It matters only with a handful of rows."""


class Learner(ABC):
    """One algorithm with its rows, as tuning and calibration see it."""

    pipeline: Pipeline
    examples: Examples
    """The rows that can be held out."""
    network: Network | None = None
    """If there is one, what `fit` gives is its output layer."""

    @abstractmethod
    def complete(self, settings: TrainSettings) -> TrainSettings:
        """Fills in a default for each setting that this algorithm needs."""

    def grid(self, settings: TrainSettings) -> dict[str, list[Any]]:
        """Lists the values to try: of all its settings with `tune`, and otherwise of those with no good default."""
        return {}

    @abstractmethod
    def fit(self, settings: TrainSettings, held: Mask | None = None) -> Linear | Neighbours:
        """Fits a scorer to all but the `held` examples. It is not yet calibrated."""


def held_out_scores(learner: Learner, settings: TrainSettings) -> tuple[Examples | None, NDArray[Any]]:
    """Scores examples, in log odds, with scorers that were fitted without them."""
    parts, scores = [], []
    for held in learner.examples.folds():
        scorer = learner.fit(settings, held)
        parts.append(examples := learner.examples.take(held))
        if isinstance(scorer, Linear):
            scores.append(examples.features @ scorer.weights + scorer.bias)
        else:
            scores.append(np.log(np.maximum(scorer.score(examples.rows()), SMALLEST_CHANCE)))
    return (Examples.join(parts), np.concatenate(scores)) if parts else (None, np.empty(0))


def tune(learner: Learner, settings: TrainSettings, report: Report) -> tuple[TrainSettings, list[Any]]:
    """Finds the settings with the best macro recall, and lists every trial. One that was given is not searched."""
    if settings.tune and len(learner.examples) < FEWEST_ROWS:
        raise ModelError(f"There are too few rows to tune on: it takes {FEWEST_ROWS}. Add rows, or leave out --tune.")
    grid = {name: values for name, values in learner.grid(settings).items() if getattr(settings, name) is None}
    if not grid:
        return settings, []
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    trials: list[Any] = []
    for done, point in enumerate(points):
        report(f"Tuning: {done} of {len(points)} settings")
        examples, scores = held_out_scores(learner, learner.complete(replace(settings, **point)))
        if examples is None or not (main := examples.sources == 0).any():
            return settings, []
        classes, right = examples.classes[main], (scores.argmax(axis=1) == examples.classes)[main]
        counts = np.bincount(classes)
        recall = (np.bincount(classes, right)[counts > 0] / counts[counts > 0]).mean()
        trials.append({"settings": point, "macro_recall": round(float(recall), 4)})
    return replace(settings, **max(trials, key=lambda trial: trial["macro_recall"])["settings"]), trials


def find_inverse_temperature(learner: Learner, settings: TrainSettings) -> float:
    """Finds the factor on all scores under which 80% of held-out rows with a confidence of 0.8 are right."""
    examples, scores = held_out_scores(learner, settings)
    if examples is None:
        return 1.0
    right = (scores.argmax(axis=1) == examples.classes)[examples.answerable]
    behind = (scores - scores.max(axis=1, keepdims=True))[examples.answerable].T.astype(np.float64)
    # As in Platt's method, a few rows that are all right must not claim certainty.
    targets = np.where(right, (right.sum() + 1) / (right.sum() + 2), 1 / ((~right).sum() + 2))

    def loss(factor: float) -> float:
        confidence = np.minimum(1 / np.exp(factor * behind).sum(axis=0), 1 - 1e-6)
        fit = targets @ np.log(confidence) + (1 - targets) @ np.log1p(-confidence)
        return float(PULL * np.log(factor) ** 2 - fit)

    return float(f"{min(INVERSE_TEMPERATURES, key=loss):.3g}")
