import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from moodwire.errors import ModelError
from moodwire.models.scoring.paired import Paired, verdict
from moodwire.models.scoring.scores import Scorecard
from moodwire.posts import Posts
from moodwire.results import UNKNOWN, Predictions

CLASSES = ("a", "b", "c")


def saying(codes, confidence=0.8):
    codes = np.array(codes, np.int16)
    sure = np.broadcast_to(confidence, codes.shape)[:, np.newaxis]
    return Predictions("m", CLASSES, codes, np.where(codes[:, np.newaxis] == np.arange(3), sure, (1 - sure) / 2))


def posts(truths):
    return Posts({"text": [f"post {row}" for row in range(len(truths))], "truth": [CLASSES[code] for code in truths]})


def test_scores_agree_with_scikit_learn_and_count_unknown_as_a_miss():
    random = np.random.default_rng(0)
    truths = random.integers(0, 3, 500)
    codes = np.where(random.random(500) < 0.6, truths, random.integers(-2, 3, 500))
    scorer = Scorecard(CLASSES)
    for part in (slice(0, 123), slice(123, None)):
        scorer.add(posts(truths[part]), saying(codes[part]))
    report, macro = scorer.report(), {"labels": [0, 1, 2], "average": "macro"}
    assert report.accuracy == metrics.accuracy_score(truths, codes)
    assert report.macro_recall == pytest.approx(metrics.recall_score(truths, codes, **macro))
    assert report.macro_f1 == pytest.approx(metrics.f1_score(truths, codes, **macro))
    assert report.unknown == (codes < 0).sum() == sum(row[UNKNOWN] for row in report.confusion.values())
    wilson = stats.binomtest(int((truths == codes).sum()), 500).proportion_ci(method="wilson")
    assert report.intervals.accuracy == pytest.approx(list(wilson))


@pytest.mark.slow
@pytest.mark.parametrize(("labels", "count", "recall"), [(3, 200, 0.7), (10, 50, 0.7), (10, 50, 0.9)])
def test_the_macro_intervals_hold_the_truth_about_95_times_in_100(labels, count, recall):
    """The labels are equally common and equally hard, so macro F1 is the same as macro recall."""
    random, classes, held = np.random.default_rng(0), tuple("abcdefghij"[:labels]), []
    for _ in range(200):
        truths, scorer = random.integers(0, labels, count), Scorecard(classes, mistakes=0)
        codes = np.where(random.random(count) < recall, truths, (truths + random.integers(1, labels, count)) % labels)
        known = Posts({"text": [""] * count, "truth": [classes[code] for code in truths]})
        scorer.add(known, Predictions("m", classes, codes, np.eye(labels)[codes]))
        found = scorer.report().intervals
        held.append([low <= recall <= high for low, high in (found.macro_recall, found.macro_f1)])
    assert all(0.9 <= share <= 0.99 for share in np.mean(held, axis=0))


def test_calibration_and_the_most_confident_mistakes():
    scorer = Scorecard(CLASSES, mistakes=2)
    scorer.add(posts([0, 0, 0, 0, 0]), saying([1, 1, 0, 1, -1], [0.55, 0.95, 0.95, 0.75, 0.4]))
    report = scorer.report()
    assert report.calibration.expected_error == pytest.approx((0.55 + 0.75 + 0.9) / 4)
    assert [mistake.text for mistake in report.mistakes] == ["post 1", "post 3"]


def test_a_label_that_the_model_lacks_is_named():
    with pytest.raises(ModelError, match="'joy'"):
        Scorecard(CLASSES).add(Posts({"text": ["x"], "truth": ["joy"]}), saying([0]))


@pytest.mark.parametrize(
    ("lost", "won", "words"),
    [(10, 30, "new is better"), (30, 10, "old is better"), (18, 22, "Too close"), (0, 0, "Too close")],
)
def test_the_paired_test_is_mcnemars(lost, won, words):
    paired = Paired(CLASSES)
    paired.add(
        ["a"] * (lost + won + 60), saying([0] * lost + [1] * won + [0] * 60), saying([1] * lost + [0] * (won + 60))
    )
    report = paired.report()
    assert report.p_value == pytest.approx(stats.binomtest(lost, lost + won).pvalue if lost else 1)
    assert report.accuracy.difference == pytest.approx((won - lost) / (lost + won + 60))
    assert verdict(report, "old", "new").startswith(words)


def test_a_clear_loss_in_macro_recall_is_never_too_close_to_call():
    def compared(common_won):
        paired = Paired(CLASSES)
        paired.add(["a"] * 1000, saying([1] * common_won + [0] * (1000 - common_won)), saying([0] * 1000))
        paired.add(["b"] * 40, saying([1] * 40), saying([0] * 40))
        return verdict(paired.report(), "old", "new")

    assert compared(common_won=40).startswith("old is better than new")
    assert compared(common_won=100).startswith("Each leads in one measure: new in accuracy, and old in macro recall")


@pytest.mark.parametrize(
    ("rare_lost", "words"), [(1, "Too close to call"), (3, "Each leads in one measure: new in accuracy")]
)
def test_a_clear_gain_in_accuracy_alone_recommends_neither_model(rare_lost, words):
    paired = Paired(CLASSES)
    paired.add(["a"] * 1000, saying([1] * 40 + [0] * 960), saying([0] * 1000))
    paired.add(["b"] * 40, saying([1] * 40), saying([0] * rare_lost + [1] * (40 - rare_lost)))
    found = paired.report()
    assert (found.p_value < 0.001, found.better) == (True, None)
    assert verdict(found, "old", "new").startswith(words)
