"""Labelling and training in this process."""

from collections.abc import Iterable
from dataclasses import fields
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from moodwire.errors import UsageError
from moodwire.models import file as model_file
from moodwire.models.model import Model
from moodwire.posts import Posts
from moodwire.results import REASONS, UNKNOWN, Result

if TYPE_CHECKING:
    from pandas import DataFrame

ModelLike = Model | str | PathLike[str]
"""A model, or what `load` takes."""


def load(path: str | PathLike[str] = "default") -> Model:
    """The model in a file, or the shipped one."""
    return model_file.shipped() if path == "default" else model_file.load(fspath(path))


def _model(given: ModelLike | None) -> Model:
    return given if isinstance(given, Model) else load(given or "default")


def _respelled(labels: Iterable[Any]) -> list[Any]:
    """`Positive` and `neg` become the names that scores and alerts go by, as in a file. Other labels stay."""
    from moodwire.models.text.texts import as_list
    from moodwire.posts import Spelling, is_sentiment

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
    found = _model(model).predict([text], [lang] if lang else None)
    code, chances = found.codes.item(), dict(zip(found.classes, found.probabilities.tolist()[0], strict=True))
    label = found.classes[code] if code >= 0 else UNKNOWN
    score = round(chances["positive"] - chances["negative"], 6) if chances.keys() >= {"positive", "negative"} else None
    return Result(None, text, label, chances.get(label, 0.0), score, found.model, None, REASONS.get(code), chances)


def classify_frame(texts: Iterable[str | None], model: ModelLike | None = None) -> "DataFrame":
    """Label a pandas column, or any texts. The frame has the column's index; a missing text is `unknown`."""
    from moodwire.api.frames import predictions_frame

    index = getattr(texts, "index", None)
    return predictions_frame(_model(model).predict(texts), None if callable(index) else index)


def compare(texts: Iterable[str], *models: ModelLike, labels: Iterable[str | None] | None = None) -> dict[str, Any]:
    """Models side by side on some texts, in the form of `moodwire replay --json`. With `labels`, scored too."""
    from moodwire.models.text.texts import as_list, cleaned, is_missing
    from moodwire.replay.comparison import Comparison

    columns: dict[str, list[Any]] = {"text": list(map(cleaned, as_list(texts, "texts")))}
    if labels is not None:
        columns["truth"] = [None if is_missing(label) else label for label in _respelled(labels)]
    if not models or len({len(column) for column in columns.values()} - {0}) != 1 or not all(columns.values()):
        raise UsageError("compare needs some texts, at least one model, and, if any labels, one for each text.")
    return Comparison(list(map(_model, models))).run([Posts(columns)])


def explain(text: str, model: ModelLike | None = None) -> dict[str, Any] | None:
    """The words that moved the text's score, or its nearest neighbours. None if the label is `unknown`."""
    return _model(model).explain([text])[0]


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
    return fit([(texts, _respelled(labels))], TrainSettings(algorithm, **options), base=_model(base) if base else None)
