"""Correcting a model's shares with people's labels for a uniform random sample of the posts.

This is prediction-powered inference (Angelopoulos et al. 2023). A multinomial regression maps the model's log odds to
the sample's labels. The estimate is that regression's mean over all posts, plus its mean residual on the sample, and
the residuals' spread gives the interval. Each residual comes from a regression that was fitted without its row.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from moodwire.errors import UsageError
from moodwire.models.scoring.intervals import wilson
from moodwire.models.scoring.scores import truth_codes
from moodwire.reports.figures import Audit, Estimate
from moodwire.results import Predictions
from moodwire.sheets import FEWEST_JUDGING

FOLDS = 10
PENALTY = 1.0
"""Pulls the regression toward the model's own probabilities."""
SMALLEST_PROBABILITY = 1e-4

Matrix = NDArray[np.float64]


def audit(sample: Predictions, truths: Sequence[str], population: Predictions, total: int | None = None) -> Audit:
    """`population` is the model's answers for all posts, or for a large uniform sample of `total` posts."""
    count = len(truths)
    if count < FEWEST_JUDGING:
        raise UsageError(
            f"The audit cannot tell from {count} labelled random posts: it takes {FEWEST_JUDGING}, and 200 are "
            "better. Draw some with --to-label 200 --random, and label them."
        )
    codes = truth_codes(truths, sample.classes)
    labelled, everyone, wanted = _features(sample), _features(population), np.eye(len(sample.classes))[codes]
    residuals, predicted = np.empty_like(wanted), np.zeros(len(sample.classes))
    for fold in range(FOLDS):
        held = np.arange(count) % FOLDS == fold
        weights = _fit(labelled[~held], wanted[~held])
        residuals[held] = wanted[held] - softmax(labelled[held] @ weights, axis=1)
        predicted += softmax(everyone @ weights, axis=1).mean(axis=0) * held.mean()
    shares = np.maximum(predicted + residuals.mean(axis=0), 0)
    unsampled = max(1 - count / (total or len(population)), 0)
    estimates = {
        label: _estimate(share, variance, count, unsampled)
        for label, share, variance in zip(
            sample.classes, (shares / shares.sum()).tolist(), residuals.var(axis=0, ddof=1).tolist(), strict=True
        )
    }
    accuracy = float(np.mean(sample.codes == codes))
    return Audit(estimates, count, accuracy, wilson(accuracy, count))


def _estimate(share: float, variance: float, count: int, unsampled: float) -> Estimate:
    """Wilson's interval, for the number of plain labels that would be as precise."""
    # Even if the model got every sampled row right, it may err on a few others in every `count`.
    variance = max(variance, min(1 / count, share * (1 - share)))
    equivalent = count * share * (1 - share) / variance if 0 < share < 1 else count
    return Estimate(share, *wilson(share, max(equivalent, count / 2) / max(unsampled, 1e-6)))


def _features(found: Predictions) -> Matrix:
    """Each label's log odds, whether the model could not tell, and a constant."""
    logs = np.log(np.maximum(found.probabilities, SMALLEST_PROBABILITY), dtype=np.float64)
    return np.column_stack([logs - logs.mean(axis=1, keepdims=True), found.codes < 0, np.ones(len(found))])


def _fit(features: Matrix, wanted: Matrix) -> Matrix:
    unchanged = np.eye(features.shape[1], wanted.shape[1])

    def loss(flat: Matrix) -> tuple[float, Matrix]:
        change = flat.reshape(unchanged.shape)
        logs = log_softmax(features @ (unchanged + change), axis=1)
        gradient = features.T @ (np.exp(logs) - wanted) + PENALTY * change
        return -(wanted * logs).sum() + PENALTY / 2 * (change**2).sum(), gradient.ravel()

    change: Matrix = minimize(loss, np.zeros(unchanged.size), jac=True, method="L-BFGS-B").x
    return unchanged + change.reshape(unchanged.shape)
