import json

import pytest
from click.testing import CliRunner

import moodwire
from moodwire.cli.classify import command
from moodwire.models.unknowns import Unknowns

DUTCH, LINK = "De bezorging was weer veel te laat en niemand hielp", "https://example.com/a"


@pytest.mark.parametrize(
    ("texts", "said"),
    [
        ([DUTCH, "love it"], []),
        (["", " ", None, "love it"], []),
        ([DUTCH, DUTCH, DUTCH, "love it"], ["75% of the posts are unknown, because", "language", "hf:NAME"]),
        ([LINK, LINK, DUTCH], ["100% of the posts are unknown, mainly because", "no word", "--text-column"]),
    ],
)
def test_the_main_reason_and_its_cure_are_given_only_when_most_posts_are_unknown(texts, said):
    unknowns = Unknowns()
    unknowns.add(moodwire.load().predict(texts))
    assert len(unknowns.notes()) == bool(said)
    assert all(part in unknowns.notes()[0] for part in said)


def test_classify_and_a_comparison_pass_the_advice_on(tmp_path):
    (path := tmp_path / "posts.jsonl").write_text(json.dumps({"text": DUTCH}))
    assert "100% of the posts are unknown" in CliRunner().invoke(command, ["--input", str(path)]).stderr
    assert "100% of the posts are unknown" in " ".join(moodwire.compare([DUTCH], "default")["notes"])
