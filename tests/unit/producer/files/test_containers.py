import bz2
import gzip
import io
import json
import lzma
import zipfile
from datetime import datetime

import pandas as pd
import pytest
import xlsxwriter

from moodwire.errors import SourceError
from moodwire.producer.files.compression import zstd

ARCHIVE = 'window.YTD.{}.part0 = [\n{{"tweet": {{"id_str": "{}", "full_text": "{}"}}}}\n]'


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture(params=["folder", "zip"])
def read_files(request, read, read_source, tmp_path):
    def read_them(files, **options):
        if request.param == "zip":
            return read("all.zip", zipped(files), **options)
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)
        return read_source(tmp_path, **options)

    return read_them


def test_of_an_archive_only_the_tweets_are_read(read_files, read):
    private = ARCHIVE.format("direct_messages", 3, "private")
    files = {
        "data/tweets-part1.js": ARCHIVE.format("tweets", 2, "b"),
        "data/tweets.js": ARCHIVE.format("tweets", 1, "a"),
    }
    assert read_files(files | {"data/direct-messages.js": private, "data/other.txt": "private"}).texts == ["a", "b"]
    with pytest.raises(SourceError, match="private"):
        read("renamed.js", private)


def test_of_a_mastodon_export_only_public_posts_are_read(read_files):
    def create(text, **audience):
        note = {"id": text, "content": f"<p>{text}</p>", **audience}
        return {"type": "Create", "actor": "https://example.com/users/pat", "object": note, **audience}

    everyone, followers = ["https://www.w3.org/ns/activitystreams#Public"], ["https://example.com/users/pat/followers"]
    items = [
        create("direct", to=["https://example.com/users/sam"], cc=[]),
        create("for followers", to=followers),
        create("public", to=everyone, cc=followers),
        create("unlisted", to=followers, cc=everyone),
    ]
    outbox = json.dumps({"type": "OrderedCollection", "orderedItems": items})
    found = read_files({"outbox.json": outbox, "actor.json": '{"summary": "my bio"}', "bookmarks.json": "{}"})
    assert (found.texts, found.tally.skipped) == (["public", "unlisted"], {"direct or followers-only": 2})
    assert {post["author"] for post in found.posts} == {"pat"}
    assert len(read_files({"outbox.json": outbox}, text_column="object.content").posts) == 2


def test_each_long_post_of_a_thread_gets_its_own_whole_text(read_files):
    wholes = [f"Part {part} of my notes on the kettle & its lid, which go on for a long time" for part in (1, 2)]
    cut = [f"@sam {whole[:50].replace('&', '&amp;')}… https://t.co/x" for whole in wholes] + ["Part 3 is short"]
    time = "Sun Mar 01 09:30:00 +0000 2026"
    tweets = [
        {"tweet": {"id_str": str(number), "full_text": text, "created_at": time}} for number, text in enumerate(cut)
    ]
    notes = [{"noteTweet": {"createdAt": "2026-03-01T09:29:59.900Z", "core": {"text": whole}}} for whole in wholes]
    files = {
        "data/tweets.js": f"window.YTD.tweets.part0 = {json.dumps(tweets)}",
        "data/note-tweet.js": f"window.YTD.note_tweet.part0 = {json.dumps(notes[::-1])}",
    }
    assert read_files(files).texts == [*wholes, "Part 3 is short"]


def test_a_folder_for_each_label_has_a_text_in_each_file(read_files):
    files = {
        "c/Pos/10.txt": "two\nlines\n",
        "c/Pos/9.txt": "good",
        "c/neg/1.txt": "bad",
        "c/urls.txt": "x",
        "c/neg/.hidden": "x",
    }
    found = read_files(files, labelled=True)
    assert sorted(zip(found.truths, found.texts, strict=True)) == [
        ("negative", "bad"),
        ("positive", "good"),
        ("positive", "two\nlines"),
    ]


def test_the_texts_in_label_folders_are_mended_as_a_tables_are(read_files):
    assert read_files({"neg/1.txt": "So<br /><br />bad", "pos/1.txt": "So<br />good"}).texts == ["So bad", "So good"]


def test_a_zip_files_paths_may_have_backslashes(read):
    assert read("a.zip", zipped({"neg\\1.txt": "bad", "pos\\1.txt": "good"})).truths == ["negative", "positive"]


def test_a_description_is_left_out_and_other_text_beside_tables_is_named(read_files):
    found = read_files({"a.csv": "text\na", "README_data.txt": "About it", "notes.txt": "b"})
    assert found.texts == ["a", "b"] and "also read 'notes.txt'" in found.tally.notes[0]


def test_train_and_test_folders_are_not_mixed(read_files):
    with pytest.raises(SourceError, match="test, train"):
        read_files({"train/pos/1.txt": "a", "test/pos/1.txt": "b"})


def test_other_folders_are_their_files_in_order(read_files):
    files = {"day10.jsonl": '{"text": "c"}', "day9.csv": "text\nb", "README.txt": "no", "a.txt": "a", "logo.png": "no"}
    found = read_files(files)
    assert found.texts == ["a", "b", "c"]
    assert "passed over 'logo.png'" in found.tally.notes[0]


def test_odd_names_in_a_zip_file_give_no_traceback(read):
    content = zipped({"a.txt": "a", "é.txt": "b"})
    assert read("a.zip", content.replace(b"a.txt", b"\0.txt")).texts == ["b"]
    with pytest.raises(SourceError, match="damaged"):
        read("a.zip", content.replace("é".encode(), b"\xff\xff"))


