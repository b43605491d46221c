"""Exports as people get them: for each kind of trouble, files that have it and files that only look so."""

import csv
import io
import json
import zipfile

import polars as pl
import pytest
import xlsxwriter

from moodwire.errors import SourceError, UsageError
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions

TEXTS = [
    "The kettle is wonderful, I love it",
    "The lid broke and I am furious",
    "The shop opens at nine",
    "Nobody ever answers the phone",
    "It boils in no time at all",
    "Such a lovely shade of blue",
]
NAMES = ["Pat Quill", "Ro Marsh", "Ida Fenn", "Tom Varley", "Una Brisk", "Lev Orrin"]
DAYS = [f"2026-03-{day}" for day in range(13, 19)]
MARCH_13 = 1773360000


def rows(*table, separator=","):
    csv.writer(saved := io.StringIO(), delimiter=separator).writerows(table)
    return saved.getvalue()


def columns(**table):
    return rows(table, *zip(*table.values(), strict=True))


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def says(found, words):
    return any(words in note for note in found.tally.notes)


@pytest.mark.parametrize("mark", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("given", [None, "cp1252"])
@pytest.mark.parametrize("content", ["id;text\r\n1;Café 😍\r\n", '[{"text": "Café 😍"}]', "Café 😍"])
def test_a_byte_order_mark_gives_the_encoding(read, content, given, mark):
    assert read("posts", f"\ufeff{content}".encode(mark), encoding=given).texts == ["Café 😍"]


@pytest.mark.parametrize("form", ["{}\n", '{{"text": "{}"}}\n'])
def test_damaged_characters_are_replaced_and_their_posts_counted(read, form):
    content = "".join(map(form.format, ["très 😍", "cut @ here", "naïve ’", "and @ here"])).encode()
    found = read("posts", content.replace(b"@", b"\xf0\x9f"))
    assert found.texts == ["très 😍", "cut \ufffd here", "naïve ’", "and \ufffd here"]
    assert says(found, "2 of the posts had damaged characters")


def test_a_replacement_that_was_saved_as_one_does_not_stop_the_reading(read):
    assert read("a.txt", "it\ufffds fine\n").texts == ["it\ufffds fine"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("とても良いです、また買います", "shift_jis"), ("Очень хорошо", "cp1251"), ("非常好用", "gbk")],
)
def test_a_file_that_is_mostly_damaged_is_in_another_encoding(read, text, encoding):
    content = f"text\n{text}\n".encode(encoding)
    with pytest.raises(SourceError, match=r"is not utf-8.*--encoding"):
        read("a.csv", content)
    assert read("a.csv", content, encoding=encoding).texts == [text]


@pytest.mark.parametrize(
    ("saved", "meant"),
    [
        ("It’s bad 😡".encode().decode("latin-1"), "It’s bad 😡"),
        ("It’s très bad".encode().decode("cp1252"), "It’s très bad"),
        ("It<U+2019>s bad <U+0001F621><U+0001F621>", "It’s bad 😡😡"),
        ("So bad <f0><U+009F><U+0098><U+00A1>", "So bad 😡"),
        ("So bad <ed><a0><bd><ed><b8><a1>", "So bad 😡"),
        ("It\\u2019s bad \\ud83d\\ude21", "It’s bad 😡"),
        ("So bad \\xf0\\x9f\\x98\\xa1", "So bad 😡"),
        (repr('It\'s "bad"\n😡'.encode()), 'It\'s "bad"\n😡'),
        (repr(["It's bad"]), "It's bad"),
        (json.dumps({"text": 'So "bad" 😡'}), 'So "bad" 😡'),
        ("Bad :rage::-1::skin-tone-3: at 10:100:2 :our_own:", "Bad 😡👎 at 10:100:2 :our_own:"),
        ("Bad.<br /><br />2 < 3 &amp; <b>so</b> on, at ?a=1&copy=2 <3", "Bad. 2 < 3 & so on, at ?a=1&copy=2 <3"),
        ("It&#039;s &quot;bad&quot; &lt;b&gt;", 'It\'s "bad" <b>'),
    ],
)
def test_an_exporters_escapes_are_undone(read, saved, meant):
    for found in (read("a.csv", columns(text=[saved] * 2)), read("a.jsonl", lines([{"text": saved}] * 2))):
        assert found.texts == [meant] * 2
        assert says(found, "decoded")


