import numpy as np
import pytest

from moodwire.models.scores import Scorer
from moodwire.records import NO_EVIDENCE, Predictions

CLASSES = ("bad", "good", "plain")


def predicted(*codes):
    return Predictions("id", CLASSES, np.array(codes, np.int16), np.zeros((len(codes), 3)))


def test_scores_add_up_over_batches_and_unknown_is_a_miss():
    scorer = Scorer(CLASSES)
    scorer.add(["bad", "bad", "good"], predicted(0, 1, 1))
    scorer.add(["bad", "bad"], predicted(NO_EVIDENCE, 0))
    report = scorer.report()
    assert (report["count"], report["unknown"], report["accuracy"], report["macro_recall"]) == (5, 1, 0.6, 0.75)
    assert report["macro_f1"] == pytest.approx(2 / 3)
    assert report["confusion"]["bad"] == {"bad": 2, "good": 1, "plain": 0, "unknown": 1}
    assert report["per_class"]["good"]["precision"] == 0.5


def test_a_label_that_the_model_lacks_is_a_miss():
    scorer = Scorer(CLASSES)
    scorer.add(["good", "angry"], predicted(1, 0))
    assert scorer.report()["macro_recall"] == 0.5


def test_no_rows_give_a_report_of_zeros():
    assert Scorer(CLASSES).report()["macro_f1"] == 0
