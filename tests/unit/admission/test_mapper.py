"""A record is the same post whichever way it comes in."""

import json

import pandas as pd
import polars as pl
import pytest

from moodwire.admission.admit import Admission, TooLargeError
from moodwire.admission.dates import Dates
from moodwire.admission.names import author_fields
from moodwire.errors import UsageError
from moodwire.fingerprint import fingerprints
from moodwire.posts import MAX_TEXT_BYTES, TIME_FIELD, Posts
from moodwire.producer.options import SourceOptions
from moodwire.producer.sources import read_frame, read_posts
from moodwire.producer.tally import Tally
from moodwire.wire import entries

ID, TEXT, TIME, SECONDS = "2028040000000000701", "The lid broke in a week", "2026-03-01T09:30:00Z", 1772357400
RECORDS = [
    {"tweet_id": ID, "username": "pat", "text": TEXT, "date": TIME},
    {"reviewId": int(ID), "authorName": "pat", "body": TEXT, "createdAt": TIME, "stars": 1},
    {"id": ID, "author": {"name": "pat", "karma": 3}, "message": TEXT, "meta": {"created": SECONDS}},
    {"post": {"id": ID, "content": TEXT, "published": TIME}, "user": {"screen_name": "pat"}},
    {"id": {"label": ID}, "from": {"label": "pat"}, "content": {"label": TEXT}, "date": {"label": TIME}},
]


def admitted(objects, **settings):
    return Posts.join(list(Admission(Dates()).admit_objects(objects, **settings)))


@pytest.mark.parametrize("record", RECORDS)
def test_a_record_has_one_identity_from_a_file_a_dict_a_frame_or_a_json_entry(record, tmp_path):
    (path := tmp_path / "a.jsonl").write_text(json.dumps(record) + "\n")
    [parcel] = entries.decode([(b"1-0", [b"json", json.dumps(record).encode()])]).parts
    ways = [
        *read_posts(str(path), SourceOptions(), Tally()),
        parcel.posts,
        *map(admitted, (record, [record], pd.DataFrame([record]), pl.DataFrame([record]))),
    ]
    for posts in ways:
        assert [posts.column(name) for name in ("id", "author", "text", TIME_FIELD)] == [
            [ID],
            ["pat"],
            [TEXT],
            [SECONDS],
        ]
    assert len({int(fingerprints(posts)[0]) for posts in ways} - {0}) == 1


def test_a_post_is_the_same_whichever_others_it_arrives_with():
    objects = [*RECORDS, "bare", {"text": "a", "id": None, "tweet_id": 7}, {"id": 8, "text": "b", "tweet_id": 9}] * 2

    def roles(posts):
        return [(post.get("id"), post.get("author"), post["text"]) for post in posts.rows()]

    assert roles(admitted(objects)) == [roles(admitted([one]))[0] for one in objects]
    assert admitted(objects).column("id")[5:8] == [None, "7", "8"]


def test_a_programs_fields_reach_the_result_as_they_were_given():
    record = {"text": "<p>a &amp; b</p>", "title": "On tea", "tweet_id": 5, "Author": "Pat", "truth": "POS", "n": 1.5}
    expected = record | {"id": "5", "author": "Pat"}
    assert list(admitted([record, record]).rows()) == [expected] * 2
    assert list(admitted(pd.DataFrame([record, record])).rows()) == [expected] * 2
    assert admitted([{"text": "a", "truth": 4}, {"text": "a", "label": 4}]).column("truth") == ["4", None]
    assert list(admitted({"text": "a", "moodwire_fingerprint": "x"}).columns) == ["text"]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_is_read_as_a_file_is(frame):
    columns = {"Inhalt": [TEXT, None, "It boils in no time"] * 700, "user": ["a", "b", None] * 700}
    columns["Inhalt"] = [text and f"{text} {row}" for row, text in enumerate(columns["Inhalt"])]
    posts = admitted(frame(columns))
    assert (posts.texts, posts.column("author")) == ([text or "" for text in columns["Inhalt"]], columns["user"])
    assert admitted(frame(columns)["Inhalt"]).texts == posts.texts
    with pytest.raises(UsageError, match="no column 'text'"):
        admitted(frame({"n": [1, 2]}))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_takes_a_files_options(frame, tmp_path):
    columns = {"title": ["A", "B", "C"], "said": [TEXT, None, "Fine"], "who": ["a", "b", "c"], "stars": ["1", "3", "5"]}
    pd.DataFrame(columns).to_csv(tmp_path / "a.csv", index=False)
    options = SourceOptions(
        text_column="said", author_column="who", label_column="stars", label_map={"1-3": "negative"}, limit=2
    )
    [posts] = read_frame(frame(columns), options, Tally())
    assert [posts] == list(read_posts(str(tmp_path / "a.csv"), options, Tally()))
    assert (posts.texts, posts.column("author"), posts.column("truth")) == ([TEXT, ""], ["a", "b"], ["negative"] * 2)


def test_an_id_that_pandas_has_made_a_float_is_still_a_whole_number():
    assert admitted(pd.DataFrame({"id": [5, None], "text": "a"})).column("id") == ["5", None]


def test_the_pipelines_own_name_for_the_text_is_asked_for_only_when_needed():
    assert admitted([{"text": "a"}], text_field=pytest.fail).texts == ["a"]
    assert admitted([{"said": "a", "body": "b"}, {"text": "c"}], text_field=lambda: "said").texts == ["a", "c"]


@pytest.mark.parametrize("post", [5, None, {"text": 5}, {"text": None}, {"n": "a"}, {"comment": "a", "review": "b"}])
def test_a_post_without_one_text_is_refused_by_its_number(post):
    with pytest.raises(UsageError, match=r"Post 2 is refused \(no text"):
        admitted(["fine", post])


def test_a_post_that_is_too_large_has_an_error_of_its_own():
    with pytest.raises(TooLargeError):
        admitted("a" * (MAX_TEXT_BYTES + 1))


def test_an_authors_usual_names_are_ranked():
    assert author_fields(("text", "user", "screen_name", "author", "user_id")) == ("author", "screen_name", "user")


def test_each_json_entry_of_a_batch_has_its_own_outcome():
    wide = {"text": "wide"} | dict.fromkeys(map(str, range(600)), 1)
    payloads = [RECORDS[0], {"n": 1}, {"limit": {}}, wide, {"body": "b"}] * 20
    decoded = entries.decode([(b"%d-0" % n, [b"json", json.dumps(one).encode()]) for n, one in enumerate(payloads)])
    assert Posts.join([parcel.posts for parcel in decoded.parts]).texts == [TEXT, "b"] * 20
    assert (decoded.skipped, len(decoded.letters)) == (20, 40)
