"""Labelling and training in this process."""

from collections.abc import Iterable
from dataclasses import fields
from functools import lru_cache
from os import PathLike, fspath, stat
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from moodwire.errors import UsageError
from moodwire.models import file as model_file
from moodwire.models.choices import SHIPPED
from moodwire.models.classifier import Classifier
from moodwire.models.huggingface import PREFIX, HuggingFaceModel
from moodwire.models.model import Model
from moodwire.posts import Posts, Spelling, is_sentiment
from moodwire.results import REASONS, UNKNOWN, Result

if TYPE_CHECKING:
    from pandas import DataFrame

ModelLike = Classifier | str | PathLike[str]
"""A model, or what `load` takes."""


@overload
def load(path: Literal["default", "bayes"] | PathLike[str] = "default") -> Model: ...
@overload
def load(path: str) -> Any: ...
def load(path: str | PathLike[str] = "default") -> Classifier:
    """A shipped model, the one in a file, or a Hugging Face classifier given as `hf:NAME`."""
    if isinstance(path, str) and path.startswith(PREFIX):
        return HuggingFaceModel(path)
    return model_file.shipped(path) if isinstance(path, str) and path in SHIPPED else model_file.load(fspath(path))


def as_model(given: ModelLike | None) -> Classifier:
    """A model that is given by name is loaded once, and again only if its file changes."""
    if given is None or (isinstance(given, str) and given in ("", *SHIPPED)):
        return model_file.shipped(given or "default")
    if isinstance(given, str | PathLike):
        name = given if isinstance(given, str) else Path(given)  # a Path is a file, even if it is called `bayes`
        return _remembered(name, _file_version(name))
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


def _respelled(labels: Iterable[Any]) -> list[Any]:
    """`Positive` and `neg` become the names that scores and alerts go by, as in a file. Other labels stay."""
    from moodwire.models.text.texts import as_list

    given = as_list(labels, "labels")
    names = {label for label in given if isinstance(label, str)}
    usual = {name: Spelling({}).label(name) for name in names if is_sentiment(name)}
    if all(name == spelled for name, spelled in usual.items()):
        return given
    return [usual.get(label, label) if isinstance(label, str) else label for label in given]


def classify(text: str, model: ModelLike | None = None, lang: str | None = None) -> Result:
    """Label one text. For many, `model.predict` is far quicker."""
    if not isinstance(text, str):
        raise UsageError(f"classify takes one str, not {type(text).__name__}. For many: moodwire.load().predict(texts)")
    found = as_model(model).predict([text], [lang] if lang else None)
    code, chances = found.codes.item(), dict(zip(found.classes, found.probabilities.tolist()[0], strict=True))
    label = found.classes[code] if code >= 0 else UNKNOWN
    score = round(chances["positive"] - chances["negative"], 6) if chances.keys() >= {"positive", "negative"} else None
    return Result(None, text, label, chances.get(label, 0.0), score, found.model, None, REASONS.get(code), chances)


def classify_frame(texts: Iterable[str | None], model: ModelLike | None = None) -> "DataFrame":
    """Label a pandas column, or any texts. The frame has the column's index; a missing text is `unknown`."""
    from moodwire.api.frames import predictions_frame

    index = getattr(texts, "index", None)
    return predictions_frame(as_model(model).predict(texts), None if callable(index) else index)


def compare(texts: Iterable[str], *models: ModelLike, labels: Iterable[str | None] | None = None) -> dict[str, Any]:
    """Models side by side on some texts, in the form of `moodwire replay --json`. With `labels`, scored too."""
    from moodwire.models.text.texts import as_list, cleaned, is_missing
    from moodwire.replay.comparison import Comparison

    columns: dict[str, list[Any]] = {"text": list(map(cleaned, as_list(texts, "texts")))}
    if labels is not None:
        columns["truth"] = [None if is_missing(label) else label for label in _respelled(labels)]
    if not models or len({len(column) for column in columns.values()} - {0}) != 1 or not all(columns.values()):
        raise UsageError("compare needs some texts, at least one model, and, if any labels, one for each text.")
    comparison = Comparison(list(map(as_model, models)))
    comparison.read([Posts(columns)])
    return comparison.findings().as_dict()


def explain(text: str, model: ModelLike | None = None) -> dict[str, Any] | None:
    """The words that moved the text's score, or its nearest neighbours. None if the label is `unknown`."""
    return as_model(model).explain([text])[0]


def train(
    texts: Iterable[str],
    labels: Iterable[str],
    algorithm: str | None = None,
    *,
    base: ModelLike | None = None,
    **options: Any,
) -> Model:
    """Train on all the rows, or adapt `base` to them. `options` are those of TrainSettings."""
    from moodwire.models.trainer.settings import TrainSettings
    from moodwire.models.trainer.train import train as fit

    known = [setting.name for setting in fields(TrainSettings)]
    if wrong := options.keys() - set(known):
        raise UsageError(f"train has no setting {min(wrong)!r}. It uses every row, and takes {', '.join(known)}.")
    start = as_model(base) if base else None
    if start is not None and not isinstance(start, Model):
        raise UsageError(f"{start.id} is no moodwire model, so it cannot be adapted. Train on its labels instead.")
    return fit([(texts, _respelled(labels))], TrainSettings(algorithm, **options), base=start)
