import polars as pl
import pytest

from moodwire.analysis import frame, shares
from moodwire.analysis.figures import Slice
from moodwire.analysis.frame import COLUMNS, Table, by_topic, frame_of, pressing, sample, toward
from moodwire.analysis.periods import DAY, Period

LABELS = ("negative", "neutral", "positive")


@pytest.mark.parametrize("held_bytes", [frame.PART_BYTES, 1], ids=["in memory", "in files"])
def test_a_table_drops_repeats(results, monkeypatch, held_bytes):
    monkeypatch.setattr(frame, "PART_BYTES", held_bytes)
    posts = [{"id": f"a-long-id-{number:04}", "text": str(number), "topics": "a"} for number in range(30)]
    table = Table()
    for batch in (posts[:20], ["no id", "no id"], posts[10:]):
        table.add(frame_of(results(*batch), [*COLUMNS, "post", "probabilities", "model", "reason"]))
    table.drop_repeats()
    texts = table.scan().collect()["text"].to_list()
    assert [text for text in texts if text != "no id"] == list(map(str, range(30)))
    assert len(texts) == table.rows == 32


def test_a_post_counts_for_each_topic_with_its_label_toward_it(results):
    mixed = {"text": "mixed", "topics": "a,b", "said": "neutral", "toward": {"a": "positive"}}
    posts = frame_of(results(mixed, "none"))
    assert by_topic(posts).select("topic", "label").collect().rows() == [("a", "positive"), ("b", "neutral")]
    assert toward(posts, "a").select("text", "label").collect().rows() == [("mixed", "positive")]


def test_shares_are_the_same_in_turns_and_from_counts(results, monkeypatch):
    rows = [{"text": f"post {number % 70}", "said": (*LABELS, "unknown")[number % 4]} for number in range(200)]
    posts = frame_of(results(*rows))
    whole = shares.shares(posts, LABELS)
    monkeypatch.setattr(shares, "ROWS_AT_ONCE", 30)
    assert shares.shares(posts, LABELS) == whole
    assert shares.shares(posts.drop("cluster"), LABELS)[()] == Slice.of_counts(whole[()].counts())


def test_a_sample_is_uniform_and_can_be_even_among_groups():
    rows = pl.DataFrame({"number": range(10_000)}).with_columns(group=pl.col("number") < 100)
    assert sample(rows, 1000)["number"].mean() == pytest.approx(5000, abs=300)
    assert sample(rows, 200, by="group")["group"].value_counts(sort=True).rows() == [(False, 200), (True, 100)]
    assert not sample(rows, 10, seed=1).equals(sample(rows, 10, seed=2))


def test_a_much_copied_complaint_is_the_most_pressing_and_its_copies_come_later(results):
    posts = frame_of(results({"text": "nice", "said": "positive"}, "RT @a: lost", "late", "lost"))
    assert pressing(posts).collect()["text"].to_list() == ["lost", "late", "RT @a: lost", "nice"]


def test_one_repost_does_not_put_a_doubtful_complaint_before_a_sure_one():
    posts = pl.DataFrame({"text": ["joke", "joke", "lost"], "confidence": [0.7, 0.7, 0.95], "cluster": [1, 1, 2]})
    ranked = pressing(posts.with_columns(label=pl.lit("negative"), repost=False)).collect()
    assert ranked["text"].to_list() == ["lost", "joke", "joke"]


@pytest.mark.parametrize(("days", "words"), [(2, "hour"), (7, "day"), (14, "day")])
def test_a_busy_week_or_more_is_divided_into_days(days, words):
    assert Period.fitting(pl.DataFrame({"time": range(0, days * DAY, 60)})).words == words
