"""Finds the model that a user names: a file, a shipped one, `live`, a registry id or its start, or `hf:NAME`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from moodwire.errors import ModelError, StreamError
from moodwire.models import file as model_file
from moodwire.models.classifier import Classifier
from moodwire.models.huggingface import PREFIX, HuggingFaceModel
from moodwire.models.model import Model

if TYPE_CHECKING:
    from moodwire.store.store import Store


def find_model(name: str, open_store: Callable[[], "Store"]) -> Classifier:
    """Finds any kind of model. Redis is opened only for a name that needs it."""
    return HuggingFaceModel(name) if name.startswith(PREFIX) else find_stored_model(name, open_store)


def find_stored_model(name: str, open_store: Callable[[], "Store"]) -> Model:
    """Finds a model that has a file, as storing, saving and adapting need."""
    if name.startswith(PREFIX):
        raise ModelError(
            f"{name} is no moodwire model, so it cannot be stored or adapted. Give it to workers with "
            f"`moodwire worker --model {name}`, or distil it with `moodwire train SOURCE --teacher {name}`."
        )
    if name != "live" and (Path(name).exists() or not re.fullmatch(r"[0-9a-fA-F]+", name)):
        return model_file.named(name)
    from moodwire.store.registry import Registry

    try:
        registry = Registry(open_store())
        model_id = registry.live() if name == "live" else registry.find(name)
    except (ModelError, StreamError) as error:
        if shipped := model_file.shipped_name(name):  # the registry may never have seen it
            return model_file.shipped(shipped)
        raise type(error)(f"Cannot find the model {name}. {error}") from error
    return model_file.shipped() if model_id is None else model_file.from_bytes(registry.fetch(model_id))
