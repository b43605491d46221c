import csv
import io
import itertools
import os
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodwire.errors import SourceError, UsageError
from moodwire.export.writers import comma
from moodwire.producer.files import lines
from moodwire.producer.files.formulas import guard, unguard
from moodwire.producer.files.lines import BLOCK_LINES

CLEAN = 'id,text,label\n7,"good, really",positive\n8,NA,negative\n'


@pytest.mark.parametrize("name", ["posts.csv", "posts"])
@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n"),
        "\n" + CLEAN.replace("\n", "\n,,\n\n"),
        "Reviews\nExported in May, by the shop\n\n" + CLEAN,
        "sep=;\nID;Text;Label\n7;good, really;Pos\n8;NA; NEGATIVE. \n",
        "Tweet ID\tTweet\tSentiment\n7\tgood, really\tpositive\n8\tNA\tneg\n",
        "label|text|id\npositive|good, really|7\nnegative|NA|8\n",
        'id, text, label\n7, "good, really", positive\n8, NA, negative\n',
        CLEAN.replace("\n8", "\nid,text,label\n8"),
        CLEAN + "Total,,2\n",
        CLEAN + '\nGrand total:,,"1,250.50"\n',
    ],
)
def test_a_table_gives_the_same_posts_however_it_was_saved(read, name, saved):
    found = read(name, saved)
    assert (found.ids, found.texts, found.truths) == (["7", "8"], ["good, really", "NA"], ["positive", "negative"])
    assert (found.rejected, len(found.posts[0])) == ({}, 4)


