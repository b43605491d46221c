"""scikit-learn's Naive Bayes, and the result fields that moodwire writes."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import joblib
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline


def fit(texts: Sequence[str], labels: Sequence[str]) -> Any:
    return make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts, labels)


def saved(path: Path, texts: Sequence[str], labels: Sequence[str]) -> Path:
    if not path.exists():
        joblib.dump(fit(texts, labels), path)
    return path


def columns(model: Any, texts: Sequence[str]) -> dict[str, list[Any]]:
    chances = model.predict_proba(texts).round(6)
    return {
        "label": model.classes_[chances.argmax(1)].tolist(),
        "confidence": chances.max(1).tolist(),
        "score": (chances[:, 2] - chances[:, 0]).round(6).tolist(),
        "probabilities": chances.tolist(),
    }


def plain_results(model: Any, entries: Sequence[Any], ids: Sequence[Any], texts: Sequence[str]) -> list[dict[str, Any]]:
    classes = model.classes_.tolist()
    return [
        {
            "id": post_id,
            "text": text,
            "label": label,
            "confidence": confidence,
            "score": score,
            "model": "0123456789ab",
            "entry": entry,
            "probabilities": json.dumps(dict(zip(classes, chances, strict=True))),
        }
        for entry, post_id, text, label, confidence, score, chances in zip(
            entries, ids, texts, *columns(model, texts).values(), strict=True
        )
    ]
