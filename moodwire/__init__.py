"""moodwire labels the sentiment of tweets and other posts as they stream."""

from importlib import import_module

TYPE_CHECKING = False  # importing `typing` would slow every command's start
if TYPE_CHECKING:
    from moodwire.api.estimator import Estimator as Estimator  # not in __all__, as it needs scikit-learn
    from moodwire.api.models import classify, classify_frame, compare, evaluate, explain, load, train
    from moodwire.api.pipeline import Pipeline
    from moodwire.api.reports import Report, report
    from moodwire.errors import MoodwireError
    from moodwire.models.model import Model
    from moodwire.results import Predictions, Result

    __version__: str

__all__ = [
    "Model",
    "MoodwireError",
    "Pipeline",
    "Predictions",
    "Report",
    "Result",
    "classify",
    "classify_frame",
    "compare",
    "evaluate",
    "explain",
    "load",
    "report",
    "train",
]

_HOMES = {
    "api.estimator": "Estimator",
    "api.models": "classify classify_frame compare evaluate explain load train",
    "api.pipeline": "Pipeline",
    "api.reports": "Report report",
    "errors": "MoodwireError",
    "models.model": "Model",
    "results": "Predictions Result",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports each name on first use, since a producer needs no numba, and `classify` no Redis."""
        if name == "__version__":
            return import_module("importlib.metadata").version("moodwire")
        for module, names in _HOMES.items():
            if name in names.split():
                globals()[name] = found = getattr(import_module(f"moodwire.{module}"), name)
                return found
        raise AttributeError(f"module 'moodwire' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
