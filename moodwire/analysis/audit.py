"""Correcting a model's shares with people's labels for a random sample of the posts.

This is prediction-powered inference (Angelopoulos et al. 2023). A multinomial regression maps the model's log odds to
the sample's labels. The estimate is that regression's mean over all posts, plus its mean residual on the sample, and
the residuals' spread gives the interval. Each residual comes from a regression that was fitted without its row.
One regression serves every group of the posts, and each group adds its own mean residual.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax, stdtrit

from moodwire.analysis.figures import Audit, Estimate
from moodwire.analysis.frame import Frame, sample
from moodwire.errors import UsageError
from moodwire.models.scoring.intervals import Z, wilson
from moodwire.models.scoring.scores import truth_codes
from moodwire.results import UNKNOWN
from moodwire.sheets import FEWEST_JUDGING

FOLDS = 10
PENALTY = 1.0
"""Pulls the regression toward the model's own probabilities."""
SMALLEST_PROBABILITY = 1e-4
FEWEST_IN_GROUP = 20
MOST_AVERAGED = 200_000
"""The regression's mean is taken over a uniform sample of this many posts, which is within a tenth of a point."""

Matrix = NDArray[np.float64]


class Auditor:
    def __init__(self, drawn: pl.DataFrame, labels: Sequence[str]) -> None:
        """Fits the regression to the `drawn` posts, which have `label`, `probabilities` and a `truth` unless skipped.

        If some posts had a better chance to be drawn than others, `weight` says how many posts each stands for.
        """
        drawn = drawn if "weight" in drawn.columns else drawn.with_columns(weight=pl.lit(1.0))
        self._labels, self._judged = labels, drawn.drop_nulls("truth")
        if (count := len(self._judged)) < FEWEST_JUDGING:
            raise UsageError(
                f"The audit cannot tell from {count} labelled random posts: it takes {FEWEST_JUDGING}, and 200 are "
                "better. Draw some with --to-label 200 --random, and label them."
            )
        features, codes = self._features(self._judged), truth_codes(self._judged["truth"].to_list(), labels)
        wanted, self._residuals = np.eye(len(labels))[codes], np.empty((count, len(labels)))
        self._is_right = self._judged["label"].cast(pl.String).to_numpy() == np.array(labels)[codes]
        self._fits = []
        for fold in range(FOLDS):
            held = np.arange(count) % FOLDS == fold
            weights = _fit(features[~held], wanted[~held])
            self._residuals[held] = wanted[held] - softmax(features[held] @ weights, axis=1)
            self._fits.append((weights, held.mean()))
        # People skip what they cannot read, so `unknown` posts count only as far as the drawn ones were labelled.
        is_unknown, is_judged = pl.col("label") == UNKNOWN, pl.col("truth").is_not_null()
        unknown, known = (drawn.filter(side).select(is_judged.mean()).item() or 0 for side in (is_unknown, ~is_unknown))
        self._unknown_weight = unknown / known if unknown < known else 1

    def audit(self, frame: Frame, where: pl.Expr | None = None) -> Audit | None:
        """Corrects the shares of a frame's posts, or of those `where` something holds. None if too few were drawn."""
        is_whole, where = where is None, pl.lit(True) if where is None else where
        rows = self._judged.with_row_index().filter(where)["index"].to_numpy()
        if len(rows) < FEWEST_IN_GROUP:
            return None
        posts = frame.lazy().filter(where).select("label", "probabilities")
        features = self._features(sample(posts, MOST_AVERAGED))
        counted = np.where(features[:, -2], self._unknown_weight, 1)
        predicted = sum(part * np.average(softmax(features @ fit, axis=1), 0, counted) for fit, part in self._fits)
        weights, residuals = self._judged["weight"].to_numpy()[rows], self._residuals[rows]
        error = np.average(residuals, 0, weights)
        variances = np.average((residuals - error) ** 2, 0, weights**2) * len(rows) / (len(rows) - 1)
        count = float(weights.sum() ** 2 / (weights**2).sum())
        if not is_whole or np.ptp(weights):  # A variance from few rows is itself unsure, as Student's t allows.
            variances *= (stdtrit(max(count - 1, 1), 0.975) / Z) ** 2
        unsampled = max(1 - count / posts.select(pl.len()).collect().item(), 0)
        shares = np.maximum(predicted + error, 0)
        found = zip(self._labels, (shares / shares.sum()).tolist(), variances.tolist(), strict=True)
        accuracy = float(np.average(self._is_right[rows], weights=weights))
        estimates = {label: _estimate(share, variance, count, unsampled) for label, share, variance in found}
        return Audit(estimates, len(rows), accuracy, wilson(accuracy, count))

    def _features(self, posts: pl.DataFrame) -> Matrix:
        """Gives each label's log odds, whether the model could not tell, and a constant."""
        probabilities = posts["probabilities"].list.to_array(len(self._labels)).to_numpy()
        logs = np.log(np.maximum(probabilities, SMALLEST_PROBABILITY), dtype=np.float64)
        is_unknown = (posts["label"] == UNKNOWN).to_numpy()
        return np.column_stack([logs - logs.mean(axis=1, keepdims=True), is_unknown, np.ones(len(posts))])


def _estimate(share: float, variance: float, count: float, unsampled: float) -> Estimate:
    """Gives Wilson's interval, for the number of plain labels that would be as precise."""
    # Even if the model got every sampled row right, it may err on a few others in every `count`.
    variance = max(variance, min(1 / count, share * (1 - share)))
    equivalent = count * share * (1 - share) / variance if 0 < share < 1 else count
    return Estimate(share, *wilson(share, max(equivalent, count / 2) / max(unsampled, 1e-6)))


def _fit(features: Matrix, wanted: Matrix) -> Matrix:
    unchanged = np.eye(features.shape[1], wanted.shape[1])

    def loss(flat: Matrix) -> tuple[float, Matrix]:
        change = flat.reshape(unchanged.shape)
        logs = log_softmax(features @ (unchanged + change), axis=1)
        gradient = features.T @ (np.exp(logs) - wanted) + PENALTY * change
        return -(wanted * logs).sum() + PENALTY / 2 * (change**2).sum(), gradient.ravel()

    change: Matrix = minimize(loss, np.zeros(unchanged.size), jac=True, method="L-BFGS-B").x
    return unchanged + change.reshape(unchanged.shape)
