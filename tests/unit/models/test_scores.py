import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from moodwire.errors import ModelError
from moodwire.models.scoring.paired import Paired, verdict
from moodwire.models.scoring.scores import Scorecard
from moodwire.posts import Posts
from moodwire.results import Predictions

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
    assert report["accuracy"] == metrics.accuracy_score(truths, codes)
    assert report["macro_recall"] == pytest.approx(metrics.recall_score(truths, codes, **macro))
    assert report["macro_f1"] == pytest.approx(metrics.f1_score(truths, codes, **macro))
    assert report["unknown"] == (codes < 0).sum() == sum(row["unknown"] for row in report["confusion"].values())
    wilson = stats.binomtest(int((truths == codes).sum()), 500).proportion_ci(method="wilson")
    assert report["intervals"]["accuracy"] == pytest.approx(list(wilson))


def test_the_macro_recall_interval_covers_the_truth_about_95_times_in_100():
    random, covered = np.random.default_rng(0), 0
    for _ in range(200):
        truths, scorer = random.choice(3, 200, p=[0.1, 0.3, 0.6]), Scorecard(CLASSES)
        scorer.add(posts(truths), saying(np.where(random.random(200) < 0.7, truths, (truths + 1) % 3)))
        low, high = scorer.report()["intervals"]["macro_recall"]
        covered += low <= 0.7 <= high
    assert 180 <= covered <= 198


def test_calibration_and_the_most_confident_mistakes():
    scorer = Scorecard(CLASSES, mistakes=2)
    scorer.add(posts([0, 0, 0, 0, 0]), saying([1, 1, 0, 1, -1], [0.55, 0.95, 0.95, 0.75, 0.4]))
    report = scorer.report()
    assert report["calibration"]["expected_error"] == pytest.approx((0.55 + 0.75 + 0.9) / 4)
    assert [mistake["text"] for mistake in report["mistakes"]] == ["post 1", "post 3"]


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
    assert report["p_value"] == pytest.approx(stats.binomtest(lost, lost + won).pvalue if lost else 1)
    assert report["accuracy"]["difference"] == pytest.approx((won - lost) / (lost + won + 60))
    assert verdict(report, "old", "new").startswith(words)
