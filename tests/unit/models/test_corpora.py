import csv
import json

import numpy as np

from moodwire.models.scores import Scorer
from moodwire.models.training import train


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return [row["text"] for row in rows], [row["label"] for row in rows]


def foreign_share(model, path):
    return np.mean([reason == "language" for reason in model.predict(read(path)[0]).reasons])


def test_every_text_case_holds(default_model, shared):
    for case in map(json.loads, (shared / "cases/text.jsonl").read_text(encoding="utf-8").splitlines()):
        found = default_model.predict(case.get("same") or [case["text"]])
        assert (found.probabilities == found.probabilities[0]).all(), case
        assert found.labels[0] == case.get("label", found.labels[0]) != case.get("not_label"), case


def test_the_default_model_reaches_its_macro_recall(default_model, shared):
    texts, labels = read(shared / "data/labelled/semeval-2017-test.csv")
    scorer = Scorer(default_model.labels)
    scorer.add(labels, default_model.predict(texts))
    assert scorer.report()["macro_recall"] >= 0.645


def test_other_languages_are_caught_and_english_is_kept(default_model, shared):
    caught = [foreign_share(default_model, path) for path in (shared / "data/languages").glob("*-val.csv")]
    assert np.mean(caught) >= 0.93
    assert foreign_share(default_model, shared / "data/labelled/tse-test.csv") <= 0.005


def test_a_spanish_corpus_gives_a_spanish_model(shared):
    model = train([read(shared / "data/languages/spanish-train.csv")])
    assert model.languages == ("es",)
    assert foreign_share(model, shared / "data/languages/spanish-val.csv") <= 0.02
    assert foreign_share(model, shared / "data/labelled/tse-test.csv") >= 0.75


def test_the_shipped_model_is_what_the_trainer_gives(default_model, shared):
    """To within rounding, which differs between processors."""
    rebuilt = train([read(shared / "data/labelled/semeval-train.csv")])
    assert rebuilt.provenance | {"unicode": None} == default_model.provenance | {"unicode": None}
    texts = read(shared / "data/labelled/tse-test.csv")[0]
    assert np.abs(rebuilt.predict(texts).probabilities - default_model.predict(texts).probabilities).max() < 0.02
