import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from moodwire.errors import UsageError
from moodwire.models.text.features import FIRST_TERM


@pytest.mark.parametrize("container", [list, tuple, iter, pd.Series, np.array, lambda texts: list(np.array(texts))])
def test_any_collection_of_strings_is_accepted(default_model, container):
    assert default_model.predict(container(["love it", "hate it"])).labels == ["positive", "negative"]


def test_missing_and_empty_texts_have_their_own_reason(default_model):
    found = default_model.predict([None, float("nan"), pd.NA, "", " \n", "RT @someone: https://example.com"])
    assert found.reasons == ["empty"] * 5 + ["no_evidence"]
    assert found.counts()["unknown"] == 6
    assert np.unique(found.probabilities).tolist() == [0.333333]


@pytest.mark.parametrize("texts", ["one text", None, [1], [b"bytes"], [["nested"]], ["a", object()], pd.DataFrame()])
def test_what_is_not_a_list_of_texts_is_refused(default_model, texts):
    with pytest.raises(UsageError):
        default_model.predict(texts)


@pytest.mark.parametrize("langs", ["en", [], [3], [["en"]]])
def test_unusable_language_tags_are_refused(default_model, langs):
    with pytest.raises(UsageError):
        default_model.predict(["fine"], langs)


@pytest.mark.parametrize(
    ("tags", "foreign"),
    [(tags, False) for tags in ("en-US", "EN_gb", "nl, en", "pt-BR", "und", "qme,zxx", "")]
    + [(tags, True) for tags in ("nl", "zh-TW", "und,pl")],
)
def test_a_tag_counts_only_when_it_names_other_languages_alone(default_model, tags, foreign):
    assert default_model.predict(["love it"], [tags]).reasons == ["language" if foreign else None]


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        ("this isn't great", {"negative"}),
        ("#NotHappy", {"negative"}),
        ("No, I love it", {"positive"}),
        ("no problems at all", {"neutral", "positive"}),
        ("nothing wrong with it", {"neutral", "positive"}),
        ("it is not terrible", {"neutral", "positive"}),
        ("not bad at all", {"neutral", "positive"}),
        ("I don't hate it", {"neutral", "positive"}),
        ("no problems with the delivery", {"neutral", "positive"}),
        ("the new menu 👎", {"negative"}),
        ("🥰", {"positive"}),
        ("Awsome serivce 😍", {"positive"}),
        ("Thanks Oluwaseun Adebayo", {"positive"}),
        ("I love 東京", {"positive"}),
        ("Het was een mooie dag", {"unknown"}),
        ("Dziękuję bardzo za pomoc", {"unknown"}),
        ("Спасибо!", {"positive"}),
        ("Ευχαριστώ!", {"unknown"}),
    ],
)
def test_the_default_model_reads_everyday_posts(default_model, text, allowed):
    assert default_model.predict([text]).labels[0] in allowed


@pytest.mark.parametrize(("stretched", "word"), [("goooood", "good"), ("LOOOVE", "love"), ("haaappyyy", "happy")])
def test_a_stretched_word_is_the_word(default_model, stretched, word):
    first, second = default_model.predict([stretched, word]).probabilities.tolist()
    assert first == second


@pytest.mark.parametrize(
    ("text", "negated"),
    [
        ("not one day more today", ["one", "day", "more"]),
        ("not one but two", ["one"]),
        ("not one, two", ["one"]),
        ("not @someone one! two", ["one"]),
    ],
)
def test_negation_covers_three_words_within_a_clause(bayes_model, text, negated):
    pipeline = bayes_model.pipeline
    rows = pipeline.rows([text])
    columns = rows.cells["column"][: rows.offsets[-1]].tolist()
    terms = [divmod(column - FIRST_TERM, 2) for column in columns if FIRST_TERM <= column < pipeline.first_pair]
    assert [pipeline.terms[term] for term, is_negated in terms if is_negated] == negated


def test_the_description_is_json(default_model):
    assert ",".join(json.loads(json.dumps(default_model.describe()))["languages"]) == "ar,de,en,es,fr,id,it,ja,pt,ru"


def test_serving_loads_neither_the_stemmer_nor_the_solvers(default_model):
    default_model.predict(["fills the cache"])
    script = "import sys; from moodwire.models.file import shipped; shipped().predict(['hi']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "moodwire.models.text.scanner" in loaded
    assert not {"nltk", "scipy.sparse", "scipy.linalg"} & set(loaded)
