"""Putting models in the registry and making them live."""

from moodwire.errors import ModelError
from moodwire.models import file as model_file
from moodwire.models.model import Model
from moodwire.store.registry import Registry


def add_model(registry: Registry, model: Model) -> None:
    about = {name: value for name, value in model.describe().items() if name != "provenance"}
    registry.add(model.id, model.to_bytes(), about | {"rows": model.provenance.get("rows", 0)})


def make_live(registry: Registry, model: Model, instead_of: str | None = None) -> None:
    add_model(registry, model)
    registry.promote(model.id, instead_of)


def roll_back(registry: Registry) -> Model:
    """Before the first published model, workers used the shipped one, so that is where the way back ends."""
    *earlier, live = registry.history() or [""]
    model = (
        model_file.from_bytes(registry.fetch(earlier[-1]), f"The model {earlier[-1]}")
        if earlier
        else model_file.shipped()
    )
    if not live or live == model.id:
        raise ModelError("There is no earlier model to go back to. See: moodwire model list")
    add_model(registry, model)
    registry.roll_back(live, model.id)
    return model
