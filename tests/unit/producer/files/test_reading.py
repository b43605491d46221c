import gzip
import io
import json
import os
import subprocess
import sys
import tracemalloc
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from moodwire.errors import SourceError, UsageError
from moodwire.posts import MAX_TEXT_BYTES
from moodwire.producer.inputs import Inputs
from moodwire.producer.locations import check_source
from moodwire.producer.options import SourceOptions, parse_label_map
from moodwire.producer.sources import read_posts
from moodwire.producer.tally import Tally

FORMATS = ["txt", "csv", "jsonl"]


def saved(kind, texts):
    rows = {"txt": "{1}\n", "csv": "{0},{1}\n", "jsonl": '{{"text": "{1}"}}\n'}[kind]
    return ("id,text\n" * (kind == "csv") + "".join(rows.format(*pair) for pair in enumerate(texts))).encode()


def test_plain_text_is_a_post_a_line_with_the_line_number_as_id(read):
    found = read("posts.txt", '\ufeffnice, post\r\n \r\n"a", b\u2028c\rd\r\nso, last')
    assert (found.texts, found.ids) == (["nice, post", '"a", b\u2028c\rd', "so, last"], ["1", "3", "4"])
    assert found.tally.skipped == {"blank": 1}


@pytest.mark.parametrize("kind", FORMATS)
def test_gzip_of_several_members_is_read_whatever_the_name(read, kind):
    texts = [f"post {n}" for n in range(9000)]
    content = saved(kind, texts)
    packed = gzip.compress(content[:999]) + gzip.compress(content[999:]) + b"\0\0"
    found = read("posts", packed)
    assert (found.texts, found.rejected) == (texts, {})
    assert found.tally.bytes_read == found.tally.bytes_total == len(packed)


def test_a_cut_off_gzip_gives_its_whole_lines_and_is_reported(read):
    texts = [f"post {n}" for n in range(5000)]
    found = read("posts.txt.gz", gzip.compress(saved("txt", texts))[:-2000])
    assert 1000 < len(found.texts) < 5000 and found.texts == texts[: len(found.texts)]
    assert "gzip data is cut off" in found.rejected[len(found.texts) + 1]


def test_a_damaged_gzip_is_an_error(read):
    with pytest.raises(SourceError, match="damaged gzip"):
        read("posts.gz", gzip.compress(b"post\n")[:-8] + b"12345678")


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("encoding", ["cp1252", "mac-roman", "utf-16-le"])
def test_another_encoding_needs_its_option(read, kind, encoding):
    content = saved(kind, ["café au lait"]).decode().encode(encoding)
    with pytest.raises(SourceError, match="--encoding"):
        read(f"posts.{kind}", content)
    assert read(f"posts.{kind}", content, encoding=encoding).texts == ["café au lait"]


def test_a_file_cut_inside_a_character_loses_one_line(read):
    found = read("posts.txt", "whole\ncut 😀".encode()[:-1])
    assert (found.texts, list(found.rejected)) == (["whole"], [2])


