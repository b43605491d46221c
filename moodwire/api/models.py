"""Labelling, scoring and training in this process."""

from collections.abc import Iterable
from dataclasses import fields
from functools import lru_cache
from os import PathLike, fspath, stat
from pathlib import Path
from typing import Any, Literal, overload

from moodwire.errors import UsageError
from moodwire.models import file as model_file
from moodwire.models.choices import SHIPPED
from moodwire.models.classifier import Classifier
from moodwire.models.huggingface import PREFIX, HuggingFaceModel
from moodwire.models.model import Model
from moodwire.models.scoring.scores import MISTAKES
from moodwire.models.text.texts import as_list, cleaned, is_missing
from moodwire.posts import Posts, Spelling, is_sentiment
from moodwire.results import REASONS, UNKNOWN, Result, as_plain

ModelLike = Classifier | str | PathLike[str]
"""A model, or what `load` takes."""


@overload
def load(path: Literal["default", "bayes"] | PathLike[str] = "default") -> Model: ...
@overload
def load(path: str) -> Any: ...
def load(path: str | PathLike[str] = "default") -> Classifier:
    """Loads a shipped model, the one in a file, or a Hugging Face classifier given as `hf:NAME`."""
    if not isinstance(path, str):
        return model_file.load(fspath(path))
    return HuggingFaceModel(path) if path.startswith(PREFIX) else model_file.named(path)


def as_model(given: ModelLike | None) -> Classifier:
    """Gives the model itself. One that is given by name is loaded once, and again only if its file changes."""
    if given is None or (isinstance(given, str) and given in ("", *SHIPPED)):
        return model_file.shipped(given or "default")
    if isinstance(given, str | PathLike):
        name = given if isinstance(given, str) else Path(given)  # a Path is a file, even if it is called `bayes`
        return _remembered(name, _file_version(name))
    if not hasattr(given, "reads_toward"):
        raise UsageError(f"Expected a moodwire model, its name or its path, not a {type(given).__name__}.")
    return given


@lru_cache(maxsize=4)
def _remembered(name: str | Path, _version: object) -> Classifier:
    model: Classifier = load(name)
    return model


def _file_version(name: str | PathLike[str]) -> tuple[int, ...] | None:
    try:
        status = stat(name)  # noqa: PTH116 (a Path would take longer than the prediction)
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns


def text_column(texts: Any) -> Any:
    """Finds the texts of a table: its column `text`, or its only column. Anything else is taken for texts as it is."""
    if len(getattr(texts, "shape", ())) != 2:
        return texts
    names = list(getattr(texts, "columns", ()))
    if "text" not in names and texts.shape[1] != 1:
        raise UsageError(f"The table has {texts.shape[1]} columns, and none is called 'text'. Pass just one.")
    return texts["text" if "text" in names else names[0]] if names else texts[:, 0]


def usual_names(labels: Iterable[Any]) -> list[Any]:
    """Respells `Positive` and `neg` as the names that scores and alerts go by, as in a file. Other labels stay."""
    given = as_list(labels, "labels")
    names = {label for label in given if isinstance(label, str)}
    usual = {name: Spelling({}).label(name) for name in names if is_sentiment(name)}
    return [usual.get(label, label) if isinstance(label, str) else label for label in given]


def _as_posts(texts: Iterable[str | None], labels: Iterable[Any] | None) -> Posts:
    """Numbers the texts from 1, and gives each its label, if any, as its truth."""
    given = list(map(cleaned, as_list(text_column(texts), "texts")))
    if not given:
        raise UsageError("There are no texts. Give at least one.")
    columns: dict[str, list[Any]] = {"id": [str(row + 1) for row in range(len(given))], "text": given}
    if labels is not None:
        columns["truth"] = [None if is_missing(label) else str(label) for label in usual_names(labels)]
        if len(columns["truth"]) != len(given):
            raise UsageError(f"There are {len(given)} texts and {len(columns['truth'])} labels. Give one label a text.")
    return Posts(columns)


