"""What every kind of model must do."""

import json
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moodwire.errors import UsageError
from moodwire.models import file as model_file
from moodwire.results import MILLION

PIECES = [
    *"&#;@.:/-_'()<3!? \n\0",
    "not ",
    "good",
    " Good",
    " Acme",
    " of",
    "⌖",
    "\\n",
    "bad",
    "http",
    "www",
    "amp",
    "com",
    "😡",
    "é",
    "日",
    "\ud83d",
    "ooo",
]
odd_texts = st.text(st.characters()) | st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


@pytest.fixture(scope="session", params=["default", "bayes", "nb", "nb-lr", "knn", "network", "adapted network"])
def model(request, trained):
    return model_file.shipped(request.param) if request.param in ("default", "bayes") else trained(request.param)


@settings(max_examples=60)
@given(st.lists(odd_texts, max_size=20))
def test_any_text_gets_the_same_result_alone_as_in_a_batch(model, texts):
    together = model.predict(texts)
    assert len(together) == len(texts)
    for text, code, chances in zip(texts, together.codes, together.probabilities, strict=True):
        alone = model.predict([text])
        assert alone.codes[0] == code
        assert alone.probabilities[0].tolist() == chances.tolist()
        assert code < 0 or (np.rint(chances * MILLION).sum() == MILLION and chances[code] == chances.max())


def test_results_keep_their_order_across_chunks_and_threads(model):
    texts = ["love it", "awful " * 30_000, None, "hate it", "love it"] + ["awful", "love it", ""] * 700
    langs = ["nl" if number % 7 == 4 else None for number in range(len(texts))]
    expected = [model.predict([text], [lang]).labels[0] for text, lang in zip(texts, langs, strict=True)]
    with ThreadPoolExecutor(4) as pool:
        assert all(found.labels == expected for found in pool.map(model.predict, [texts] * 4, [langs] * 4))


def test_it_labels_plain_posts_and_says_why_it_cannot(model, six_rows):
    texts, labels = six_rows
    assert model.predict(texts).labels == labels
    found = model.predict([None, "https://example.com", "오늘은 최고의 하루였어요", texts[0]], [None, None, None, "nl"])
    assert found.reasons == ["empty", "no_evidence", "language", "language"]
    assert (found.model, found.classes) == (model.id, model.labels)
    assert len(model.predict([])) == 0


def test_its_file_gives_the_same_model(model, six_rows):
    loaded = model_file.from_bytes(model.to_bytes())
    assert json.loads(json.dumps(loaded.describe())) == model.describe()
    assert np.array_equal(loaded.predict(six_rows[0]).probabilities, model.predict(six_rows[0]).probabilities)


def test_its_explanation_agrees_with_its_label(model):
    text = "not a good day, and an awful queue at Acme"
    (why, nothing), found = model.explain([text, ""]), model.predict([text])
    assert nothing is None
    if model.algorithm == "knn":
        assert why["neighbours"]
    else:
        chances = dict(zip(found.classes, found.probabilities[0], strict=True))
        assert why["for"] == found.labels[0]
        assert why["bias"] + sum(word["weight"] for word in why["words"]) == pytest.approx(why["log_odds"], abs=1e-4)
        assert chances[why["against"]] == pytest.approx(chances[why["for"]] * math.exp(-why["log_odds"]), abs=1e-4)


def test_it_reads_toward_a_subject_or_refuses_to(model):
    if model.reads_toward:
        assert model.predict(["I love Acme"], toward=["Acme"]).labels == ["positive"]
    else:
        with pytest.raises(UsageError, match="Use `model` default"):
            model.predict(["I love Acme"], toward=["Acme"])
