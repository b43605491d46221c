"""Small made-up files in the shapes that real exports have."""

import json
import re
from pathlib import Path

import pytest

import moodwire
from moodwire.errors import UsageError
from moodwire.times import show_time

CASES = Path(__file__).with_name("cases")
EXPECTED = [json.loads(line) for line in (CASES / "expected.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", [case for case in EXPECTED if case["posts"]], ids=lambda case: case["file"])
def test_a_file_is_read_rightly_with_no_options(read_source, case):
    found = read_source(CASES / case["file"], needs_dates=True, lang=tuple(case.get("lang", ())))
    assert (len(found.posts), found.rejected) == (case["posts"], {})
    assert (found.ids[0], found.texts[0]) == (case.get("first_id", found.ids[0]), case["first_text"])
    assert re.search(case.get("says", ""), "\n".join(found.tally.notes))
    if "first_author" in case:
        assert found.posts[0]["author"] == case["first_author"]
    assert (found.times[0] and show_time(found.times[0] * 1000)) == case["first_time"]
    if "truth" in case:
        assert found.truths == read_source(CASES / case["file"], labelled=True).truths == case["truth"]
    if "labels" in case:
        assert moodwire.load().predict(found.texts).labels == case["labels"]


def test_a_table_of_names_that_repeat_has_no_posts(read_source):
    with pytest.raises(UsageError, match="no text column"):
        read_source(CASES / "no-text-only-names.csv")


def test_authors_links_and_reposts_are_found(read_source):
    feed = read_source(CASES / "bluesky-feed-items.jsonl").posts
    assert [(post["author"], post["lang"], post.get("repost")) for post in feed[1:]] == [
        ("user2.example.com", "en", None),
        ("user3.example.com", "en", "true"),
    ]
    for name in ("zeeschuimer-x.ndjson", "youtube-comment-threads.json", "twint-date-and-time.csv"):
        assert read_source(CASES / name).posts[0]["author"].lstrip("@") == "user1"
    assert read_source(CASES / "meltwater-hit-sentence.csv").posts[0]["url"] == "https://x.example/1"


def test_what_was_left_out_or_spoiled_is_said(read_source):
    assert read_source(CASES / "reddit-deleted-comments.jsonl").tally.skipped == {"deleted": 2}
    assert any("rounded the ids" in note for note in read_source(CASES / "excel-rounded-ids.csv").tally.notes)
