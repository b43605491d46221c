import json

import pytest

from moodwire.wire import payloads

LONG = "the whole of a long post &amp; more"
WHOLE = "the whole of a long post & more"
CUT = {"id": "2", "text": "RT @a: the whole…", "author_id": "9"}
RECORD = {"text": "a &amp; b", "langs": ["en", "de"], "createdAt": "2026-01-02T03:04:05.678+01:00"}
COMMIT = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": "k", "record": RECORD}
STATUS = {"id": "5", "account": {"acct": "a@example.com"}, "text": "no", "language": None}
HTML = '<p>one<br/>two <a href="x">#<span>tag</span></a></p><p>&lt;b&gt; &amp;amp;</p>'
SKY = {
    "id": "at://did:x/app.bsky.feed.post/k",
    "text": "a &amp; b",
    "lang": "en,de",
    "created_at": "2026-01-02T02:04:05Z",
}


def page(noun):
    reference = {f"referenced_{noun}s": [{"type": "retweeted", "id": "1"}]}
    original = {"id": "1", "text": "the whole…", f"note_{noun}": {"text": LONG}}
    return {
        "data": [CUT | reference],
        "includes": {f"{noun}s": [original], "users": [{"id": "9", "username": "b"}]},
        "errors": [{}],
    }


@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        (page("tweet"), {"id": "2", "text": WHOLE, "author": "b", "repost": "true"}),
        ({"data": [{"id": str(10**18), "text": LONG}]}, {"text": WHOLE}),
        (page("post"), {"id": "2", "text": WHOLE}),
        (CUT | {"referenced_tweets": [{"type": "retweeted", "id": "1", "text": LONG}]}, {"id": "2", "text": WHOLE}),
        (
            {"data": {"id": "2", "text": "mine", "referenced_tweets": [{"type": "quoted", "id": "1", "text": "x"}]}},
            {"text": "mine"},
        ),
        ({"tweet": {"id_str": "3", "full_text": LONG}}, {"id": "3", "text": WHOLE}),
        (
            {"_type": "snscrape.modules.twitter.Tweet", "id": 2**62 + 1, "rawContent": LONG},
            {"id": str(2**62 + 1), "text": WHOLE},
        ),
        ({"did": "did:x", "time_us": 1, "kind": "commit", "commit": COMMIT}, SKY),
        ({"$type": "message", "payload": COMMIT | {"did": "did:x", "seq": 1}}, SKY),
        (STATUS | {"content": HTML}, {"id": "5", "text": "one two #tag <b> &amp;"}),
        (STATUS | {"content": "", "reblog": STATUS | {"content": "<p>first</p>"}}, {"text": "first", "repost": "true"}),
    ],
)
def test_a_payload_gives_the_same_post_as_a_line_an_array_item_and_a_field(read, payload, expected):
    [post] = payloads.decode(json.dumps(payload).encode())
    assert post | expected == post
    for content in (
        json.dumps(payload),
        json.dumps([payload]),
        json.dumps([payload], indent=2),
        json.dumps(payload, indent=1),
    ):
        assert read("posts", content).posts == [post]


@pytest.mark.parametrize(
    ("payload", "kind"),
    [
        ({"errors": [{"title": "operational-disconnect"}]}, "notice"),
        ({"meta": {"result_count": 0}}, "notice"),
        ({"_type": "snscrape.modules.twitter.Tombstone", "id": 1, "text": "unavailable"}, "tombstone"),
        ({"did": "d", "time_us": 1, "kind": "identity"}, "notice"),
        ({"did": "d", "time_us": 1, "commit": {"operation": "delete", "collection": "app.bsky.feed.post"}}, "delete"),
        ({"did": "d", "time_us": 1, "commit": COMMIT | {"collection": "other", "record": {"text": 5}}}, "notice"),
    ],
)
def test_what_is_no_post_is_skipped_by_kind(read, payload, kind):
    assert payloads.decode(json.dumps(payload).encode()) == []
    assert read("a.jsonl", json.dumps(payload)).tally.skipped == {kind: 1}


def test_own_records_with_a_platforms_names_keep_their_fields(read):
    record = {"id": 1, "text": "a &amp; b", "account": {"name": "x"}, "data": [1], "meta": {"a": 1}, "author_id": "2"}
    [post] = read("a.jsonl", json.dumps(record)).posts
    assert (post["text"], post["data"], post["author_id"]) == ("a &amp; b", "[1]", "2")


@pytest.mark.parametrize(("post_id", "is_from_x"), [(7, False), ("7", False), (10**18, False), (str(10**18), True)])
def test_a_bare_post_under_data_is_from_x_only_with_an_id_as_x_writes_them(read, post_id, is_from_x):
    line = json.dumps({"data": {"id": post_id, "text": "a &amp; b", "stars": 5}})
    for [post] in (read("a.jsonl", line).posts, payloads.decode(line.encode())):
        assert str(post["id"]) == str(post_id)
        assert (post["text"], post.get("data.stars")) == (("a & b", None) if is_from_x else ("a &amp; b", 5))


def test_a_broken_or_cut_off_item_costs_only_itself(read):
    found = read("a.json", '[\n{"text": "a ] \\" }"},\n{"text": "b\n},\n"c", 7,\n{"text": "d"},\n{"text": "cut')
    assert (found.texts, list(found.rejected)) == (['a ] " }', "c", "d"], [2, 4, 6])


def test_an_array_on_one_line_may_be_longer_than_any_line(read):
    assert len(read("a.json", json.dumps([{"text": "x" * 1000}] * 10_000)).posts) == 10_000


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("x-v1-extended.jsonl", 25), ("twarc2-page.jsonl", 100), ("twarc2-flat.jsonl", 100),
        ("x-v2-stream-cut-off.jsonl", 7), ("jetstream-v1.jsonl", 17), ("mastodon-timeline.json", 20),
        ("mastodon-sse.txt", 1), ("tweets.js", 3), ("semeval-2016-dev.tsv", 1999), ("sentiment140.csv", 200),
    ],
)  # fmt: skip
def test_each_real_sample_gives_its_posts_whole(read_source, shared, name, count):
    found = read_source(shared / "data/formats" / name)
    assert (len(found.posts), len(found.rejected)) == (count, "cut-off" in name)
    assert not [text for text in found.texts if text.startswith("RT @") and text.endswith("…")]