@pytest.mark.parametrize("odd", ["Use <b>bold</b> or &amp; here", "Write \\u00e9 for it", "b'day'", "NÃO É", "a:b:c"])
def test_what_one_writer_typed_is_left_alone(read, odd):
    texts = [*TEXTS, "très bien", "naïve", odd]
    found = read("a.csv", columns(text=texts))
    assert (found.texts, says(found, "decoded")) == (texts, False)


def test_our_own_output_is_never_decoded_again(read):
    texts = ["<p>a &amp; b</p>"] * 2
    assert read("a.csv", columns(text=texts, label="ab", confidence="11", model="mm")).texts == texts


def test_a_garbled_author_is_mended_with_the_texts(read):
    record = {"sender_name": "Zoë".encode().decode("latin-1"), "content": "Très bon".encode().decode("latin-1")}
    assert read("a.jsonl", lines([record])).posts[0]["author"] == "Zoë"


WHOLE = "Notes from a month with the kettle https://t.co/whole, which sits by the window. It leaks and I hate it"


@pytest.mark.parametrize(
    "cut",
    [
        "Notes from a month with the kettle https://t.co/cut, which sits by the wi…",
        "Notes from a month with the kettle htt...",
        "Notes from a month with… https://t.co/abc",
        "Notes from a month with the kettle... Read more",
        "RT @pat: Notes from a month with the ke…",
    ],
)
def test_a_cut_text_gives_way_to_the_field_that_continues_it(read, cut):
    early = [{"text": f"{TEXTS[0]} {n}", "rest": "NA"} for n in range(600)]
    flat = read("a.csv", rows(["text", "rest"], *map(dict.values, early), [cut, WHOLE]))
    nested = read("a.jsonl", lines([*early, {"text": cut, "original": {"words": WHOLE}}]))
    for found in (flat, nested):
        assert found.texts[-1] == WHOLE
        expected = ("true", "pat") if cut.startswith("RT") else (None, None)
        assert (found.posts[-1].get("repost"), found.posts[-1].get("reposted_author")) == expected


def test_a_text_that_trails_off_does_not_give_way_to_another(read):
    texts = ["I really do not know about this...", "Well..."]
    assert read("a.csv", columns(text=texts, reply=[WHOLE, "Well, thank you for writing to us"])).texts == texts


@pytest.mark.parametrize(
    "others",
    [
        {"product": ["Tea for two in a hurry"] * 4 + ["The big book of soups"] * 2},
        {"post_content": ["Shared a new photo today"] * 6},
        {"caption": [f"news{n}.example.org" for n in range(6)]},
        {"body": [f"user{n}@example.org" for n in range(6)]},
    ],
    ids=lambda others: next(iter(others)),
)
def test_a_text_varies_from_row_to_row(read, others):
    assert read("a.csv", columns(n=range(6), said=TEXTS, **others)).texts == TEXTS
    if "product" in others:
        for name in ("Produkt", "title"):
            with pytest.raises(UsageError, match="no text column"):
                read("a.csv", columns(n=range(6), **{name: others["product"]}))


def test_the_only_column_with_varied_words_is_the_text(read):
    short = ["sehr gut", "nie wieder", "ganz okay", "viel zu laut", "tolle Farbe", "leider kaputt"]
    assert read("a.csv", columns(Nr=range(6), Kunde=NAMES, Meinung=short)).texts == short


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "top",
    [
        [["Source:", "first line\nComment, text\nlast line"], [], ["no", "when", "Q1"]],
        [["no", "when", "What did you think?\n(be honest)"]],
        [["no", "when", "Q1"], ["Number", "Day of visit", "What did you think?"]],
        [["RespNo", "when", "Q1"], ["Resp No", "Day", "Please tell us what you thought"], ['{"a":1}'] * 3],
        [["no", "when", "Q1"], ["1. Number", "", "Tell us what you thought"], ['{"a":1}', "", '{"a":2}']],
        [["no", "when", "Q1", "Rating"], ["", "", "Open-Ended Response", "Response"]],
        [["Respondent ID", "Start Date", "What did you think?"], ["", "", "Open-Ended Response"]],
    ],
)
def test_a_header_is_a_record_and_further_header_rows_are_no_posts(read, top, separator):
    found = read("a.csv", rows(*top, *zip(range(6), DAYS, TEXTS, strict=True), separator=separator))
    assert (found.texts, found.times[0], found.rejected) == (TEXTS, MARCH_13, {})


