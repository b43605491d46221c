import pytest

import moodwire
from moodwire.errors import in_python_terms

ROWS = ["so good", "a joy", "so bad", "a mess"], ["positive", "positive", "negative", "negative"]


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        (lambda: moodwire.train(*ROWS, k=3), "`k` is for `algorithm` knn"),
        (lambda: moodwire.train(*ROWS, "nb", base="default"), "`base` fits"),
        (lambda: moodwire.train(*ROWS, keep_text=True), "`keep_text`"),
        (lambda: moodwire.load("bayes").predict(["good"], toward=["it"]), "`toward`"),
        (lambda: moodwire.report(ROWS[0], tz="Nowhere"), "`tz`"),
        (lambda: moodwire.report(ROWS[0], lang="not a code"), "`lang`"),
    ],
)
def test_a_python_caller_reads_of_arguments_and_not_of_options(call, argument):
    with pytest.raises(moodwire.MoodwireError) as raised:
        call()
    assert (argument in str(raised.value), "--" in str(raised.value)) == (True, False)


def test_the_command_line_still_reads_of_options(offline):
    assert "--k is for --algorithm knn" in offline("train", "sample", "--k", 3, code=2).stderr


@pytest.mark.parametrize(
    "message",
    [
        "Remove it: moodwire tail --group NAME --remove",
        "Distil it with `moodwire train SOURCE --teacher hf:a`, or see `moodwire init --results-cap SIZE`.",
        "There is no column '--x' in a--b.csv.",
    ],
)
def test_whole_commands_and_users_words_stay_as_they_are(message):
    assert in_python_terms(message) == message


def test_an_option_after_a_command_is_still_translated():
    assert in_python_terms("Use `moodwire init --partitions 2`, or --partial.").endswith("2`, or `partial=True`.")
    assert in_python_terms("Give --redis URL, or --limit N.") == "Give `url`, or `limit`."
    assert in_python_terms("Draw some with --to-label 200 --random.").endswith("report FILE --to-label 200 --random.")
