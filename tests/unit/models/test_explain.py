import math
import zlib

import numpy as np
import pytest

import moodwire


@pytest.mark.parametrize("text", ["not a good day, but the staff were kind 🙂", "no complaints", "#WorstDayEver @acme"])
def test_the_words_add_up_to_the_log_odds_of_the_probabilities(text):
    why, result = moodwire.explain(text), moodwire.classify(text)
    total = why["bias"] + sum(word["weight"] for word in why["words"])
    assert why["for"] == result.label
    assert total == pytest.approx(why["log_odds"], abs=1e-4)
    assert total == pytest.approx(math.log(result.confidence / result.probabilities[why["against"]]), abs=2e-3)


def test_the_charged_word_leads_and_an_unknown_has_no_explanation():
    assert moodwire.explain("the train was horrible today")["words"][0]["word"] == "horrible"
    assert moodwire.explain("https://example.com") is None


class MadeUpEncoder:
    """Random vectors, in which only two pairs of invented words resemble each other."""

    vocabulary = ("glorpy", "snargish")

    def __init__(self, name, report):
        self.report = report

    def vectors(self, words):
        seeds = (zlib.crc32({"glorpy": "glorp", "snargish": "snarg"}.get(word, word).encode()) for word in words)
        return np.array([np.random.default_rng(seed).standard_normal(64) for seed in seeds], np.float32)


def test_vectors_give_weights_to_words_that_no_row_has(monkeypatch):
    monkeypatch.setattr("moodwire.models.trainer.train.Encoder", MadeUpEncoder)
    monkeypatch.setattr("moodwire.models.trainer.vectors.HIDDEN_UNITS", 64)
    rows = [f"{word} {number}" for number in range(30) for word in ("glorp", "snarg")], ["up", "down"] * 30
    assert moodwire.train(*rows).predict(["glorpy"]).labels == ["unknown"]
    model = moodwire.train(*rows, encoder="made-up", languages=("en",))
    assert model.predict(["glorpy", "snargish"]).labels == ["up", "down"]
