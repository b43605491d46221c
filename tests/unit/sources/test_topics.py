import pytest

from moodwire.admission.topics import Filter
from moodwire.posts import Posts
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


def test_filters_drop_posts_and_the_limit_counts_those_kept(read):
    rows = ["a,en-GB,", "spam a,en,", "a,de,", "a,,true", "b,en,", "a again,,", "a third,en,"]
    options = {"track": {"a": ("a",)}, "exclude": ("SPAM",), "lang": ("en",), "no_reposts": True, "limit": 2}
    found = read("a.csv", "\n".join(["text,lang,repost", *rows]), **options)
    assert (found.ids, found.tally.filtered) == (["1", "6"], 4)
