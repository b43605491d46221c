import random
import re

import pytest

from moodwire.admission import mentions
from moodwire.admission.topics import Filter, with_topics
from moodwire.posts import MENTIONS_FIELD, Posts
from moodwire.producer.options import parse_track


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


@pytest.mark.parametrize(
    ("term", "text"),
    [
        ("コーヒー", "このアイスコーヒーは美味しい"),
        ("コーヒー", "ｺｰﾋｰが好き"),
        ("ガスト", "ｶﾞｽﾄに行った"),
        ("任天堂", "#任天堂スイッチ"),
        ("コカ コーラ", "コカ・コーラを飲む"),
        ("acme", "ＡＣＭＥの新製品"),
        ("قهوة", "أحب القهوة كثيرا"),
        ("قهوة", "بدأت يومي بالقَهْوَة"),
        ("القهوة", "شكرا للقهوه"),
        ("أمازون", "طلبت من امـــازون"),
        ("أمازون", "نون وأمازون"),
        ("طيران الإمارات", "#طيران_الامارات"),
        ("acme", "شكرا لـAcme"),
        ("ёлка", "ЕЛКА!"),
        ("café", "un cafe\u0301 noir"),
        ("istanbul", "İSTANBUL"),
        ("coca-cola", "#CocaCola"),
        ("cold brew coffee", "cold -\n BrewCoffee"),
        ("the big red tea kettle", "#TheBigRedTeaKettle"),
        ("❤", "I ❤️ it"),
    ],
)
def test_a_term_matches_in_the_ways_that_its_language_writes_it(term, text):
    assert topics_of(text, f"it={term}") == ["it"]


@pytest.mark.parametrize(
    ("term", "text"),
    [
        ("نون", "هذا قانون"),
        ("علم", "المعلمون"),
        ("الهلال", "رأيت هلال"),
        ("バス", "パス"),
        ("año", "ano"),
        ("acme", "ac me"),
    ],
)
def test_a_word_that_only_looks_like_a_term_is_no_match(term, text):
    assert topics_of(text, f"it={term}") == []


@pytest.mark.parametrize("alphabet", ["ab", [chr(0x4E00 + n) for n in range(300)]], ids=["few", "many letters"])
def test_the_finder_agrees_with_a_regular_expression_for_each_term(alphabet, monkeypatch):
    monkeypatch.setattr(mentions, "CHARACTERS_A_SEARCH", 200)
    chance, edge = random.Random(1), r"\b" if "a" in alphabet else ""
    terms = ["".join(chance.choices(alphabet, k=chance.randint(1, 3))) for _ in range(400)]
    topics = {f"t{number}": terms[number::100] for number in range(100)}
    texts = ["".join(chance.choices([*terms, *" .\0😀" * 60], k=chance.randrange(9))) for _ in range(200)]
    found = mentions.MentionFinder(topics).find(texts)
    for row, text in enumerate(texts):
        named = {
            name: [one for one in dict.fromkeys(some) if re.search(edge + one + edge, text)]
            for name, some in topics.items()
        }
        assert found.get(row, {}) == {name: some for name, some in named.items() if some}


def test_the_terms_that_were_found_go_with_a_post_about_several_topics():
    posts = Posts({"text": ["latte", "a LATTE and tea", "milk and tea"], "topics": [None, None, "own"]})
    finder = mentions.MentionFinder({"coffee": ["coffee", "latte"], "tea": ["tea"], "dairy": ["milk"]})
    posts = with_topics(posts, finder.find(posts.texts))
    assert posts.column("topics") == ["coffee", "coffee,tea", "own,tea,dairy"]
    assert posts.column(MENTIONS_FIELD) == [None, '{"coffee":["latte"]}', '{"dairy":["milk"]}']
    assert finder.find([]) == mentions.MentionFinder({"none": ["-"]}).find(["a - b"]) == {}
