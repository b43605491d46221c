import pytest

from moodwire.analysis.filter import Filter, parse_where
from moodwire.errors import UsageError

TEXTS = [
    "Delayed again",
    "no delays, but a lost bag",
    "my bags are lost",
    "a relay of cabbage",
    "#AcmeFail, says @acme_help",
    "the pacmen",
    "配送が遅い",
    "it's 50% (or $5) off",
    "two batteries",
]


def kept(chosen, batch):
    return [text for found in chosen.apply([batch]) for text in found.posts.texts]


@pytest.mark.parametrize(
    ("search", "rows"),
    [
        ("delay", [0, 1]),
        ("DELAYED", [0, 1]),
        ("battery", [8]),
        ("bag", [1, 2]),
        ('"lost bag"', [1]),
        ('"delay"', []),
        ("lost bag", [1, 2]),
        ("delay -bag", [0]),
        ("delay OR cabbage", [0, 1, 3]),
        ("lost delay OR my", [1, 2]),
        ("acme", [4]),
        ("fail", [4]),
        ("配送", [6]),
        ("$5) it’s", [7]),
        ("(or", [7]),
        ("OR", [7]),
    ],
)
def test_a_search_takes_stems_phrases_alternatives_and_unwanted_words(results, search, rows):
    assert kept(Filter(search=search), results(*TEXTS)) == [TEXTS[row] for row in rows]


def test_the_words_that_a_search_found_are_given_as_written():
    assert Filter(search='delay "lost bag" -late').found_in("Delayed, late and a LOST bag") == ["Delayed", "LOST bag"]


def test_with_a_topic_the_label_is_the_one_toward_it(results):
    mixed = {"text": "mixed", "topics": "Acme,Globex", "said": "neutral", "toward": {"Acme": "positive"}}
    batch = results(mixed, {"text": "plain", "topics": "Acme"}, "none")
    assert kept(Filter(("Positive",), ("acme",)), batch) == ["mixed"]
    assert kept(Filter(("negative",), ("acme", "globex")), batch) == ["plain"]
    assert kept(Filter(("negative",)), batch) == ["plain", "none"]


def test_a_columns_values_are_alternatives_and_all_columns_must_hold(results):
    rows = [("a", "Köln", 1), ("b", "BONN ", 1), ("c", "Bonn", 2), ("d", None, 1)]
    batch = results(*({"text": text, "Shop": shop, "stars": stars} for text, shop, stars in rows))
    assert kept(Filter(where=parse_where(["shop=KÖLN", "SHOP=bonn", "stars=1"])), batch) == ["a", "b"]
    assert kept(Filter(where=parse_where(["shop="])), batch) == ["d"]
    with pytest.raises(UsageError, match="COLUMN=VALUE"):
        parse_where(["shop"])
