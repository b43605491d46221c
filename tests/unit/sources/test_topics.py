import pytest

from moodwire.admission.dates import Dates
from moodwire.admission.topics import Filter
from moodwire.posts import TIME_FIELD, Posts
from moodwire.producer.options import parse_track
from moodwire.producer.tally import Tally


def topics_of(text, *track):
    return Filter(parse_track(track)).apply(Posts({"text": [text]})).column("topics")


@pytest.mark.parametrize(
    "text", ["#Acme", "@acme hi", "Acme's", "ACME!", "@acme_help", "#BoycottAcmeNow", "これはacmeです"]
)
def test_a_term_matches_as_a_word_tag_or_handle(text):
    assert topics_of(text, "acme") == ["acme"]


@pytest.mark.parametrize("text", ["pacmen", "acmes", "#PacMen", "acmeé", "macme"])
def test_a_term_inside_another_word_is_no_match(text):
    assert topics_of(text, "acme") == []


def test_topics_have_terms_and_phrases_and_a_post_may_have_several():
    assert topics_of("#ColdBrew at Joe’s, in c++", "coffee=latte,cold brew", "joe's,tea", "C++") == ["coffee,joe's,C++"]


def test_filters_drop_posts_and_the_limit_counts_those_kept(read):
    rows = ["a,en-GB,", "spam a,en,", "a,de,", "a,,true", "b,en,", "a again,,", "a third,en,"]
    options = {"track": {"a": ("a",)}, "exclude": ("SPAM",), "lang": ("en",), "no_reposts": True, "limit": 2}
    found = read("a.csv", "\n".join(["text,lang,repost", *rows]), **options)
    assert (found.ids, found.tally.filtered) == (["1", "6"], 4)


@pytest.mark.parametrize(
    ("cell", "order"),
    [
        *(
            (cell, None)
            for cell in ("2026-03-01 09:30", "2026-03-01T10:30:00+01:00", "01.03.2026 09:30", "2026/03/01 09:30")
        ),
        *(
            (cell, None)
            for cell in ("March 1, 2026 9:30 AM", "Sun Mar 01 09:30:00 +0000 2026", 1772357400, "1772357400000")
        ),
        ("46082.395833333", None),
        ("01/03/2026 09:30", "dmy"),
        ("3/1/26 9:30", "mdy"),
    ],
)
def test_a_date_is_read_however_it_is_spelled(cell, order):
    posts = Dates(order).apply(Posts({"text": ["a"], "Date": [cell]}))
    assert posts.columns[TIME_FIELD] == [1772357400]


def test_an_ambiguous_date_is_never_guessed():
    tally = Tally()
    posts = Dates(note=tally.note).apply(Posts({"text": ["a"], "date": ["01/03/2026"]}))
    assert TIME_FIELD not in posts.columns
    assert "--date-order" in tally.notes[0]


@pytest.mark.parametrize("cells", [["01/03/2026", "21/03/2026"], ["03/01/2026", "03/21/2026"]])
def test_one_date_that_can_be_read_only_one_way_settles_the_others(cells):
    posts = Dates().apply(Posts({"text": ["a", "b"], "date": cells}))
    assert posts.columns[TIME_FIELD] == [1772323200, 1772323200 + 20 * 86_400]
