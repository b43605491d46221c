"""Simulations of how often the intervals hold the truth."""

import numpy as np
import polars as pl
import pytest

from moodwire.analysis.audit import Auditor
from moodwire.analysis.compare import compare
from moodwire.analysis.figures import change
from moodwire.analysis.frame import sample
from moodwire.analysis.shares import shares
from moodwire.models.scoring.intervals import wilson

LABELS = ("negative", "neutral", "positive")


def weeks(random, share, count, texts=300):
    """The negative share of so many weeks, in each of which a fifth of the texts are copied, some very often."""
    sizes = np.where(random.random(count * texts) < 0.2, random.geometric(0.2, count * texts), 1)
    labels = np.where(random.random(count * texts) < share, "negative", "positive")
    cluster = np.repeat(np.arange(count * texts), sizes)
    posts = pl.DataFrame({"cluster": cluster, "week": cluster // texts, "label": labels[cluster]})
    return [one.labels["negative"] for _, one in sorted(shares(posts, LABELS, "week", cautious=True).items())]


@pytest.mark.parametrize(("before", "after"), [(0.3, 0.3), (0.05, 0.05), (0.2, 0.4)])
def test_a_changes_interval_holds_the_truth_and_an_unchanged_week_seldom_gets_a_verdict(before, after):
    random = np.random.default_rng(0)
    changes = list(map(change, weeks(random, before, 1500), weeks(random, after, 1500)))
    assert 0.93 <= np.mean([one.low <= after - before <= one.high for one in changes]) <= 0.98
    verdicts = np.mean([one.verdict != "no clear change" for one in changes])
    assert verdicts <= 0.06 if before == after else verdicts > 0.8


def test_an_unchanged_week_seldom_has_any_of_twelve_themes_rise_or_fall():
    random = np.random.default_rng(0)
    pairs = zip(weeks(random, 0.1, 12 * 200), weeks(random, 0.1, 12 * 200), strict=True)
    verdicts = np.array([change(*pair, among=12).verdict != "no clear change" for pair in pairs])
    assert verdicts.reshape(-1, 12).any(axis=1).mean() <= 0.06


def test_a_change_in_the_mix_of_groups_is_told_from_one_within_them():
    def posts(time, group, count, share):
        return [(time, group, "negative" if row < share * count else "positive") for row in range(count)]

    rows = [*posts(0, "a", 800, 0.1), *posts(0, "b", 200, 0.6), *posts(19, "a", 200, 0.1), *posts(19, "b", 800, 0.6)]
    found = compare(pl.DataFrame(rows, ["time", "group", "label"], orient="row"), LABELS, (0, 10), (10, 20), "group")
    assert (found.labels["negative"].verdict, found.labels["negative"].change) == ("rose", pytest.approx(0.3))
    assert (found.within["negative"].verdict, found.within["negative"].change) == ("no clear change", 0)


def population(biases, sizes):
    """Posts whose true labels the model gets wrong in another way in each group."""
    random, group = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    truths = random.choice(3, len(group), p=[0.6, 0.25, 0.15])
    odds = np.exp(2.5 * np.eye(3)[truths] + random.normal(size=(len(group), 3)) + np.outer(biases, [-1, 1, 0])[group])
    columns = {"group": group, "truth": np.array(LABELS)[truths], "label": np.array(LABELS)[odds.argmax(1)]}
    return pl.DataFrame(columns).with_columns(probabilities=pl.Series(odds / odds.sum(1, keepdims=True)).arr.to_list())


def test_an_audit_holds_the_truth_about_95_times_in_100_and_beats_the_labels_alone():
    posts = population([1], [5000])
    true_share = (posts["truth"] == "negative").mean()
    assert true_share - (posts["label"] == "negative").mean() > 0.1
    found = [Auditor(sample(posts, 200, seed=seed), LABELS).audit(posts).shares["negative"] for seed in range(100)]
    assert 0.9 <= np.mean([one.low <= true_share <= one.high for one in found]) <= 0.99
    assert np.mean([one.high - one.low for one in found]) < 0.8 * np.ptp(wilson(true_share, 200))


@pytest.mark.slow
@pytest.mark.parametrize("rows", [20, 50])
@pytest.mark.slow
def test_one_even_sheet_audits_each_group_and_the_whole(rows):
    posts = population([1.5, -1, 0, 0.5], [3000, 600, 300, 300]).with_columns(weight=pl.len().over("group"))
    held = {"groups": [], "whole": []}
    for seed in range(150):
        auditor = Auditor(sample(posts, rows, "group", seed), LABELS)
        for kind, among in [("whole", pl.lit(True)), *(("groups", pl.col("group") == group) for group in range(4))]:
            truths = posts.filter(among)["truth"]
            found = auditor.audit(posts, among).shares
            held[kind] += [one.low <= (truths == label).mean() <= one.high for label, one in found.items()]
    assert min(map(np.mean, held.values())) >= 0.93
