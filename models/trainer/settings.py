"""The trainer's settings."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from moodwire.errors import UsageError
from moodwire.languages import primary_subtag
from moodwire.models import choices
from moodwire.models.choices import CLASSIC_KNN, CLASSIC_NB, DEFAULT_RECIPE, NETWORK
from moodwire.models.layout import LARGEST_NUMBER

Report = Callable[[str], None]
"""Is told of each stage of a training."""

NAMED = {
    "algorithm": choices.ALGORITHMS,
    "recipe": choices.RECIPES,
    "weighting": choices.WEIGHTINGS,
    "select": choices.SELECTIONS,
    "metric": choices.METRICS,
}
NUMBERS = {
    **dict.fromkeys(("min_count", "epochs", "k"), int),
    **dict.fromkeys(("smoothing", "freedom", "trust", "threshold"), float),
}
RECIPE_ALGORITHMS = {CLASSIC_NB: "nb", CLASSIC_KNN: "knn"}
ONLY_FOR = {
    **dict.fromkeys(("k", "weighting", "select", "threshold", "metric", "keep_text"), ("knn",)),
    **dict.fromkeys(("freedom", "topical"), ("nb-lr",)),
    "encoder": ("nb-lr", NETWORK),
    "bias": ("nb", "nb-lr", NETWORK),
    "epochs": (NETWORK,),
}
NOT_CLASSIC = ("languages", "min_count", "bias")
LARGEST_SHIFT = LARGEST_NUMBER / 2


@dataclass(eq=False)
class UncheckedSettings:
    """How to train a model. None leaves the choice to the trainer, which records it in the model's provenance."""

    algorithm: str | None = None
    _: KW_ONLY
    recipe: str = DEFAULT_RECIPE
    tune: bool = False
    """Search the settings that are None by cross-validation."""
    languages: Sequence[str] | None = None
    min_count: int | None = None
    """How often a word or a pair must occur to become a feature."""
    smoothing: float | None = None
    """Added to each of the Bayes counts."""
    freedom: float | None = None
    """C, the inverse of the regression's penalty."""
    topical: bool | None = None
    """Whether the labels are topics rather than moods. With few rows, cross-validation decides."""
    trust: float | None = None
    """In adapting a model, the factor on its weights that the fit starts from."""
    encoder: str | None = None
    """The pretrained model whose word vectors are folded into the weights."""
    bias: Mapping[Any, float] | None = None
    """Added to labels' scores, in log odds, to make the model say them more or less often."""
    epochs: int | None = None
    """How often a network reads each row."""
    k: int | None = None
    weighting: str | None = None
    select: str | None = None
    threshold: float | None = None
    metric: str | None = None
    keep_text: bool = False


@dataclass
class TrainSettings(UncheckedSettings):
    """Settings that are known to fit together. scikit-learn wants an Estimator's left unchecked until `fit`."""

    def __post_init__(self) -> None:
        for name, allowed in NAMED.items():
            if (value := getattr(self, name)) is not None and value not in allowed:
                raise UsageError(f"There is no {name} {value!r}. Choose one of: {', '.join(allowed)}.")
        for name, kind in NUMBERS.items():
            if (value := getattr(self, name)) is not None:
                setattr(self, name, _number(name, value, kind))
        if self.bias:
            if not (isinstance(self.bias, Mapping) and all(map(_is_shift, self.bias.values()))):
                raise UsageError("--bias needs a number for each label that it names, as in {'neutral': 0.2}.")
            self.bias = {label: float(shift) for label, shift in self.bias.items()}
        if self.languages is not None:
            codes = {primary_subtag(tag) or "" for tag in self.languages}
            if "" in codes:
                raise UsageError(f"{self.languages!r} is not a list of languages. Give codes, as in ('en', 'es').")
            self.languages = sorted(codes)
        if RECIPE_ALGORITHMS.get(self.recipe, self.method) != self.method:
            raise UsageError(f"The recipe {self.recipe} has its own algorithm. Leave out --algorithm.")
        for name in self.given():
            if self.method not in ONLY_FOR.get(name, choices.ALGORITHMS):
                algorithms = " or ".join(ONLY_FOR[name])
                raise UsageError(f"{_option(name)} is for --algorithm {algorithms}, not {self.method}.")
            if name in NOT_CLASSIC and self.is_classic:
                raise UsageError(f"The recipe {self.recipe} has no {_option(name)}. Leave it out.")
        selects = self.is_classic if self.select is None else self.select != "none"
        if self.threshold is not None and not selects:
            raise UsageError("--threshold needs --select variance or --select pearson.")

    @property
    def method(self) -> str:
        """The algorithm, given or implied."""
        return self.algorithm or RECIPE_ALGORITHMS.get(self.recipe, "nb-lr")

    @property
    def is_classic(self) -> bool:
        return self.recipe != DEFAULT_RECIPE

    def given(self) -> dict[str, Any]:
        """The settings that are neither None nor off."""
        return {name: value for name, value in asdict(self).items() if value is not None and value is not False}

    def shifts(self, labels: tuple[str, ...]) -> NDArray[np.float32]:
        """Lays `bias` out in the order of a corpus's labels."""
        bias = self.bias or {}
        if lacking := bias.keys() - set(labels):
            raise UsageError(f"--bias names {min(lacking)!r}, and the labels are {', '.join(labels)}.")
        return np.array([bias.get(label, 0) for label in labels], np.float32)

    def or_else(self, **defaults: Any) -> Self:
        """Fills in the settings that are None."""
        return replace(self, **{name: value for name, value in defaults.items() if getattr(self, name) is None})


def _number(name: str, value: Any, kind: type) -> Any:
    """Checks a numeric setting, and gives it as a plain number, as a grid search may pass one of NumPy's."""
    number = float(value) if isinstance(value, Real) else math.nan
    if not (0 < number < math.inf or (name, number) == ("threshold", 0)) or kind(number) != number:
        raise UsageError(f"{_option(name)} cannot be {value!r}. Give a {'whole ' * (kind is int)}number above 0.")
    return kind(number)


def _is_shift(value: Any) -> bool:
    return isinstance(value, Real) and abs(float(value)) < LARGEST_SHIFT


def _option(name: str) -> str:
    """Spells a setting as an option, as all messages do."""
    return {"encoder": "--vectors", "languages": "--language"}.get(name) or "--" + name.replace("_", "-")
