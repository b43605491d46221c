import pytest

from moodwire.models.text.alphabet import build_alphabet
from moodwire.models.text.texts import scan_texts


def words(text):
    return scan_texts([text], build_alphabet()).spellings(slice(None))


def keys(text):
    return scan_texts([text], build_alphabet()).tokens["key"].tolist()


@pytest.mark.parametrize(
    ("plain", "dressed"),
    [
        ("won't go", "WON’T Go"),
        ("won't go", "won`t go"),
        ("won't go", "won&#39;t go"),
        ("won't go", "won&rsquo;t&nbsp;go"),
        ("fine <3", "fine &amp;lt;3"),
        ("fine 😀", "fine &#x1F600;"),
        ("lovely", "𝓵𝓸𝓿𝓮𝓵𝔂"),
        ("lovely", "ｌｏｖｅｌｙ"),
        ("lovely", "ʟᴏᴠᴇʟʏ"),
        ("lovely", "🅻🅾🆅🅴🅻🆈"),
        ("lovely", "lo\u00adve\u200bly"),
        ("cafe", "café"),
        ("cafe", "cafe\u0301"),
        ("привет", "ПРИВЕТ"),
        ("👏 🤦", "👏🏿🤦🏻\u200d♀\ufe0f"),
        ("well... no!!", "well… no!!!!!"),
        (":) :(", ":-))) =["),
        (":)", "(:"),
        ("acme", "Acme™"),
        ("a word longer than sixteenletterslong", "A WORD LONGER THAN SIXTEENLETTERSLONG"),
    ],
)
def test_differences_without_meaning_fold_away(plain, dressed):
    assert keys(plain) == keys(dressed) != []


@pytest.mark.parametrize(
    "address",
    [
        "https://example.com/love?x=1&y=:D",
        "HTTP://EXAMPLE.COM/SAD",
        "ftp://example.net/sad",
        "https://example.com/любовь",
        "https:",
        "www.happy.example",
        "happy-days.com",
        "example.social/@happy/1",
        "t.co/happy",
        "first.last+sad@happy.example",
        "@happy",
        "@_happy_one_",
        "@happy's",
        "@so-happy.bsky.social",
        "@happy@social.example",
    ],
)
def test_links_and_handles_leave_no_token(address):
    assert words(f"before {address} after") == ["before", "after"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("slow.hate it", ["slow", "hate", "it"]),
        ("Done.Info follows", ["done", "info", "follows"]),
        ("@acme.Awful", ["awful"]),
        ("@acme-awful", ["awful"]),
        ("awfulhttps://example.com/a", ["awful"]),
        ("https://example.com/a😡", ["😡"]),
        ("see https://example.com/a!", ["see", "!"]),
        ("Note:Don't", ["note", "don't"]),
        ("cost:(high)", ["cost", "high"]),
        ("either:/or", ["either", "or"]),
        ("late:( again", ["late", ":(", "again"]),
        ("under <30", ["under", "30"]),
        ("'Ann's'", ["ann"]),
        ("R&D; &bogus; &#99999999999;", ["r", "d", "bogus", "99999999999"]),
        ("#BestNHSDay2020 #so_sad", ["best", "nhs", "day", "2020", "so", "sad"]),
        ("iPhone", ["iphone"]),
        ("好きok", ["好", "き", "ok"]),
    ],
)
def test_neighbouring_words_survive(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize("unit", ["a.", "a-", "@a-", "a@", "&", "&amp;", ":", "^_", "#aB", "a'", "!?", "ﷺ", "a:"])
def test_near_matches_take_linear_time(unit):
    """A step that went back over four megabytes would need hours, and the limit on hung tests would end the run."""
    text = unit * (2**22 // len(unit.encode()))
    scanned = scan_texts([text, "end"], build_alphabet())
    assert len(scanned.tokens) <= len(text.encode()) + 1
    assert scanned.spellings([-1]) == ["end"]


def test_every_character_scans_to_valid_utf8():
    characters = [chr(point) for point in range(0x20000)]
    scanned = scan_texts(characters, build_alphabet())
    assert len(scanned.spellings(slice(None))) > 60_000
