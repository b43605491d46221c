import csv

import numpy as np
import pytest

import moodwire
from moodwire.models.labelling import evaluate
from moodwire.models.trainer.train import train
from moodwire.posts import Posts


def scores(model, path):
    texts, labels = read(path)
    return evaluate(model, [Posts({"text": texts, "truth": labels})])


def read(path):
    csv.field_size_limit(1 << 23)
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return [row["text"] for row in rows], [row["label"] for row in rows]


def foreign_share(model, path):
    return np.mean([reason == "language" for reason in model.predict(read(path)[0]).reasons])


@pytest.mark.parametrize(("name", "least"), [("semeval-2017-test", 0.69), ("vader-tweets", 0.78), ("tse-test", 0.75)])
def test_the_default_model_keeps_its_macro_recall(default_model, shared, name, least):
    assert scores(default_model, shared / f"data/labelled/{name}.csv").macro_recall >= least


def test_the_default_models_confidence_is_honest(default_model, shared):
    assert scores(default_model, shared / "data/labelled/tse-test.csv").calibration.expected_error <= 0.05


@pytest.mark.parametrize("algorithm", ["nb", "nb-lr", "knn"])
def test_every_algorithm_is_calibrated(shared, algorithm):
    model = moodwire.train(*read(shared / "data/labelled/tse-train.csv"), algorithm)
    assert scores(model, shared / "data/labelled/tse-test.csv").calibration.expected_error <= 0.05


@pytest.mark.parametrize("name", ["tse", "movie-reviews"])
def test_a_few_hundred_labels_adapt_a_model_to_beat_both(default_model, shared, name):
    texts, labels = read(shared / f"data/labelled/{name}-train.csv")
    few = texts[:: len(texts) // 400], labels[:: len(texts) // 400]
    adapted, *others = (
        scores(model, shared / f"data/labelled/{name}-test.csv").macro_f1
        for model in (moodwire.train(*few, base=default_model), moodwire.train(*few), default_model)
    )
    assert adapted > max(others)


def test_other_languages_are_caught_and_english_is_kept(default_model, bayes_model, shared):
    for model, others, least in ((default_model, "multilingual/other/*", 0.75), (bayes_model, "languages/*-val", 0.93)):
        assert np.mean([foreign_share(model, path) for path in (shared / "data").glob(f"{others}.csv")]) >= least
        assert foreign_share(model, shared / "data/labelled/tse-test.csv") <= 0.005


def test_the_default_model_keeps_its_macro_f1_in_other_languages(default_model, shared):
    found = [scores(default_model, path).macro_f1 for path in (shared / "data/languages").glob("*-val.csv")]
    assert (np.mean(found) >= 0.62, min(found) >= 0.55) == (True, True)


def test_a_spanish_corpus_gives_a_spanish_model(shared):
    model = train([read(shared / "data/languages/spanish-train.csv")])
    assert model.languages == ("es",)
    assert foreign_share(model, shared / "data/languages/spanish-val.csv") <= 0.02
    assert foreign_share(model, shared / "data/labelled/tse-test.csv") >= 0.75