@pytest.mark.parametrize("seed", range(20))
def test_whatever_a_csv_writer_wrote_comes_back_wherever_blocks_end(read, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(lines, "BLOCK_LINES", chance.randint(1, 9))
    monkeypatch.setattr(lines, "CHUNK_BYTES", chance.randint(2, 200))
    texts = ["".join(chance.choices('ab ,;"\n\r\té😀\u2028\\', k=chance.randrange(12))) for _ in range(60)]
    saved = io.StringIO()
    csv.writer(saved, delimiter=chance.choice(",;\t")).writerows([("id", "text"), *enumerate(texts)])
    found = read("posts.csv", saved.getvalue())
    assert (found.texts, found.rejected) == (texts, {})


@pytest.mark.parametrize("later", ["plain", '"quoted, too"', '"two\nlines"'])
@pytest.mark.parametrize("between", [0, 9000])
def test_an_unclosed_quote_costs_its_own_line(read, between, later):
    found = read("posts.csv", 'id,text\n1,first\n2,"open\n' + "3,row\n" * between + f"4,{later}\n5,last\n")
    assert found.texts == ["first", *["row"] * between, later.strip('"'), "last"]
    assert list(found.rejected) == [3]
    assert max(map(len, found.batches)) <= BLOCK_LINES


def test_an_unclosed_quote_on_every_line_does_not_take_quadratic_work(read, monkeypatch):
    parsed, reader = itertools.count(), csv.reader

    def counted(line):
        assert next(parsed) < 10 * 30_000
        return line

    monkeypatch.setattr(csv, "reader", lambda lines, **dialect: reader(map(counted, lines), **dialect))
    found = read("posts.csv", "id,text\n1,sound\n" + 'x","y\n' * 30_000)
    assert (found.texts, found.tally.rejected) == (["sound"], 30_000)
    assert next(parsed) > 30_000


def test_rows_between_two_stray_quotes_are_pointed_out(read):
    found = read("posts.csv", 'id,text\n1,"open\n2,row\n3,closed"\n')
    assert any("lines 2 to 4" in note for note in found.tally.notes)


def test_typed_quotes_stay_in_the_text(read):
    assert read("a.csv", 'id,text\n1,"Fine" she said\n').texts == ['"Fine" she said']
    assert read("a.tsv", 'id\ttext\n1\t"Fine\n2\tnext\n').texts == ['"Fine', "next"]


def test_ragged_rows_are_kept_unless_their_text_is_in_doubt(read):
    found = read("posts.csv", 'id,text,stars\n1,"two\nlines"\n2\n3,one, two,5\n4,,5\n5,cut of')
    assert found.posts == [{"id": "1", "text": "two\nlines"}, {"id": "4", "text": "", "stars": "5"}]
    assert list(found.rejected) == [4, 5, 7]
    assert "4 cells under a header of 3" in found.rejected[5]


def test_a_single_column_keeps_its_commas(read):
    assert read("posts.csv", "review\nbad, no text\nfine\n").texts == ["bad, no text", "fine"]


def test_the_row_number_stands_in_for_a_missing_id(read):
    assert read("a.csv", "text,stars\na,1\n\nb,2\n").ids == ["1", "2"]
    assert read("a.csv", "id,text\n007,a\n,b\n").ids == ["007", "2"]


def test_no_two_columns_share_a_name(read):
    found = read("posts.csv", ",text,note,note,id,body,Lang\n0,a,b,c,d,e,en\n", text_column="Body")
    assert found.posts == [
        {"id": "d", "text": "e", "column_1": "0", "input_text": "a", "note": "b", "note_2": "c", "lang": "en"}
    ]


@pytest.mark.parametrize(
    ("saved", "options", "message"),
    [
        ("a,b\n1,2\n", {}, "no text column.*'a', 'b'.*--text-column"),
        ("tweet,comment\n1,2\n", {}, "'tweet', 'comment'.*--text-column"),
        ("text,b\n1,2\n", {"id_column": "key"}, "no column 'key'.*--id-column"),
        ("text,b\n1,2\n", {"labelled": True}, "no label column.*--label-column"),
        ("text,label,sentiment\na,pos,neg\n", {"labelled": True}, "'label', 'sentiment'.*--label-column"),
        ("text,label\na,0\nb,2\n", {"labelled": True, "label_map": {"0": "neg"}}, "Line 3.*label 2.*--label-map"),
    ],
)
def test_a_doubtful_column_is_named_with_the_option_that_settles_it(read, saved, options, message):
    with pytest.raises(UsageError, match=message):
        read("posts.csv", saved, **options)


def test_doubtful_labels_pass_through_when_none_are_needed(read):
    assert read("a.csv", "text,label\na,4\n").posts == [{"id": "1", "text": "a", "label": "4"}]
    assert read("a.csv", "text,label,sentiment\na,pos,neg\n").truths == [None]
    assert read("a.csv", "text,class\na,economy\n").truths == [None]


def test_a_label_map_explains_numbers_and_rows_without_a_label_are_counted(read):
    found = read("a.csv", "text,target\na,0\nb,4.0\nc,\n", labelled=True, label_map={"0": "neg", "4": "positive"})
    assert (found.truths, found.tally.skipped) == (["negative", "positive"], {"unlabelled": 1})


def test_own_output_loses_its_guards_and_its_predictions_never_become_truth(read):
    saved = "id,text,label,confidence,score,model,'=x\n1,'@you hi,positive,0.9,0.8,abc,''-1\n"
    (post,) = read("out.csv", saved).posts
    assert (post["text"], post["=x"], post["label"], post.get("truth")) == ("@you hi", "'-1", "positive", None)
    with pytest.raises(UsageError, match="own predictions"):
        read("out.csv", saved, labelled=True)
    assert read("theirs.csv", "text\n'@you hi\n").texts == ["'@you hi"]


def test_guarding_is_undone_exactly():
    cells = ["=1", "'=1", "''@a", "\tx", "'tis", "a=b", "", "'", None, -1.5]
    assert guard(cells) == ["'=1", "''=1", "'''@a", "'\tx", *cells[4:]]
    assert unguard(guard(cells)) == cells


def test_too_many_columns_are_refused(read):
    with pytest.raises(SourceError, match="601 columns"):
        read("wide.csv", "text" + "".join(f",c{n}" for n in range(600)) + "\n")


@given(st.lists(st.tuples(*[st.text("a%,\"'=@-\r\n\t😀", max_size=5)] * 2), min_size=1, max_size=4))
def test_what_is_written_is_read_back_exactly(rows):
    texts, others = map(list, zip(*rows, strict=True))
    comma.write(file := io.BytesIO(), [{"a": texts, "b": others}])
    written = csv.reader(io.StringIO(file.getvalue().decode(), newline=""), strict=True)
    assert list(map(unguard, zip(*written, strict=True))) == [["a", *texts], ["b", *others]]


@pytest.mark.parametrize("small_file", [0, comma.SMALL_FILE_BYTES])
def test_late_rows_can_change_the_header_of_a_file_or_a_pipe(small_file, monkeypatch):
    monkeypatch.setattr(comma, "SMALL_FILE_BYTES", small_file)
    tables = [{"a": ['one\r\n"two"', "three"]}, {"a": ["four"], "b": ["x"]}, {"a": [" =5"], "c": [6]}]
    comma.write(file := io.BytesIO(), tables)
    assert file.getvalue() == b'"a",b,c\r\n"one\r\n""two""",,\r\n"three",,\r\nfour,x,\r\n\' =5,,6\r\n'
    reading_end, writing_end = os.pipe()
    with os.fdopen(reading_end, "rb") as pipe:
        with os.fdopen(writing_end, "wb") as output:
            comma.write(output, tables)
        assert pipe.read() == file.getvalue()


def test_the_writer_guards_what_the_rule_does_whatever_a_cell_starts_with():
    texts = [chr(code) + rest for code in (*range(0xD800), *range(0xE000, 0x10000)) for rest in ("a", "=a")]
    comma.write(file := io.BytesIO(), [{"a": texts}])
    _, *rows = csv.reader(io.StringIO(file.getvalue().decode(), newline=""))
    assert [cell for (cell,) in rows] == guard(texts)
