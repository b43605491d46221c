"""moodwire's trainer as a scikit-learn classifier."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from moodwire.api.models import ModelLike, text_column, train, usual_names
from moodwire.errors import MissingLibraryError, UsageError
from moodwire.models.trainer.settings import UncheckedSettings
from moodwire.results import UNKNOWN

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, column_or_1d
except ImportError as error:
    raise MissingLibraryError("Estimator needs scikit-learn. Install it with: pip install scikit-learn") from error


@dataclass(eq=False, repr=False, kw_only=True)
class Estimator(ClassifierMixin, BaseEstimator, UncheckedSettings):  # type: ignore[misc]
    """A scikit-learn classifier on texts. Its parameters are those of `moodwire.train`.

    After `fit`, `model_` is the moodwire model, which can be saved and served. scikit-learn has no `unknown`, so
    where the model has no answer, a text gets the classes' shares of the training rows as its probabilities.
    """

    base: ModelLike | None = None

    def fit(self, X: Any, y: Any) -> Self:
        """Trains on the texts X and their labels y, which may be of any type that scikit-learn takes."""
        labels = column_or_1d(y, warn=True)
        try:
            check_classification_targets(labels)
            classes, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        except (TypeError, ValueError) as error:
            raise UsageError(f"y must have a class for each text, all of one type. ({error})") from error
        names = dict(zip(classes.tolist(), _class_names(classes), strict=True))
        bias = self.bias and {names.get(label, str(label)): shift for label, shift in self.bias.items()}
        named = np.array(list(names.values()), object)[codes]
        self.model_ = train(text_column(X), named, **self.get_params(deep=False) | {"bias": bias})
        self.classes_, self.class_prior_ = classes, counts / counts.sum()
        self._columns = list(map(self.model_.labels.index, names.values()))
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Gives a row of probabilities for each text, in the order of `classes_`."""
        check_is_fitted(self)
        found = self.model_.predict(text_column(X))
        return np.where(found.codes[:, np.newaxis] < 0, self.class_prior_, found.probabilities[:, self._columns])

    def predict(self, X: Any) -> NDArray[Any]:
        """Gives the likeliest class of each text."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, True, False
        return tags


def _class_names(classes: NDArray[Any]) -> list[str]:
    """Names the classes for the model. They are numbered if their own names are reserved or would run together."""
    names = usual_names(list(map(str, classes)))
    if len(set(names) - {UNKNOWN, ""}) == len(names):
        return names
    return [f"class {number}" for number in range(len(names))]