@pytest.mark.parametrize("first", [["NA", "NA"], ["", ""], ["none", "unknown"], ["", DAYS[0]]])
def test_a_first_row_with_gaps_is_still_a_post(read, first):
    table = rows(["stars", "when", "text"], [*first, WHOLE], *zip(range(6), DAYS, TEXTS, strict=True))
    assert read("a.csv", table).texts == [WHOLE, *TEXTS]


@pytest.mark.parametrize("name", ["a.csv", "posts"])
@pytest.mark.parametrize("title", [[], [["Our export"], []]])
@pytest.mark.parametrize("separator", ",;\t|")
def test_a_table_without_a_header_is_read_by_its_content(read, name, title, separator):
    texts = [*TEXTS[:3], "Great", *TEXTS[4:]]
    table = rows(*title, *zip(range(6), DAYS, texts, ["pos", "neg"] * 3, strict=True), separator=separator)
    found = read(name, table)
    assert (found.texts, found.times[0], found.truths[0]) == (texts, MARCH_13, "positive")


@pytest.mark.parametrize("title", ["", "sep=;\n", "Messages\n"])
def test_commas_in_the_texts_do_not_hide_the_separator_of_a_table_without_a_header(read, title):
    texts = [TEXTS[0], "Slow, loud, and it leaks too", *TEXTS[2:]]
    assert read("a.csv", title + rows(*zip(["ham", "spam"] * 3, texts, strict=True), separator=";")).texts == texts


def test_a_short_row_of_a_table_without_a_header_is_not_taken_for_one(read):
    texts = [*TEXTS[:2], "Nice post", "Great", *TEXTS[4:]]
    table = rows(*zip(["ann", "bo", "cy", "di", "ed", "flo"], texts, strict=True))
    assert read("a.csv", table).texts == read("a.csv", f"Kunde,Meinung\n{table}").texts == texts


def test_a_header_may_have_a_sentence_beside_the_texts_name(read):
    table = rows(["Review", "Tell us how you found the shop"], *zip(TEXTS, TEXTS[::-1], strict=True))
    assert read("a.csv", table).texts == TEXTS


def test_a_header_with_no_usual_name_is_not_taken_for_a_post(read):
    assert read("a.csv", rows(["Who wrote", "Their remarks"], *zip(NAMES, TEXTS, strict=True))).texts == TEXTS


EXPORT = {
    "rooms.json": json.dumps([{"id": "C1", "created": 1773394200, "purpose": {"value": TEXTS[n]}} for n in (4, 5)]),
    "people.csv": columns(name=NAMES, joined=DAYS),
    "settings.json": '{"theme": "dark"}',
    "empty.json": "[]",
    "a/1.json": json.dumps([{"text": text} for text in TEXTS[:2]]),
    "b/1.csv": columns(Datum=DAYS[:2], Inhalt=TEXTS[2:4]),
}