@pytest.mark.parametrize("kind", FORMATS)
def test_a_long_review_passes_and_a_text_past_the_limit_does_not(read, kind):
    review = "word " * 40_000
    found = read(f"posts.{kind}", saved(kind, [review, "é" * (MAX_TEXT_BYTES // 2 + 1), "last"]))
    assert (found.texts, list(found.rejected)) == ([review, "last"], [3 if kind == "csv" else 2])


def test_a_huge_line_is_refused_in_bounded_memory(read):
    content = gzip.compress(b"first\n") + gzip.compress(b"x" * (10 << 20)) * 9 + gzip.compress(b"\nlast\n")
    tracemalloc.start()
    try:
        found = read("posts.gz", content)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (found.ids, list(found.rejected)) == (["1", "3"], [2])
    assert peak < 50 << 20


def test_nothing_past_the_limit_is_judged(read):
    found = read("posts.jsonl", '{"text": "a"}\nbroken\n{"text": "b"}\nbroken\n{"text": "c"}\n', limit=2)
    assert (found.texts, list(found.rejected)) == (["a", "b"], [2])


def test_only_the_first_rejections_are_kept(read):
    tally = read("posts.jsonl", '{"text": "a"}\n' + '{"n": 1}\nbroken\n' * 50).tally
    report = json.loads(json.dumps(tally.as_dict()))
    assert (report["rejected"], [kept["line"] for kept in report["rejections"]]) == (100, list(range(2, 22)))


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("zipped", [False, True])
def test_a_slow_pipe_yields_what_has_arrived(monkeypatch, kind, zipped):
    content = saved(kind, ["early"])
    if zipped:
        packer = zlib.compressobj(wbits=31)
        content = packer.compress(content) + packer.flush(zlib.Z_SYNC_FLUSH)
    source, sink = os.pipe()
    with os.fdopen(source) as pipe, ThreadPoolExecutor() as pool, os.fdopen(sink, "wb", buffering=0) as writer:
        monkeypatch.setattr(sys, "stdin", pipe)
        writer.write(content)
        assert pool.submit(next, read_posts("-", SourceOptions(), Tally())).result(timeout=30).texts == ["early"]


def test_standard_input_may_be_a_buffer(monkeypatch, read_source):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"one\ntwo\n")))
    assert read_source("-").texts == ["one", "two"]


@pytest.mark.parametrize("kind", FORMATS)
def test_an_empty_file_has_no_posts(read, kind):
    assert read(f"posts.{kind}", b"").batches == []


def test_a_no_break_space_alone_is_a_blank_line(read):
    assert read("posts.txt", "\xa0\n").tally.skipped == {"blank": 1}


def test_a_source_that_cannot_be_read_is_named(tmp_path):
    with pytest.raises(SourceError, match=r"no file .*gone\.csv"):
        check_source(str(tmp_path / "gone.csv"))
    with pytest.raises(SourceError, match="no file that ends"):
        list(read_posts(str(tmp_path), SourceOptions(), Tally()))


def test_a_warning_is_not_crowded_out_by_what_all_files_share(tmp_path):
    for day in range(20):
        (tmp_path / f"{day}.csv").write_text(f"text,date\na,{'soon' if day == 19 else '2026-03-01'}\n")
    inputs = Inputs([str(tmp_path)], SourceOptions())
    assert len(list(inputs)) == 20
    shared, _, warning = inputs.account()
    assert shared.endswith("0.csv and 19 more: text from 'text'") and "19.csv: 1 of the dates" in warning


def test_wrong_options_name_themselves():
    assert parse_label_map("0=Negative, 4 = positive,") == {"0": "negative", "4": "positive"}
    for wrong in ("0", "=a", "0=a,0=b", "2-1=a", "1-3=a,3-5=b"):
        with pytest.raises(UsageError, match="--label-map"):
            parse_label_map(wrong)
    for name, value in {"encoding": "hex", "format": "doc", "limit": -1}.items():
        with pytest.raises(UsageError, match=f"--{name}"):
            SourceOptions(**{name: value})


def test_options_import_nothing_heavy():
    code = "import sys, moodwire.producer.options; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_the_sample_covers_each_brand_and_label_evenly(read_source):
    posts = read_source("sample", text_column="meant for another file").posts
    branded = [post for post in posts if "topics" in post]
    assert list(Counter((post["topics"], post["truth"]) for post in branded).values()) == [30] * 9
    assert all(post["topics"] in post["text"].lower() for post in branded)
    assert len({post["text"] for post in posts}) == len(posts) > 300


def test_real_tweets_come_in_order_with_whole_texts(shared, read_source):
    path = shared / "data/raw-tweets/uk-election-2015.jsonl.gz"
    found = read_source(path)
    assert len(found.posts) == 20_000
    with gzip.open(path) as file:
        for post, tweet in zip(found.posts, map(json.loads, file), strict=True):
            text = tweet.get("retweeted_status", tweet)["text"]
            assert (post["id"], "repost" in post) == (tweet["id_str"], "retweeted_status" in tweet)
            assert post["text"] == text or ("&" in text and len(post["text"]) < len(text))


def test_real_extended_tweets_are_not_cut_short(shared, read_source):
    texts = read_source(shared / "data/formats/x-v1-extended.jsonl").texts
    assert len(texts) == 25 and max(map(len, texts)) > 140
    assert not any(text.endswith("…") or "… https://t.co/" in text for text in texts)


def test_filters_drop_posts_and_the_limit_counts_those_kept(read):
    rows = ["a,en-GB,", "spam a,en,", "a,de,", "a,,true", "b,en,", "a again,,", "a third,en,"]
    options = {"track": {"a": ("a",)}, "exclude": ("SPAM",), "lang": ("en",), "no_reposts": True, "limit": 2}
    found = read("a.csv", "\n".join(["text,lang,repost", *rows]), **options)
    assert (found.ids, found.tally.filtered) == (["1", "6"], 4)
