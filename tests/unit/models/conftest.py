import pytest

from moodwire.models import file as model_file
from moodwire.models.trainer.train import train


@pytest.fixture(scope="session")
def default_model():
    return model_file.load()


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
