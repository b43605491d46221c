import pickle
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import moodwire
from moodwire.models.trainer.settings import TrainSettings

TOPICS = ["my invoice is wrong", "the parcel is late", "I forgot my password"]
TEXTS = [f"{topic} {ending}" for ending in ("again", "today", "now", "still", "here", "too") for topic in TOPICS]


@pytest.mark.parametrize(
    "classes",
    [
        [10, 2, -1],
        [1.0, 2.0, 3.0],
        ["Billing", "delivery", "Account"],
        ["unknown", "", "x"],
        ["Pos", "positive", "neg"],
    ],
)
def test_any_labels_come_back_as_they_were_given(classes):
    fitted = moodwire.Estimator().fit(TEXTS, classes * 6)
    assert fitted.classes_.tolist() == sorted(classes)
    assert fitted.predict(TOPICS).tolist() == classes
    assert fitted.classes_[fitted.predict_proba(TOPICS).argmax(axis=1)].tolist() == classes


def test_a_text_with_no_evidence_gets_the_commonest_class():
    fitted = moodwire.Estimator().fit(TEXTS, [False, True, True] * 6)
    assert fitted.predict(["", None]).tolist() == [True, True]
    assert fitted.predict_proba([""])[0] == pytest.approx([1 / 3, 2 / 3])


@pytest.mark.parametrize("library", [pd, pl])
def test_it_is_cross_validated_in_a_pipeline_on_a_frame(library):
    frame = library.DataFrame({"body": TEXTS, "kind": [0, 1, 2] * 6})
    steps = make_pipeline(ColumnTransformer([("texts", "passthrough", ["body"])]), moodwire.Estimator("nb"))
    assert cross_val_score(steps, frame, frame["kind"], cv=3, error_score="raise").tolist() == [1, 1, 1]
    assert cross_val_score(steps[-1], frame["body"], frame["kind"], cv=2, scoring="neg_log_loss").min() > -1


def test_a_grid_search_finds_the_better_setting_even_among_numpys_numbers():
    grid = [{"algorithm": ["knn"], "k": np.array([1, 3])}, {"bias": [{0: 50}], "smoothing": np.logspace(0, 1, 1)}]
    search = GridSearchCV(moodwire.Estimator(), grid, cv=2, error_score="raise").fit(TEXTS, [0, 1, 2] * 6)
    assert search.cv_results_["mean_test_score"] == pytest.approx([1, 1, 1 / 3])
    assert search.best_estimator_.model_.algorithm == "knn"


def test_an_adapted_estimator_is_cloned_and_pickled(tmp_path):
    estimator = clone(moodwire.Estimator(base=moodwire.load("bayes")))
    fitted = estimator.fit(["so good", "a joy", "so bad", "a mess"], ["Positive", "Positive", "Negative", "Negative"])
    copy = pickle.loads(pickle.dumps(fitted))
    assert (copy.predict(["wonderful", "horrible"]).tolist(), copy.model_.id) == (
        ["Positive", "Negative"],
        fitted.model_.id,
    )


def test_it_takes_every_setting_of_the_trainer_and_follows_the_conventions():
    estimator = moodwire.Estimator()
    assert estimator.get_params().keys() == {one.name for one in fields(TrainSettings)} | {"base"}
    assert (is_classifier(estimator), repr(estimator.set_params(k=3))) == (True, "Estimator(k=3)")
    with pytest.raises(NotFittedError):
        estimator.predict(TOPICS)


@pytest.mark.parametrize("labels", [["a", None, "b"], [0.5, 0.25, 1.5]])
def test_labels_that_are_no_classes_are_refused(labels):
    with pytest.raises(moodwire.MoodwireError, match="a class for each text"):
        moodwire.Estimator().fit(TOPICS, labels)


def test_only_the_estimator_needs_scikit_learn():
    code = (
        "import sys; sys.modules['sklearn'] = None; from moodwire import *; print('ok'); from moodwire import Estimator"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (done.stdout, "pip install scikit-learn" in done.stderr) == ("ok\n", True)
