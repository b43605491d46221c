"""Why a model said what it said: the words behind a linear score, or the neighbours behind a vote."""

from collections import Counter
from typing import Any

import numpy as np

from moodwire.errors import ModelError
from moodwire.models.model import Model
from moodwire.models.rows import Cells, Rows
from moodwire.models.scorers.classic import ClassicPipeline
from moodwire.models.scorers.linear import Linear
from moodwire.models.scorers.neighbours import Neighbours
from moodwire.models.text.texts import chunks

NEIGHBOURS_SHOWN = 10
LEADING_SHARE = 0.25


def explain(model: Model, texts: list[str]) -> list[dict[str, Any] | None]:
    """An explanation for each text, or None where the model has no answer."""
    found: list[dict[str, Any] | None] = []
    for chunk in chunks(texts):
        rows, names = model.pipeline.named_rows(chunk)
        for text, (first, end) in enumerate(zip(rows.offsets[:-1].tolist(), rows.offsets[1:].tolist(), strict=True)):
            if rows.codes[text] < 0:
                found.append(None)
            elif isinstance(model.scorer, Linear):
                found.append(_words(model.scorer, model.labels, rows.cells[first:end], names[first:end]))
            else:
                found.append(_neighbours(model.scorer, model.labels, rows, text))
    return found


def leading_words(model: Model, text: str, most: int) -> list[str]:
    """The few words that did most for a text's label. A vote of neighbours has none."""
    words = [word for word in (explain(model, [text])[0] or {}).get("words", ()) if word["weight"] > 0]
    return [word["word"] for word in words[:most] if word["weight"] >= LEADING_SHARE * words[0]["weight"]]


def _words(scorer: Linear, labels: tuple[str, ...], cells: Cells, names: list[str]) -> dict[str, Any]:
    """`bias` and the words' weights add up to the log odds of the best label against the next."""
    parts = scorer.weights[cells["column"]] * cells["value"][:, np.newaxis].astype(np.float64)
    scores = parts.sum(axis=0) + scorer.bias
    best, second = np.argsort(-scores, kind="stable")[:2]
    weights = Counter[str]()
    for name, weight in zip(names, (parts[:, best] - parts[:, second]).tolist(), strict=True):
        weights[name] += weight
    return {
        "for": labels[best],
        "against": labels[second],
        "log_odds": round(float(scores[best] - scores[second]), 6),
        "bias": round(float(scorer.bias[best] - scorer.bias[second]), 6),
        "words": [
            {"word": name, "weight": round(weights[name], 6)}
            for name in sorted(weights, key=lambda name: -abs(weights[name]))
        ],
    }


def _neighbours(scorer: Neighbours, labels: tuple[str, ...], rows: Rows, text: int) -> dict[str, Any]:
    voters, distances = scorer.nearest(rows, text)
    votes = np.bincount(scorer.classes[voters], minlength=len(labels)).tolist()
    return {
        "voters": dict(zip(labels, votes, strict=True)),
        "neighbours": [
            {"row": row + 1, "label": labels[scorer.classes[row]], "distance": round(distance, 4)}
            | ({"text": scorer.texts[row]} if scorer.texts else {})
            for row, distance in zip(voters[:NEIGHBOURS_SHOWN], distances, strict=False)
        ],
    }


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
