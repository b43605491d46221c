import os
from functools import cache
from importlib.util import find_spec

import pytest

from moodwire.models import file as model_file
from moodwire.models.trainer.settings import TrainSettings
from moodwire.models.trainer.train import train


@pytest.fixture(scope="session")
def default_model():
    return model_file.shipped()


@pytest.fixture(scope="session")
def bayes_model():
    return model_file.shipped("bayes")


@pytest.fixture(scope="session")
def six_rows():
    texts = [
        "I love this phone",
        "what a great day",
        "the food was good",
        "I hate the queue",
        "awful day",
        "a bad film",
    ]
    return texts, ["positive"] * 3 + ["negative"] * 3


@pytest.fixture(scope="session")
def tiny_model(six_rows):
    return train([six_rows])


@pytest.fixture(scope="session")
def torch(pytestconfig):
    if pytestconfig.option.markexpr == "not slow":  # `trained` asks for it too late for a mark
        pytest.skip("it is not a quick test")
    if not find_spec("torch"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the extra `network` is not installed")
    import torch

    return torch


@pytest.fixture(scope="session")
def trained(request, six_rows):
    """Gives a model of any kind that the trainer makes, from six rows."""

    @cache
    def model(kind):
        if kind == "adapted network":
            return train([six_rows], base=model("network"))
        if kind == "network":
            request.getfixturevalue("torch")
        return train([six_rows], TrainSettings(kind, epochs=40 if kind == "network" else None))

    return model
