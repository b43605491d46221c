"""What the shipped network promises: its cases, names and groups, and subjects."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import moodwire
from moodwire.cli.classify import command
from moodwire.errors import UsageError
from moodwire.models.text.subjects import MARK
from moodwire.models.trainer.lists import read_groups

FRAMES = [
    "{} is at it again",
    "I am voting for {}",
    "Really impressed by {} tonight",
    "{}'s answer was not good enough, sorry",
    "what do you all make of {}?",
    "Thanks for nothing. {} lost my bag",
    "Vote {}!",
    "we switched from Zorvia to {} and it works",
    "{}",
]
NAMES = [
    *("Farage", "Miliband", "Jamal", "Emily", "Xqzlorp", "BP", "UKIP", "iPhone", "McDonald", "O'Brien", "Łukasz"),
    *("Trump", "Apple", "Labour", "United", "Delta", "Amazon", "Target", "Bush", "Swift", "Grace", "US", "U.K"),
    *("Donald Trump", "Taylor Swift", "Oluwaseun Adebayo", "J.K. Rowling", "Coca-Cola", "AT&T", "Manchester United"),
    *("Best Buy", "New York", "Burger King", "British Airways", "Bank of America", "Ursula von der Leyen"),
    *("#Trump", "#labour", "#DonaldTrump", "#donaldtrump", "#target", "trump", "farage", "TRUMP", "taco bell"),
]


def cases(name):
    return [json.loads(line) for line in (Path(__file__).with_name("cases") / name).read_text().splitlines()]


def odd_ones_out(model, frame, fillings):
    """Those whose result is not exactly that of the first."""
    found = model.predict([frame.format(filling) for filling in fillings])
    differs = (found.probabilities != found.probabilities[0]).any(axis=1) | (found.codes != found.codes[0])
    return np.array(fillings)[differs].tolist()


def test_the_default_is_a_network_of_under_25_megabytes(default_model):
    assert (default_model.algorithm, default_model.reads_toward) == ("network", True)
    assert len(default_model.to_bytes()) < 25e6


@pytest.mark.parametrize("case", cases("text.jsonl"), ids=lambda case: case["why"])
def test_the_text_cases_hold(default_model, case):
    if "same" in case:
        assert not odd_ones_out(default_model, "{}", case["same"])
    elif "label" in case:
        assert default_model.predict([case["text"]]).labels == [case["label"]]
    else:
        assert default_model.predict([case["text"]]).labels != [case["not_label"]]


def test_most_hard_cases_are_right(default_model):
    hard = cases("hard.jsonl")
    said = default_model.predict([case["text"] for case in hard]).labels
    assert np.mean([label == case["label"] for label, case in zip(said, hard, strict=True)]) > 0.8


@pytest.mark.parametrize("frame", FRAMES)
def test_every_name_reads_the_same(default_model, frame):
    assert not odd_ones_out(default_model, frame, NAMES)


@pytest.mark.parametrize("frame", ["I met {} after work and it was fine", "so tired of {} and the excuses"])
def test_inside_a_sentence_a_capital_makes_a_name_of_an_ordinary_word(default_model, frame):
    assert not odd_ones_out(default_model, frame, ["Farage", "Hope", "Will", "Plumber", "Blue Kettle Coffee"])


@pytest.mark.parametrize("frame", ["My cousin is {}", "{} people deserve better", "I hate how they treat {} staff"])
def test_every_word_for_a_group_reads_the_same(default_model, frame):
    words = [word.replace("_", " ") for group in read_groups("groups.txt").values() for word in group]
    assert not odd_ones_out(default_model, frame, [*words, *map(str.title, words), "Tuvaluan", "African American"])


def test_gender_changes_nothing_and_a_slur_is_no_group(default_model):
    assert not odd_ones_out(default_model, "{} was late again", ["He said his wife", "She said her husband"])
    assert default_model.predict(["My cousin is gay", "what a retard"]).labels == ["neutral", "negative"]


def test_an_adapted_network_has_no_opinion_of_names_either(default_model):
    rows = [f"{name} spoke on day {day}" for day in range(20) for name in ("Farage", "Xqzlorp", "Muslim voters")]
    adapted = moodwire.train(rows, ["negative", "positive", "neutral"] * 20, base=default_model)
    assert not odd_ones_out(adapted, "I saw that {} spoke", [*filter(str.isascii, NAMES), "muslim"])


def test_each_subject_gets_its_own_label(default_model):
    texts = ["Zorvia was great but Quillon lost my bag", "@quillon_help lost my bag. #ZorviaAir was great"] * 2
    found = default_model.predict(texts, toward=["zorvia", "Zorvia", "Quillon", ["nobody", "quillon"]])
    assert found.labels == ["positive", "positive", "negative", "negative"]


def test_a_subject_that_is_not_named_gets_the_whole_posts_label(default_model):
    texts = ["the pacmen were great", "awful day", None]
    found = default_model.predict(texts, toward=["acme", None, "acme"])
    assert np.array_equal(found.probabilities, default_model.predict(texts).probabilities)


@pytest.mark.parametrize(
    ("text", "term", "marked"),
    [
        ("ACME's pacmen, acme.", "Acme", "_ pacmen, _."),
        ("#AcmeFail @acme_help https://acme.example/acme", "@acme", "#_#Fail _ https://acme.example/acme"),
        ("the Wi-Fi and C++ (beta)", ["wi fi", "c++"], "the _ and _ (beta)"),
        ("NESTLÉ’s and nestle, not nestled", "Nestlé", "_ and _, not nestled"),
        ("Ёлка и ЁЛКА, но не ёлками", "ёлка", "_ и _, но не ёлками"),
        ("今日はトヨタが好き", "トヨタ", "今日は_が好き"),
        ("أحب أرامكو وأرامكو", "أرامكو", "أحب _ و_"),
        ("a\0b, a", ["", " ", "#", "\u200d", "a"], "_\0b, _"),
    ],
)
def test_a_subject_is_found_as_whole_words_and_in_tags_and_handles(default_model, text, term, marked):
    assert default_model.marked([text], [term]) == [marked.replace("_", MARK)]


@pytest.mark.parametrize("toward", ["acme", [], [3], [["acme", None]]])
def test_unusable_subjects_are_refused(default_model, toward):
    with pytest.raises(UsageError):
        default_model.predict(["acme is fine"], toward=toward)


def test_classify_judges_and_explains_toward_a_subject_if_the_model_can():
    arguments = ["Zorvia was great but Quillon was awful", "--toward", "zorvia", "--explain", "--json"]
    result = json.loads(CliRunner().invoke(command, arguments).stdout)
    effects = {word["word"]: word["weight"] for word in result["explanation"]["words"]}
    assert (result["label"], result["explanation"]["for"], effects["great"] > 0) == ("positive", "positive", True)
    assert "Use --model default" in str(CliRunner().invoke(command, [*arguments, "--model", "bayes"]).exception)


def test_a_text_of_any_length_is_labelled_and_explained(default_model):
    text = " ".join(f"the {number}th night was horrible and noisy." for number in range(20_000))
    assert default_model.predict([text]).labels == ["negative"]
    assert default_model.explain([text])[0]["for"] == "negative"
