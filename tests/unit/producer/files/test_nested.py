import json

import pandas as pd
import pytest

from moodwire.errors import PayloadError, UsageError
from moodwire.producer.files import json_document, lines
from moodwire.wire.payloads import decode

TEXTS = ["The kettle is wonderful, I love it", "The lid broke and I am furious"]
OTHER = "Somebody else said this before"
TIME, SECONDS = "2026-03-01T09:30:00Z", 1772357400

RECORDS = {
    "reply in a feed": lambda id, text: {
        "reply": {"parent": {"uri": "at://p", "record": {"text": OTHER, "createdAt": "2020-01-01T00:00:00Z"}}},
        "post": {
            "uri": id,
            "author": {"handle": "pat", "createdAt": "2020-01-01T00:00:00Z", "description": OTHER},
            "record": {"text": text, "createdAt": TIME, "embed": {"images": [{"alt": OTHER}]}},
        },
    },
    "thread with replies": lambda id, text: {
        "snippet": {
            "top": {"id": id, "snippet": {"textOriginal": text, "authorDisplayName": "pat", "publishedAt": TIME}}
        },
        "replies": {"comments": [{"snippet": {"textOriginal": OTHER}}]},
    },
    "listing": lambda id, text: {
        "kind": "t1",
        "data": {"id": id, "body": text, "author": "pat", "created_utc": SECONDS},
    },
    "graph": lambda id, text: {"id": id, "message": text, "from": {"id": "9", "name": "pat"}, "created_time": TIME},
    "search hit": lambda id, text: {"_id": id, "_source": {"content": text, "user": "pat", "meta": {"date": TIME}}},
    "database": lambda id, text: {"_id": {"$oid": id}, "doc": {"text": text}, "author": "pat", "at": {"$date": TIME}},
    "capture": lambda id, text: {
        "id": 1,
        "timestamp_collected": 1775000000000,
        "data": {"id": id, "desc": text, "createTime": SECONDS, "author": {"uniqueId": "pat", "signature": OTHER}},
    },
    "with meta": lambda id, text: {"review_id": id, "body": text, "reviewer": "pat", "date": TIME, "meta": {"a": 1}},
    "author object": lambda id, text: {
        "id": id,
        "content": text,
        "author": {"id": "9", "name": "pat"},
        "timestamp": TIME,
    },
}
PAGES = {
    "lines": lambda records: "\n".join(map(json.dumps, records)),
    "array": lambda records: json.dumps(records),
    "data": lambda records: json.dumps({"data": records, "message": "Fetched all of the posts", "meta": {}}),
    "like X's": lambda records: json.dumps({"data": records, "includes": {}, "meta": {"result_count": 2}}),
    "deep": lambda records: json.dumps({"response": {"query": {"n": 2}, "children": records}}, indent=2),
    "page a line": lambda records: "\n".join(json.dumps({"feed": part}) for part in ([], records[:1], records[1:])),
    "titled": lambda records: json.dumps({"title": "All that was said of it", "users": [{"bio": OTHER}], "x": records}),
    "lists in lists": lambda records: json.dumps({"chats": [{"name": "a", "messages": [one]} for one in records]}),
    "by key": lambda records: json.dumps({f"k{row}": record for row, record in enumerate(records)}),
    "by column": lambda records: pd.DataFrame(records).to_json(),
    "by hand": lambda records: '{"posts": [\n' + ",\n".join(map(json.dumps, records)) + "\n]}",
}


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.parametrize("record", RECORDS)
def test_text_id_date_and_author_are_found_in_any_record_on_any_page(read, record, page):
    found = read("a.json", PAGES[page]([RECORDS[record](f"p{row}", text) for row, text in enumerate(TEXTS)]))
    assert (found.texts, found.ids, found.times, found.rejected) == (TEXTS, ["p0", "p1"], [SECONDS] * 2, {})
    assert found.posts[0]["author"] == "pat"


def test_a_struct_in_parquet_is_a_nested_record(read):
    frame = pd.DataFrame([RECORDS["listing"](f"p{row}", text) for row, text in enumerate(TEXTS)])
    found = read("a.parquet", frame.to_parquet())
    assert (found.texts, found.ids, found.times) == (TEXTS, ["p0", "p1"], [SECONDS] * 2)


@pytest.mark.parametrize("prefix", ["", "rows."])
def test_every_column_option_takes_a_path(read, prefix):
    record = {"text": OTHER, "a": {"said": [TEXTS[0]], "key": 7, "mood": "pos"}, "b": {"seen": TIME, "city": "York"}}
    paths = {"text_column": "a.said.0", "id_column": "a.key", "label_column": "a.mood", "date_column": "b.seen"}
    options = {name: prefix + path for name, path in paths.items()}
    found = read("a.json", json.dumps({"rows": [record]}), wanted_columns=("b.city",), **options)
    assert (found.texts, found.ids, found.truths, found.times) == (TEXTS[:1], ["7"], ["positive"], [SECONDS])
    assert found.posts[0]["b.city"] == "York"


