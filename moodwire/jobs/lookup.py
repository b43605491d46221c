"""Finds the model that a user names: a file, `default`, `live`, or a registry id or its start."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from moodwire.errors import ModelError, StreamError
from moodwire.models import artifact
from moodwire.models.model import Model

if TYPE_CHECKING:
    from moodwire.stream.partition import Stream


def find_model(name: str, open_stream: Callable[[], "Stream"]) -> Model:
    """Redis is opened only for a name that needs it."""
    if name == "default":
        return artifact.shipped()
    if name != "live" and (Path(name).exists() or not re.fullmatch(r"[0-9a-fA-F]+", name)):
        return artifact.load(name)
    from moodwire.stream.registry import Registry

    try:
        registry = Registry(open_stream())
        model_id = registry.live() if name == "live" else registry.find(name)
    except (ModelError, StreamError) as error:
        # Results name the shipped model by an id that the registry may never have seen.
        if (shipped := artifact.shipped()).id.startswith(name.lower()):
            return shipped
        raise type(error)(f"Cannot find the model {name}. {error}") from error
    return artifact.shipped() if model_id is None else artifact.from_bytes(registry.fetch(model_id))
