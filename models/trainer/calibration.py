"""Making confidence honest: of the posts labelled with confidence 0.8, about 80% should be right."""

import numpy as np

from moodwire.models.trainer.learners import Learner, held_out_scores
from moodwire.models.trainer.settings import TrainSettings

SHARPNESSES = np.geomspace(0.002, 8, 241)
PULL = 0.5
"""Towards leaving the scores as they are. It matters only with a handful of rows."""
COARSE = 12


def find_sharpness(learner: Learner, settings: TrainSettings) -> float:
    """The factor on all scores under which held-out rows' confidence best predicts their being right."""
    examples, scores = held_out_scores(learner, settings)
    if examples is None:
        return 1.0
    right = (scores.argmax(axis=1) == examples.classes)[examples.answerable]
    behind = (scores - scores.max(axis=1, keepdims=True))[examples.answerable].T.astype(np.float64)
    # As in Platt's method, a few rows that are all right must not claim certainty.
    targets = np.where(right, (right.sum() + 1) / (right.sum() + 2), 1 / ((~right).sum() + 2))

    def loss(at: int) -> float:
        confidence = np.minimum(1 / np.exp(SHARPNESSES[at] * behind).sum(axis=0), 1 - 1e-6)
        fit = targets @ np.log(confidence) + (1 - targets) @ np.log1p(-confidence)
        return float(PULL * np.log(SHARPNESSES[at]) ** 2 - fit)

    near = min(range(0, len(SHARPNESSES), COARSE), key=loss)
    best = min(range(max(near - COARSE, 0), min(near + COARSE, len(SHARPNESSES))), key=loss)
    return float(f"{SHARPNESSES[best]:.3g}")