@pytest.mark.parametrize("name", ["export", "export.zip"])
def test_every_member_that_has_posts_is_read_and_the_others_are_named(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for path, content in EXPORT.items():
            archive.writestr(path, content)
        archive.extractall(tmp_path / "export")
    inputs = Inputs([str(tmp_path / name)], SourceOptions())
    assert [text for posts in inputs for text in posts.texts] == TEXTS[:4]
    assert "no posts in 'empty.json', 'people.csv', 'rooms.json', 'settings.json'" in inputs.account()[0]


def test_a_damaged_member_is_not_passed_over(read):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", columns(text=TEXTS))
        archive.writestr("b.csv", "text\ncafé\n".encode("cp1252"))
    with pytest.raises(SourceError, match=r"b\.csv is not utf-8"):
        read("a.zip", buffer.getvalue())


def test_every_sheet_that_has_posts_is_read_and_the_others_are_named(read):
    sheets = {
        "About": [["Notes"], ["These were collected in March"], ["Ask the front desk for more"]],
        "North": [["Stars", "Remarks"], *enumerate(TEXTS[:3])],
        "Totals": [["Branch", "Reviews"], ["North", 3], ["South", 3]],
        "Blank": [],
        "South": [["South branch"], [], ["Stars", "Remarks"], *enumerate(TEXTS[3:])],
    }
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        for name, table in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(table):
                sheet.write_row(number, 0, row)
    found = read("a.xlsx", buffer.getvalue())
    assert (found.texts, [post["sheet"] for post in found.posts]) == (TEXTS, ["North"] * 3 + ["South"] * 3)
    assert says(found, "no posts on the sheets 'About', 'Totals', 'Blank'")
    assert read("a.xlsx", buffer.getvalue(), sheet="south").texts == TEXTS[3:]


WRAPPED = {
    "lists": lambda id, text: {"id": id, "body": [text], "author": ["pat"], "date": [DAYS[0]]},
    "typed": lambda id, text: {"id": {"S": id}, "text": {"S": text}, "user": {"S": "pat"}, "ts": {"N": MARCH_13}},
    "rendered": lambda id, text: {
        "id": id,
        "author_name": "pat",
        "date": DAYS[0],
        "content": {"rendered": f"<p>{text}</p>\n", "protected": False},
    },
    "attributes": lambda id, text: {
        "id": {"$t": id},
        "author": [{"name": {"$t": "pat"}}],
        "published": {"$t": "", "seconds": MARCH_13},
        "content": {"type": "text", "$t": text},
    },
    "no wrapper": lambda id, text: {"id": id, "review": {"said": text, "user": {"name": "pat"}, "day": DAYS[0]}},
    "unnamed": lambda id, text: {"id": id, "user": "pat", "time": MARCH_13, "parts": [{"said": text}, {"edits": 0}]},
    "with a reply": lambda id, text: {
        "reviewId": id,
        "authorName": "pat",
        "comments": [{"userComment": {"text": text, "time": {"seconds": MARCH_13}}}, {"reply": {"text": WHOLE}}],
    },
}


@pytest.mark.parametrize("page", [lines, lambda records: json.dumps({"response": {"docs": records}})])
@pytest.mark.parametrize("kind", WRAPPED)
def test_a_wrapper_is_its_value(read, kind, page):
    found = read("a.json", page([WRAPPED[kind](f"p{n}", text) for n, text in enumerate(TEXTS)]))
    assert (found.texts, found.ids[0], found.times[0], found.posts[0]["author"]) == (TEXTS, "p0", MARCH_13, "pat")


def test_lists_and_objects_stay_as_they_are_beside_a_plain_text(read):
    [post] = read("a.jsonl", lines([{"text": "a", "tags": ["x"], "likes": {"count": 1}}])).posts
    assert (post["tags"], post["likes"]) == ('["x"]', '{"count":1}')


@pytest.mark.parametrize(
    ("name", "cells", "is_language"),
    [
        ("Sprache", ["de", "fr", "de", "it", "", "de"], True),
        ("x", ["en_US", "pt-BR", "und", "en", "zh-Hans", "ja"], True),
        ("Language", ["DE"] * 6, True),
        ("country", ["de", "fr", "it", "es", "nl", "pt"], False),
        ("x", ["us", "gb", "de", "au", "ca", "us"], False),
        ("x", ["DE", "FR", "IT", "ES", "NL", "PT"], False),
        ("verified", ["no", "si", "no", "no", "si", "no"], False),
        ("user_lang", ["en"] * 6, False),
    ],
)
def test_a_column_of_language_codes_is_known_by_its_values(read, name, cells, is_language):
    assert ("lang" in read("a.csv", columns(text=TEXTS, **{name: cells})).posts[0]) == is_language


@pytest.mark.parametrize(
    ("name", "cells", "is_id"),
    [
        ("Ticket", [f"a81f{n}c0de" for n in range(6)], True),
        ("uuid", [f"{n}-f" for n in range(6)], True),
        ("ref", [f"20280400000000007{n}1" for n in range(6)], True),
        ("user_id", [f"a81f{n}c0de" for n in range(6)], False),
        ("video_id", ["a81f1c0de"] * 3 + ["a81f2c0de"] * 3, False),
        ("likes", [3, 14, 15, 92, 65, 35], False),
        ("Fecha", [f"{day}-Mar-2026" for day in range(13, 19)], False),
        ("ts", [f"177339420000000{n}" for n in range(6)], False),
    ],
)
def test_a_column_of_unique_keys_is_the_id(read, name, cells, is_id):
    found = read("a.csv", columns(text=TEXTS, **{name: cells}))
    assert found.ids == (cells if is_id else list("123456"))
    assert found.posts[0][name] == str(cells[0])


def test_a_column_of_sentiment_words_is_the_truth_unless_there_are_two(read):
    words = ["Pos", "NEGATIVE", "neutral", "", "mixed", "neg"]
    assert read("a.csv", columns(text=TEXTS, Urteil=words)).truths[:3] == ["positive", "negative", "neutral"]
    found = read("a.csv", columns(text=TEXTS, first=words, second=words[::-1]))
    assert found.truths == [None] * 6 and says(found, "--label-column")


def test_the_author_column_can_be_named(read):
    found = read("a.csv", columns(text=TEXTS, author=["shop"] * 6, Kunde=NAMES), author_column="kunde")
    assert [(post["author"], post["input_author"]) for post in found.posts] == [(name, "shop") for name in NAMES]
    tweet = {"id_str": "1", "text": "a", "user": {"screen_name": "pat", "name": "Pat Quill"}}
    assert read("a.jsonl", lines([tweet]), author_column="user.name").posts[0]["author"] == "Pat Quill"
    with pytest.raises(UsageError, match=r"no column 'who'.*--author-column"):
        read("a.csv", columns(text=TEXTS), author_column="who")


@pytest.mark.parametrize("name", ["date", "Info"])
@pytest.mark.parametrize(
    "form",
    [
        "Reviewed in {place} on March {day}, 2026",
        "Date of experience: {day} Mar 2026",
        "Publié le {day}/03/2026",
        "{day}.03.2026 00:00 Uhr",
        "2026-03-{day} (verified purchase)",
        "2026年3月{day}日",
        "2026年3月{day}日に日本でレビュー済み",
    ],
)
def test_words_that_every_date_shares_are_dropped(read, form, name):
    dates = [form.format(day=day, place=["India", "the United States"][day % 2]) for day in range(13, 19)]
    assert read("a.csv", columns(text=TEXTS, **{name: dates})).times == [MARCH_13 + n * 86_400 for n in range(6)]


@pytest.mark.parametrize("age", ["{} days ago", "hace {} meses", "vor {} Wochen", "il y a {} ans", "{}日前", "{}h ago"])
def test_dates_that_cannot_be_read_are_counted_with_their_column(read, age):
    found = read("a.csv", columns(text=TEXTS, x=[age.format(n) for n in range(2, 8)]))
    assert found.times == [None] * 6 and says(found, "6 of the dates in 'x' could not be read")


def test_one_unreadable_date_in_a_long_file_is_counted(read):
    found = read("a.csv", columns(text=["a"] * 9001, date=[DAYS[0]] * 4500 + ["soon"] + [DAYS[0]] * 4500))
    assert says(found, "1 of the dates in 'date' could not be read, as in 'soon'")


@pytest.mark.parametrize(
    "form",
    [
        "13/03/2026, 09:30 - {}: {}",
        "3/13/26, 9:30\u202fAM - {}: {}",
        "[13.03.26, 09:30:00] {}: {}",
        "13/3/26 9:30 a. m. - {}: {}",
        "13/03/26 09.30 - {}: {}",
        "[09:30, 13/03/2026] {}: {}",
        "[2026-03-13 09:30:00] <{}> {}",
        "2026-03-13T09:30:00Z {}: {}",
        "Mar 13, 2026, 9:30 AM - {}: {}",
        "Mar 13, 2026 9:30 AM, {} : {}",
        "13/03/2026 à 09:30 - {}: {}",
        "2026-03-13 09:30:00 From {} to Everyone: {}",
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_chat_log_gives_dates_authors_and_whole_messages(read, form, end):
    texts = ["Note: it leaks, at 9:30\nand drips\n\n14/03/2026 is my deadline\n10:00 Plan: call them", *TEXTS[1:3]]
    log = [form.format("pat", text) for text in [texts[0], "<Media omitted>", *texts[1:]]]
    log.insert(1, form.partition("{}")[0].rstrip("<") + "ro joined")
    found = read("chat.txt", "\n".join(log).replace("\n", end))
    assert (found.texts, found.times) == (texts, [MARCH_13 + 34_200] * 3)
    assert ({post["author"] for post in found.posts}, found.tally.skipped) == ({"pat"}, {"notice": 2})


def test_a_chat_log_with_times_alone_has_authors_but_no_dates(read):
    found = read("a.txt", "".join(f"[09:30:00] {name}: {text}\n" for name, text in zip(NAMES, TEXTS, strict=True)))
    assert (found.texts, found.posts[0]["author"], found.times[0]) == (TEXTS, NAMES[0], None)


@pytest.mark.parametrize(
    ("title", "form"), [("", "{}, [13.03.2026 09:30]\n{}\n\n"), ("Channel: a\n\n", "[3/13/2026 9:30 AM] {}\n{}\n\n")]
)
def test_a_message_may_stand_under_its_date_and_name(read, title, form):
    found = read("a.txt", title + "".join(map(form.format, NAMES, TEXTS)))
    assert (found.texts, found.posts[0]["author"], found.times[0]) == (TEXTS, NAMES[0], MARCH_13 + 34_200)


def test_short_dated_posts_are_no_names(read):
    posts = [f"[{day} 09:30] so good" for day in DAYS]
    assert read("a.txt", "\n".join(posts)).texts == posts


def test_a_long_message_does_not_hide_a_chat_log(read):
    texts = ["A list:" + "\nan item" * 30, *TEXTS[1:]]
    assert read("a.txt", "".join(f"13/03/2026, 09:30 - pat: {text}\n" for text in texts)).texts == texts


@pytest.mark.parametrize(
    "log",
    [
        "09:30 <pat> {}\n09:31 -!- ro has quit\n09:32 <pat> {}\n09:33 <pat> {}\n--- Log closed Fri Mar 13\n",
        "".join(f"13/03/2026, 09:30 - pat: {start}\n" for start in ("{}", "1.jpg (file attached)", "{}", "{}")),
    ],
)
def test_what_a_chat_app_writes_is_no_part_of_a_post(read, log):
    assert read("a.txt", log.format(*TEXTS)).texts == TEXTS[:3]


def test_a_diary_and_a_table_are_no_chat_logs(read):
    diary = [f"{day} {text}" for day, text in zip(DAYS, TEXTS, strict=True)]
    assert read("a.txt", "\n".join(diary)).texts == diary
    texts = [f"Verdict: {text}" for text in TEXTS]
    assert read("a.txt", rows(*zip(DAYS, range(6), texts, strict=True), separator="\t")).texts == texts


def test_a_parquet_file_of_one_long_text_repeated_is_refused_before_python_holds_it(tmp_path):
    pl.select(text=pl.repeat("word " * 100_000, 4000)).write_parquet(path := tmp_path / "a.parquet")
    with pytest.raises(SourceError, match="expands"):
        next(iter(Inputs([str(path)], SourceOptions())))


@pytest.mark.parametrize("nest", [lambda long: long, pl.struct, lambda long: pl.concat_list(pl.struct(long))])
def test_a_batch_from_parquet_is_bounded_in_bytes(read, nest):
    table = pl.select(text=pl.lit("a"), more=nest(pl.repeat("word " * 100_000, 30)))
    table.write_parquet(saved := io.BytesIO())
    sizes = list(map(len, read("a.parquet", saved.getvalue()).batches))
    assert sum(sizes) == 30 and max(sizes) <= 9


def test_parquet_gives_text_for_the_types_that_a_post_cannot_hold(read):
    moment = pl.datetime(2026, 3, 13, 1, time_zone="Europe/Berlin")
    table = pl.select(
        text=pl.lit(b"caf\xc3\xa9"),
        created_at=moment,
        kind=pl.lit("a", pl.Categorical),
        price=pl.lit("1.50").cast(pl.Decimal(5, 2)),
        wait=pl.duration(seconds=90),
        pair=pl.concat_arr(1, 2),
        nothing=None,
    )
    table.write_parquet(saved := io.BytesIO())
    found = read("a.parquet", saved.getvalue())
    [post] = found.posts
    assert [post[name] for name in ("text", "kind", "price", "wait", "pair")] == [
        "café",
        "a",
        "1.50",
        "PT1M30S",
        "[1,2]",
    ]
    assert found.times == [MARCH_13]
    with pytest.raises(SourceError, match="no readable Parquet"):
        read("a.parquet", saved.getvalue()[:-20])


@pytest.mark.parametrize("gap", ["NaN", "", "#DIV/0!"])
def test_an_odd_cell_does_not_make_the_first_post_a_header(read, gap):
    assert read("a.csv", rows(*zip(range(6), DAYS, TEXTS, [gap, *range(5)], strict=True))).texts == TEXTS


@pytest.mark.parametrize(
    "content",
    [
        rows(["", "0"], *enumerate(TEXTS)),
        rows([0, 1, 2], *zip(range(6), DAYS, TEXTS, strict=True)),
        "|n|text|\n|:--|---|\n" + "".join(f"|{n}|{text}|\n" for n, text in enumerate(TEXTS)),
        "sep=,\n" + rows(["What did you think?"], *zip(TEXTS)),
        rows(["Exported", DAYS[0]], ["Source", "Our shop"], [], ["Meinung", "Datum"], *zip(TEXTS, DAYS, strict=True)),
    ],
    ids=["a pandas series", "numbered columns", "markdown", "a separator's line", "an export's details"],
)
def test_what_a_program_puts_above_the_rows_is_no_post(read, content):
    assert read("a.csv", content).texts == TEXTS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\n".join(TEXTS) + "\n"),
        ("a.csv", columns(comment=TEXTS, stars=range(6))),
        ("a.csv", columns(Meinung=TEXTS)),
        ("a.json", json.dumps([{"text": text} for text in TEXTS], indent=1) + "\n"),
    ],
)
def test_a_markdown_fence_is_no_post(read, name, content):
    found = read(name, f"```{name[2:]}\n{content}```\n")
    assert (found.texts, found.rejected) == (TEXTS, {})


def test_files_that_were_joined_with_their_byte_order_marks_have_one_header(read):
    assert read("a.csv", ("\ufeff" + columns(text=TEXTS, day=DAYS)) * 2).texts == TEXTS * 2


@pytest.mark.parametrize("start", ["%PDF-1.4", "{\\rtf1\\ansi", '<?xml version="1.0"?>', "<!DOCTYPE html>", "<table>"])
def test_a_document_is_not_read_line_by_line_unless_that_is_asked_for(read, start):
    with pytest.raises(UsageError, match=r"document.*--format text"):
        read("a.xls", f"{start}\n{TEXTS[0]}\n")
    assert read("a.xls", f"{start}\n{TEXTS[0]}\n", format="text").texts == [start, TEXTS[0]]


@pytest.mark.parametrize("indent", [None, 1])
def test_an_array_of_strings_is_known_without_its_ending(read, indent):
    assert read("posts", json.dumps(TEXTS, indent=indent)).texts == TEXTS


def test_an_object_of_columns_is_a_table(read):
    found = read("a.json", json.dumps({"text": TEXTS, "date": DAYS}))
    assert (found.texts, found.times[0]) == (TEXTS, MARCH_13)
