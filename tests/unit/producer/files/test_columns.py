import csv
import io
import json

import pandas as pd
import pytest

from moodwire.errors import UsageError
from moodwire.producer.options import parse_label_map

TEXTS = ["The kettle is wonderful, I love it", "The lid broke and I am furious", "The shop opens at nine"]
OTHERS = ["Makes tea for the whole family", "Holds a litre and a half", "Comes with a long cable"]


def saved(columns, kind):
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if kind == "parquet":
        return pd.DataFrame(rows).to_parquet()
    if kind == "jsonl":
        return "".join(json.dumps(row) + "\n" for row in rows)
    writer = csv.writer(text := io.StringIO(), delimiter=";" if kind == "titled.csv" else ",")
    writer.writerows([["Our export"], []] if kind == "titled.csv" else [])
    writer.writerows([columns, *(row.values() for row in rows)])
    return text.getvalue()


@pytest.fixture(params=["csv", "titled.csv", "txt", "jsonl", "parquet"])
def read_columns(request, read):
    return lambda columns, **options: read(f"a.{request.param}", saved(columns, request.param), **options)


@pytest.mark.parametrize(
    "columns",
    [
        {"feedback": [1, 0, 1], "Customer remarks": TEXTS},
        {"review": ["positive", "negative", "neutral"], "Description": TEXTS},
        {"comment": ["yes", "no", "yes"], "why": TEXTS},
        {"id": [1, 2, 3], "Opening Text": ["", "", ""], "Snippet": TEXTS},
        {"Timestamp": ["2026-03-01"] * 3, "What did you think of the kettle?": TEXTS},
        {"n": [1, 2, 3], "Q3": TEXTS, "city": ["New York, NY", "Newcastle Upon Tyne, United Kingdom", "Leeds"]},
        {"n": [1, 2, 3], "user_description": OTHERS, "Inhalt": TEXTS, "source": ["Twitter for iPhone"] * 3},
        {"post": ["https://example.com/1"] * 3, "likes": [1, 2, 3], "words": TEXTS},
        {"n": [1, 2, 3], "quoted_text": OTHERS, "SentimentText": TEXTS},
        {"n": [1, 2, 3], "comment": TEXTS, "description": OTHERS},
        {"n": [1, 2, 3], "content": TEXTS, "body": TEXTS},
        {"title": ["Evil Dead"] * 3, "review": TEXTS},
        {"product_title": OTHERS, "review_body": TEXTS},
        {"n": [1, 2, 3], "headline": TEXTS},
        {"n": [1, 2, 3], "title": TEXTS, "selftext": ["", "", ""], "link_flair_text": ["Review", "Help", "News"]},
    ],
    ids=lambda columns: "-".join(columns),
)
def test_the_text_is_found_by_name_and_content(read_columns, columns):
    found = read_columns(columns)
    assert (found.texts, found.rejected) == (TEXTS, {})
    assert any("text from" in note for note in found.tally.notes)


def test_sentences_need_no_spaces(read_columns):
    texts = ["这个水壶非常好用我很喜欢", "ふたが壊れてとても残念です", "质量太差了再也不会买了"]
    assert read_columns({"n": [1, 2, 3], "内容": texts}).texts == texts


def test_two_columns_of_sentences_stop_the_command_with_a_sample_of_each(read_columns):
    columns = {"n": [1, 2, 3], "pros": OTHERS, "cons": TEXTS}
    with pytest.raises(UsageError, match=r"'pros', as in 'Makes tea.*'cons', as in 'The kettle.*--text-column"):
        read_columns(columns)
    assert read_columns(columns, text_column="Cons").texts == TEXTS


@pytest.mark.parametrize(
    ("title", "body"), [("title", "text"), ("Summary", "reviewText"), ("review_headline", "review_body")]
)
def test_a_title_and_a_body_are_one_text(read_columns, title, body):
    columns = {title: ["Great", "Gone", "The shop opens…"], body: [TEXTS[0], "[removed]", TEXTS[2]]}
    assert read_columns(columns).texts == [f"Great\n\n{TEXTS[0]}", "Gone", TEXTS[2]]
    assert read_columns(columns, text_column=body).texts == [TEXTS[0], TEXTS[2]]


