"""moodwire labels the sentiment of tweets and other posts as they stream."""

from importlib import import_module

TYPE_CHECKING = False  # importing `typing` would slow every command's start
if TYPE_CHECKING:
    from moodwire.api.models import classify, classify_frame, compare, explain, load, train
    from moodwire.api.pipeline import Pipeline
    from moodwire.api.reports import Report, report
    from moodwire.errors import MoodwireError
    from moodwire.models.model import Model
    from moodwire.results import Predictions, Result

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
    "explain",
    "load",
    "report",
    "train",
]

_MODULES = {
    "Model": "models.model",
    "MoodwireError": "errors",
    "Pipeline": "api.pipeline",
    "Predictions": "results",
    "Report": "api.reports",
    "Result": "results",
    "classify": "api.models",
    "classify_frame": "api.models",
    "compare": "api.models",
    "explain": "api.models",
    "load": "api.models",
    "report": "api.reports",
    "train": "api.models",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import on first use: a producer needs no numba, and `classify` no Redis."""
        if name not in _MODULES:
            raise AttributeError(f"module 'moodwire' has no attribute {name!r}")
        globals()[name] = found = getattr(import_module(f"moodwire.{_MODULES[name]}"), name)
        return found

    def __dir__() -> list[str]:
        return __all__