@pytest.mark.slow
@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zstd.compress])
def test_compression_is_known_by_content_and_a_cut_is_reported(read, compress):
    lines = "".join(f"post {number}\n" for number in range(300_000)).encode()
    assert len(read("posts", compress(lines) + compress(b"last\n")).posts) == 300_001
    assert "cut off" in next(iter(read("posts", compress(b"first\n") + compress(lines)[:-20]).rejected.values()))


@pytest.mark.slow
def test_a_compression_bomb_is_refused(read):
    with pytest.raises(SourceError, match="expands"):
        read("bomb.gz", gzip.compress(b"a" * (64 << 20)) * 8)


def workbook(*sheets):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"default_date_format": "yyyy-mm-dd"}) as book:
        for cells in sheets:
            sheet = book.add_worksheet()
            for place, row in cells.items():
                sheet.write_row(place, row)
    return buffer.getvalue()


def test_a_workbook_is_read_as_people_make_one(read):
    rows = {
        "A1": ["Our survey"],
        "A3": ["ID", "Comment", "Sentiment", "Date"],
        "A4": [12, 'a, "b"\nc', "Pos ", datetime(2026, 3, 1, 9)],
    }
    found = read("a.xlsx", workbook({"A1": ["notes"]}, rows | {"A6": [13, "NA", "negative"]}))
    passed = {"Sentiment": "Pos ", "Date": "2026-03-01T09:00:00"}
    assert found.posts[0] == {"id": "12", "text": 'a, "b"\nc', "truth": "positive", **passed}
    assert found.texts[1] == "NA"


def test_a_sheet_too_large_to_hold_is_refused(read):
    with pytest.raises(SourceError, match="cells"):
        read("a.xlsx", workbook({"A1": ["text"], "XFD1048576": ["far"]}))


def test_parquet_keeps_ids_and_other_columns(read):
    columns = {
        "tweet_id": [2**62 + 1, 2],
        "Text": ["a", None],
        "at": pd.to_datetime(["2026-03-01"] * 2),
        "tags": [["x"], []],
    }
    content = pd.DataFrame(columns, index=[5, 9]).to_parquet()
    for found in (read("a.parquet", content), read("a.gz", gzip.compress(content))):
        [post] = found.posts
        assert (post["id"], post["at"][:10], post["tags"], found.rejected) == (
            str(2**62 + 1),
            "2026-03-01",
            '["x"]',
            {2: "no text"},
        )


def test_parquet_keeps_an_index_of_dates_and_ids_that_are_bytes(read):
    frame = pd.DataFrame({"text": ["a"], "id": [b"\xfa\x01"]}, index=pd.to_datetime(["2026-03-01"]))
    found = read("a.parquet", frame.to_parquet())
    assert (found.ids, found.times) == (["fa01"], [1772323200])


def test_sentiment140_needs_no_option(read):
    row = '"{}","7","Mon Apr 06 22:19:45 PDT 2009","NO_QUERY","someone","café"\n'
    found = read("a.csv", "".join(map(row.format, "024")).encode("latin-1"), labelled=True)
    assert (found.truths, found.texts[0]) == (["negative", "neutral", "positive"], "café")
    assert found.posts[0]["created_at"] == "2009-04-07T05:19:45Z"


def test_semeval_has_no_quoting_and_its_escapes_are_decoded(read):
    found = read(
        "a.txt",
        '1\tpositive\t"it\\u2019s open\n2\tneutral\tNot Available\n3\ttopic\tobjective\tlast \\ud83d\\ude00\t\n',
    )
    assert (found.texts, found.truths, found.tally.skipped) == (
        ['"it’s open', "last 😀"],
        ["positive", "neutral"],
        {"unavailable": 1},
    )


@pytest.mark.parametrize(
    "content", ['pos\t"good\nneg\tbad review\n', '"good\tpos\nbad review\tneg\n', '1\t"good\n0\tbad review\n']
)
def test_labelled_lines_need_no_header(read, content):
    found = read("a.tsv", content, labelled=True, label_map={"0": "negative", "1": "positive"})
    assert (found.texts, found.truths) == (['"good', "bad review"], ["positive", "negative"])


@pytest.mark.parametrize(
    "content",
    [
        'Reviews\n\npos\ta "b"\nneg\tc\npos\td\n',
        '"pos"\t"a ""b"""\n"neg"\t"c"\n"pos"\t"d"\n',
        'pos\ta "b"\t\nneg\tc\t\npos\td\t\n',
        'pos\t"a ""b"""\nneg\tc\npos\td\n',
        '1\tpos\ta "b"\tMon Apr 06 22:19:45 +0000 2009\n2\tneg\tc\n3\tpos\td\n',
        '__label__pos a "b"\n__label__neg c\n__label__pos d\n',
        'Positive: a "b"\nNegative: c\nPositive: d\n',
        'a "b"@positive\nc@negative\nd@positive\n',
        '"1"\t"positive"\t"a ""b"""\n"2"\t"negative"\t"c"\n"3"\t"positive"\t"d"\n',
        "".join(
            f"{label};7;Mon Apr 06 22:19:45 PDT 2009;NO_QUERY;someone;{text}\n"
            for label, text in ((4, '"a ""b"""'), (0, "c"), (4, "d"))
        ),
    ],
)
def test_a_corpus_is_read_however_it_was_saved(read, content):
    found = read("a.txt", content)
    assert (found.texts, found.truths) == (['a "b"', "c", "d"], ["positive", "negative", "positive"])


def test_labels_are_never_read_as_part_of_the_text(read):
    found = read("a.txt", "positive,the bus\nnegative,the train\n")
    assert (found.texts, found.truths) == (["the bus", "the train"], ["positive", "negative"])


def test_a_lone_post_keeps_a_start_that_is_like_a_label(read):
    assert read("a.txt", "Negative: the lid").texts == ["Negative: the lid"]
