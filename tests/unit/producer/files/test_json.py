import json

import pytest

from moodwire.errors import PayloadError, UsageError
from moodwire.wire.payloads import decode

TWEET = {
    "id_str": "9007199254740993",
    "text": "tea &amp; cake &amp;lt;3 &copy=2",
    "created_at": "Thu Apr 30 23:34:06 -0100 2015",
    "lang": "en",
    "user": {"screen_name": "example"},
    "quoted_status": {"text": "another opinion"},
}
POST = {
    "id": "9007199254740993",
    "text": "tea & cake &lt;3 &copy=2",
    "created_at": "2015-05-01T00:34:06Z",
    "author": "example",
    "lang": "en",
    "url": "https://x.com/example/status/9007199254740993",
}
DEEP = b'{"text": "a", "b": ' + b"[" * 100_000 + b"]" * 100_000 + b"}"


def saved(*values):
    return b"".join((value if isinstance(value, bytes) else json.dumps(value).encode()) + b"\n" for value in values)


def test_a_tweet_is_the_same_post_on_the_stream_and_in_a_file(read):
    assert decode(saved(TWEET)) == read("tweets", saved(TWEET)).posts == [POST]


def test_a_retweet_has_the_whole_text_of_its_original():
    original = {"text": "cut…", "extended_tweet": {"full_text": "whole"}}
    assert decode(saved(TWEET | {"retweeted_status": original})) == [POST | {"text": "whole", "repost": "true"}]


def test_a_notice_holds_no_posts():
    assert decode(b'{"limit": {"track": 5}}') == []


@pytest.mark.parametrize(
    "raw", [b"", b"[]", b"{}", b'{"text": 5}', b'{"text": "a', b'{"text": "a", "b": "\xff"}', DEEP], ids=range(7)
)
def test_anything_else_is_a_payload_error(raw):
    with pytest.raises(PayloadError):
        decode(raw)


@pytest.mark.parametrize("base", [TWEET, {}])
def test_half_a_surrogate_pair_is_replaced(read, base):
    assert read("a.jsonl", saved(base | {"text": "😀 \ud83d", "note": float("nan")})).texts == ["😀 \ufffd"]


def test_every_line_of_a_capture_is_accounted_for(read):
    lines = [b'": 1}', {"delete": {}}, TWEET, b"", {"limit": {}}, DEEP, b'{"text": "\xe9"}', {"id": 1}, TWEET]
    found = read("capture.jsonl", saved(*lines) + saved(TWEET)[:40], encoding="utf-8")
    assert found.posts == [POST, {"id": "7", "text": "\ufffd"}, POST]
    assert found.tally.skipped == {"delete": 1, "blank": 1, "notice": 1}
    assert list(found.rejected) == [1, 6, 8, 10]
    assert any("1 of the posts had damaged" in note for note in found.tally.notes)


def test_own_records_are_not_taken_for_tweets(read):
    record = {"id": 2**70, "text": "a &amp; b", "user": {"screen_name": "x"}, "stars": 4, "big": 2**70, "author": 7}
    assert read("a.jsonl", saved(record)).posts == [
        record | {"id": str(2**70), "user": '{"screen_name":"x"}', "big": str(2**70), "author": "7"}
    ]


def test_the_text_key_does_not_change_from_record_to_record(read):
    found = read("a.jsonl", saved({"n": 0}, {"Text": "a\u2028b"}, {"comment": "x"}, {"Text": "", "label": "Pos"}))
    assert (found.texts, found.ids, found.truths) == (["a\u2028b", ""], ["2", "4"], [None, "positive"])
    assert found.rejected == {1: "no text", 3: "no text"}


def test_tweets_with_an_added_label_can_be_trained_on(read):
    assert read("a.jsonl", saved(TWEET | {"label": "pos"}), labelled=True).posts == [
        POST | {"truth": "positive", "label": "pos"}
    ]
    with pytest.raises(UsageError, match="no label column"):
        read("a.jsonl", saved(TWEET), labelled=True)


def test_no_batch_has_more_fields_than_the_stream_takes(read):
    wide = {"text": "wide"} | dict.fromkeys(map(str, range(600)), 1)
    found = read("a.jsonl", saved(wide, *({"text": "a", f"key{n}": n} for n in range(900))))
    assert (len(found.posts), list(found.rejected)) == (900, [1])
    assert max(len(batch.columns) for batch in found.batches) <= 512
