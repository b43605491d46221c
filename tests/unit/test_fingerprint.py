import pytest

from moodwire.fingerprint import NO_FINGERPRINT, fingerprints
from moodwire.posts import Posts

LONG = {"id": "1234567890123456789", "text": "Great service", "author": "ann", "moodwire_time": 1_700_000_000}
SHORT = LONG | {"id": "7"}
TOOT = LONG | {"fediverse_uri": "https://a.example/users/ann/statuses/1"}


def fingerprint(post):
    return int(fingerprints(Posts.from_marked(Posts.from_rows([post]).columns))[0])


@pytest.mark.parametrize(
    ("post", "change", "is_same"),
    [
        (LONG, {"moodwire_time": 1_800_000_000}, True),
        (LONG, {"moodwire_time": None}, True),
        (LONG, {"author": "@Ann"}, True),
        (LONG, {"stars": 5, "entry": "1700000000000-0"}, True),
        (LONG, {"author": "bob"}, False),
        (LONG, {"text": "Great service!"}, False),
        (LONG, {"id": "1234567890123456780"}, False),
        (SHORT, {"moodwire_time": "1700000000"}, True),
        (SHORT, {"moodwire_time": 1_700_000_001}, False),
        (SHORT, {"author": "bob"}, False),
        (TOOT, {"id": "99", "author": "ann@a.example"}, True),
        (TOOT, {"fediverse_uri": "https://b.example/users/ann/statuses/1"}, False),
    ],
)
def test_what_makes_the_same_post(post, change, is_same):
    assert NO_FINGERPRINT not in (fingerprint(post), fingerprint(post | change))
    assert (fingerprint(post) == fingerprint(post | change)) == is_same


@pytest.mark.parametrize(
    "post",
    [
        {"text": "no id"},
        SHORT | {"id": None},
        SHORT | {"moodwire_time": None},
        SHORT | {"moodwire_numbered": True},
        LONG | {"moodwire_numbered": "true"},
        LONG | {"id": "1700000000000-0.3", "entry": "1700000000000-0"},
    ],
)
def test_a_post_that_nothing_identifies_has_no_fingerprint(post):
    assert fingerprint(post) == NO_FINGERPRINT


def test_a_fingerprint_does_not_depend_on_the_rest_of_the_batch():
    posts = [LONG, SHORT, {"text": "no id"}, TOOT, SHORT | {"moodwire_numbered": True}]
    together = Posts.from_marked(Posts.from_rows(posts).columns)
    assert fingerprints(together).tolist() == list(map(fingerprint, posts))
    assert fingerprints(Posts.join([together[:2], together.take([2, 3, 4])])).tolist() == list(map(fingerprint, posts))
