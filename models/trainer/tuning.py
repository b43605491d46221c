"""Choosing settings by cross-validation."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from moodwire.errors import ModelError
from moodwire.models.trainer.learners import Learner, held_out_scores
from moodwire.models.trainer.settings import TrainSettings

FEWEST_ROWS = 20


def tune(learner: Learner, settings: TrainSettings, report: Callable[[str], None]) -> tuple[TrainSettings, list[Any]]:
    """The settings with the best macro recall, and every trial. A setting that was given is not searched."""
    if settings.tune and len(learner.examples) < FEWEST_ROWS:
        raise ModelError(f"There are too few rows to tune on: it takes {FEWEST_ROWS}. Add rows, or leave out --tune.")
    grid = {name: values for name, values in learner.grid(settings).items() if getattr(settings, name) is None}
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
