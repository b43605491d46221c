"""The words that matter most: to one text's label, and to a classic model as a whole."""

from typing import Any

import numpy as np

from moodwire.errors import ModelError
from moodwire.models.classifier import Classifier
from moodwire.models.kinds.classic import ClassicPipeline
from moodwire.models.model import Model

LEADING_SHARE = 0.25


def leading_words(model: Classifier, text: str, most: int) -> list[str]:
    """The few words that did most for a text's label. A vote of neighbours has none."""
    words = [word for word in (model.explain([text])[0] or {}).get("words", ()) if word["weight"] > 0]
    return [word["word"] for word in words[:most] if word["weight"] >= LEADING_SHARE * words[0]["weight"]]


def telling_words(model: Model, ratio: float) -> list[dict[str, Any]]:
    """The words whose (positive + 1) / (negative + 1) count is at least `ratio`, or at most its inverse."""
    pipeline, counts = model.pipeline, getattr(model.scorer, "counts", None)
    if counts is None or not isinstance(pipeline, ClassicPipeline) or not {"positive", "negative"} <= set(model.labels):
        raise ModelError(
            "Only a classic-nb model with the labels positive and negative keeps word counts. "
            "For another, see: moodwire classify --explain"
        )
    positive, negative = (counts[:, model.labels.index(label)] + 1.0 for label in ("positive", "negative"))
    limit = max(ratio, 1 / ratio)
    telling = np.flatnonzero((positive >= limit * negative) | (negative >= limit * positive))
    return [
        {
            "word": pipeline.terms[at],
            "positive": int(positive[at]) - 1,
            "negative": int(negative[at]) - 1,
            "ratio": float(positive[at] / negative[at]),
        }
        for at in sorted(telling, key=lambda at: negative[at] / positive[at])
    ]