def classify(
    text: str, model: ModelLike | None = None, lang: str | None = None, *, toward: str | list[str] | None = None
) -> Result:
    """Labels one text, or its mood `toward` a subject. For many texts, `model.predict` is far quicker."""
    if not isinstance(text, str):
        raise UsageError(f"classify takes one str, not {type(text).__name__}. For many: moodwire.load().predict(texts)")
    found = as_model(model).predict([text], [lang] if lang else None, toward=[toward] if toward else None)
    code, chances = found.codes.item(), dict(zip(found.classes, found.probabilities.tolist()[0], strict=True))
    label = found.classes[code] if code >= 0 else UNKNOWN
    score = round(chances["positive"] - chances["negative"], 6) if chances.keys() >= {"positive", "negative"} else None
    return Result(None, text, label, chances.get(label, 0.0), score, found.model, None, REASONS.get(code), chances)


def classify_frame(
    texts: Any, model: ModelLike | None = None, *, toward: str | Iterable[str | list[str] | None] | None = None
) -> Any:
    """Labels a column of texts, or a frame's column `text`, and gives a DataFrame with a row for each.

    It is a polars frame for polars' input, and otherwise a pandas one, with the input's index. A missing text is
    `unknown`. `toward` is the subject to judge in all the texts, or a column with one for each.
    """
    from moodwire.api.frames import predictions_frame

    given = as_list(text_column(texts), "texts")
    subjects = [toward] * len(given) if isinstance(toward, str) else toward
    return predictions_frame(as_model(model).predict(given, toward=subjects), texts)


def explain(text: str, model: ModelLike | None = None) -> dict[str, Any] | None:
    """Gives the words that moved the text's score, or its nearest neighbours. None if the label is `unknown`."""
    return as_model(model).explain([text])[0]


def evaluate(
    model: ModelLike | None, texts: Iterable[str | None], labels: Iterable[Any], *, mistakes: int | None = MISTAKES
) -> dict[str, Any]:
    """Scores a model on labelled texts, in the form of `moodwire evaluate --json`. `mistakes=None` lists them all."""
    from moodwire.producer.tally import Tally
    from moodwire.replay.jobs import evaluate_posts

    chosen, posts = as_model(model), _as_posts(texts, labels)
    if not any(truth and text.strip() for text, truth in zip(posts.texts, posts.columns["truth"], strict=True)):
        raise UsageError("No row has both a text and a label, so there is nothing to score.")
    scores, found = evaluate_posts([posts], chosen, chosen.id, mistakes)
    return as_plain(scores) | {"input": Tally(read=len(posts)).as_dict(), "notes": found.notes}


def compare(texts: Iterable[str], *models: ModelLike, labels: Iterable[str | None] | None = None) -> dict[str, Any]:
    """Compares models on some texts, in the form of `moodwire replay --json`. With `labels`, it scores them too."""
    from moodwire.replay.comparison import Comparison

    if not models:
        raise UsageError("compare needs at least one model, after the texts.")
    comparison = Comparison(list(map(as_model, models)))
    comparison.read([_as_posts(texts, labels)])
    return comparison.findings().as_dict()


def train(
    texts: Iterable[str],
    labels: Iterable[str],
    algorithm: str | None = None,
    *,
    base: ModelLike | None = None,
    **options: Any,
) -> Model:
    """Trains a model on all the rows, or adapts `base` to them. `options` are the fields of TrainSettings."""
    from moodwire.models.trainer.settings import TrainSettings
    from moodwire.models.trainer.train import train as fit

    known = [setting.name for setting in fields(TrainSettings)]
    if wrong := options.keys() - set(known):
        raise UsageError(f"train has no setting {min(wrong)!r}. It uses every row, and takes {', '.join(known)}.")
    start = as_model(base) if base else None
    if start is not None and not isinstance(start, Model):
        raise UsageError(f"{start.id} is no moodwire model, so it cannot be adapted. Train on its labels instead.")
    return fit([(text_column(texts), usual_names(labels))], TrainSettings(algorithm, **options), base=start)
