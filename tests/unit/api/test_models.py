from importlib.metadata import version

import pandas as pd
import polars as pl
import pytest

import moodwire
from moodwire.api.models import as_model


def test_a_model_file_is_loaded_once_and_again_when_it_changes(tmp_path):
    path, texts = tmp_path / "own.model", ["lovely day", "awful day"] * 5
    moodwire.train(texts, ["up", "down"] * 5, "nb").save(path)
    assert moodwire.classify("lovely", str(path)).label == "up"
    assert as_model(path) is as_model(path)
    moodwire.train(texts, ["down", "up"] * 5, "nb").save(path)
    assert moodwire.classify("lovely", str(path)).label == "down"


TWO_BRANDS = "Acme was great but Globex lost my bag"


def test_the_version_is_the_packages():
    assert moodwire.__version__ == version("moodwire")


def test_evaluate_gives_what_the_command_prints(offline, tmp_path):
    rows = {"text": ["lovely", "awful", "a fine mess", ""], "label": ["Pos", "neg", "neutral", "neg"]}
    pl.DataFrame(rows).write_csv(tmp_path / "rows.csv")
    printed = offline.json("evaluate", "rows.csv")
    for frame in (pd.DataFrame(rows), pl.DataFrame(rows)):
        found = moodwire.evaluate("default", frame["text"], frame["label"])
        assert (found["count"], found.keys()) == (3, printed.keys())
        assert found | {"input": 0, "notes": 0} == printed | {"input": 0, "notes": 0}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("default", ["good"], ["joy"]), "'joy'"),
        (("default", ["good"], []), "1 texts and 0 labels"),
        (("default", ["good"], [None]), "nothing to score"),
        ((["good"], ["positive"], "default"), "Expected a moodwire model"),
    ],
)
def test_evaluate_names_what_is_wrong(arguments, cause):
    with pytest.raises(moodwire.MoodwireError, match=cause):
        moodwire.evaluate(*arguments)


@pytest.mark.parametrize("library", [pd, pl])
def test_classify_frame_answers_in_the_kind_that_it_was_given(library):
    frame = library.DataFrame({"text": ["great", None, "awful"], "stars": [5, 3, 1]})
    for given in (frame, frame["text"]):
        found = moodwire.classify_frame(given)
        assert isinstance(found, library.DataFrame)
        assert found["label"].to_list() == ["positive", "unknown", "negative"]
    assert len(moodwire.classify_frame(frame[:0], moodwire.train(["a cat", "a dog"], ["x", "y"]))) == 0
    with pytest.raises(moodwire.MoodwireError, match="none is called 'text'"):
        moodwire.classify_frame(library.DataFrame({"a": ["x"], "b": ["y"]}))


@pytest.mark.parametrize("library", [pd, pl])
def test_classify_frame_judges_toward_one_subject_or_a_column_of_them(library):
    frame = library.DataFrame({"text": [TWO_BRANDS] * 3, "brand": ["Acme", "Globex", None]})
    whole = moodwire.classify(TWO_BRANDS).label
    assert moodwire.classify_frame(frame, toward=frame["brand"])["label"].to_list() == ["positive", "negative", whole]
    assert moodwire.classify_frame(frame["text"], toward="Acme")["label"].to_list() == ["positive"] * 3
    assert moodwire.classify(TWO_BRANDS, toward="Acme").label == "positive"


def test_a_polars_frame_where_a_column_belongs_is_refused_like_a_pandas_one():
    with pytest.raises(moodwire.MoodwireError, match="not one DataFrame"):
        moodwire.load().predict(pl.DataFrame({"text": ["good"]}))