def test_the_choice_does_not_depend_on_the_limit(read_columns):
    assert read_columns({"n": [1, 2, 3], "said": ["Fine", *TEXTS[1:]]}, limit=1).texts == ["Fine"]


def test_numbers_are_no_text(read):
    with pytest.raises(UsageError, match="no text column"):
        read("a.csv", "id,feedback\n1,0\n2,1\n")


def test_a_first_row_is_not_taken_for_a_header(read):
    for rows in (enumerate(TEXTS), zip(["ann", "bob", "cy"], TEXTS, strict=True), zip(TEXTS)):
        csv.writer(text := io.StringIO()).writerows(rows)
        assert read("a.csv", text.getvalue()).texts == TEXTS
    assert read("a.csv", "kind,Q3\ncomment,Nice\n" + f"comment,{TEXTS[1]}\n").texts == ["Nice", TEXTS[1]]


@pytest.mark.parametrize(
    "line", ["call, text, email, nothing works", "call,text,email", "like, comment, share", "text"]
)
@pytest.mark.parametrize(("above", "below"), [(0, 0), (2, 0), (2, 2), (1, 1)])
def test_prose_is_not_a_header(read, line, above, below):
    lines = [*TEXTS[:above], line, *["Well, that was slow", "I waited, and waited, and left"][:below]]
    assert read("posts.txt", "\n".join(lines) + "\n").texts == lines


def test_prose_with_no_space_after_its_commas_is_not_a_table(read):
    lines = [",".join((TEXTS + OTHERS)[:count]) for count in (6, 2, 3, 5, 4, 2)]
    assert read("posts.txt", "\n".join(lines)).texts == lines


def test_author_link_and_repost_are_copied_from_their_columns(read_columns):
    columns = {
        "text": TEXTS,
        "user_name": ["a", "b", "c"],
        "Link": ["https://example.com"] * 3,
        "is_retweet": [0, 1, 0],
    }
    post = read_columns(columns).posts[1]
    assert (post["author"], post["user_name"], post["url"], post["repost"]) == ("b", "b", "https://example.com", "true")
    assert "repost" not in read_columns({"text": TEXTS, "retweet": [1, 0, 7]}).posts[0]


def test_spelled_labels_are_preferred_to_numbers_unless_there_is_a_map(read_columns):
    columns = {"text": TEXTS, "label": [2, 0, 1], "label_name": ["positive", "negative", "neutral"]}
    assert read_columns(columns, labelled=True).truths == columns["label_name"]
    assert read_columns(columns, labelled=True, label_map=parse_label_map("0-1=bad,2=good")).truths == [
        "good",
        "bad",
        "bad",
    ]


def test_a_label_map_takes_ranges_and_leaves_labels_out(read):
    rows = "text,stars\na,1\nb,1.5\nc,3\nd,5.0\ne,Irrelevant\nf,-0.5\n"
    label_map = parse_label_map("1-2=neg, 3=, 4-5=positive, irrelevant=, -1--0.05=negative")
    found = read("a.csv", rows, labelled=True, label_column="stars", label_map=label_map)
    assert (found.truths, found.tally.skipped) == (["negative", "negative", "positive", "negative"], {"unlabelled": 2})
    assert [post["stars"] for post in found.posts] == ["1", "1.5", "5.0", "-0.5"]


@pytest.mark.parametrize("ids", [["1,23457E+18"] * 2, ["1234567890123450000", "1234567890123460000"]])
def test_rounded_ids_are_pointed_out(read, ids):
    found = read("a.csv", saved({"id": ids, "text": TEXTS[:2]}, "csv"))
    assert found.ids == ids
    assert any("rounded" in note for note in found.tally.notes)