def test_a_path_reaches_into_a_platforms_payload(read):
    tweet = {"id_str": "1", "text": "a &amp; b", "user": {"screen_name": "pat", "location": "York"}}
    [post] = read("a.jsonl", json.dumps(tweet), wanted_columns=("user.location",)).posts
    assert (post["text"], post["author"], post["user.location"]) == ("a & b", "pat", "York")


def test_an_object_or_list_is_never_a_text(read):
    found = read("a.jsonl", '{"text": "a"}\n{"text": ["b", {"type": "link"}]}\n{"text": {"c": 1}}\n')
    assert (found.texts, list(found.rejected)) == (["a"], [2, 3])
    with pytest.raises(UsageError, match="no text column"):
        read("a.jsonl", '{"post": {"n": 1}, "comments": [1, 2]}')
    with pytest.raises(UsageError, match=r"objects in 'post', with 'post\.text'"):
        read("a.jsonl", '{"post": {"text": "a"}}', text_column="post")


def test_two_lists_of_posts_stop_the_command(read):
    page = json.dumps({"questions": [{"text": TEXTS[0]}], "answers": [{"text": TEXTS[1]}]})
    with pytest.raises(UsageError, match="'questions', 'answers'"):
        read("a.json", page)
    assert read("a.json", page, text_column="answers.text").texts == TEXTS[1:]


def test_posts_and_comments_may_share_a_file(read):
    records = [{"title": "Lid", "selftext": TEXTS[1]}, {"body": TEXTS[0]}, {"title": "Link", "selftext": ""}]
    assert read("a.jsonl", PAGES["lines"](records)).texts == [f"Lid\n\n{TEXTS[1]}", TEXTS[0], "Link"]


def test_a_capture_of_x_gives_whole_texts(read):
    def tweet(text, **more):
        return {"rest_id": "1", "legacy": {"id_str": "1", "full_text": text, **more}}

    long = tweet("Tea &amp; ca…") | {"note_tweet": {"note_tweet_results": {"result": {"text": "Tea & cake"}}}}
    repost = tweet("RT @a: The lid…", retweeted_status_result={"result": tweet(TEXTS[1])})
    quote = tweet("Tea &amp; toast") | {"quoted_status_result": {"result": tweet(OTHER)}}
    found = read("a.ndjson", PAGES["lines"]({"data": data} for data in (long, repost, quote)))
    assert found.texts == ["Tea & cake", TEXTS[1], "Tea & toast"]
    assert [post.get("repost") for post in found.posts] == [None, "true", None]


@pytest.mark.slow
@pytest.mark.parametrize("indent", [None, 1])
def test_a_page_may_be_longer_than_any_line(read, monkeypatch, indent):
    monkeypatch.setattr(lines, "CHUNK_BYTES", 1 << 20)
    records = [{"id": str(number), "text": "word " * 200, "tags": [{"id": "x"}]} for number in range(9000)]
    page = json.dumps({"about": {"tags": [1]}, "messages": records, "next": {"cursor": [2]}}, indent=indent)
    assert len(page) > json_document.MAX_LINE_BYTES
    found = read("a.json", page)
    assert (found.ids, found.rejected) == ([record["id"] for record in records], {})
    assert "cut off" in next(iter(read("a.json", page[:-2000]).rejected.values()))


def test_an_object_on_the_stream_that_is_no_tweet_is_an_ordinary_one():
    record = {"id": 7, "text": "a &amp; b", "stars": 4}
    assert decode(json.dumps(record).encode()) == [record | {"id": "7"}]
    [post] = decode(json.dumps(RECORDS["reply in a feed"]("at://1", TEXTS[0])).encode())
    assert (post["id"], post["text"]) == ("at://1", TEXTS[0])
    with pytest.raises(PayloadError):
        decode(b'{"post": {"likes": 2}}')


@pytest.mark.parametrize("first", [TEXTS[0], [{"type": "italic", "text": TEXTS[0]}]])
def test_a_formatted_text_is_its_parts_joined(read, first):
    formatted = ["The lid ", {"type": "bold", "text": "broke"}, " and I am furious"]
    messages = [{"id": row, "from": "pat", "text": text} for row, text in enumerate([first, formatted], 1)]
    found = read("result.json", json.dumps({"name": "A chat", "messages": messages}, indent=1))
    assert (found.texts, found.ids) == (TEXTS, ["1", "2"])
    assert decode(json.dumps(messages[1]).encode())[0]["text"] == TEXTS[1]
