"""Writes the made-up rows that teach the shipped network what its real rows do not.

    python -m tools.lessons TAUGHT.csv.bz2 FOLDER

FOLDER gets english.csv, and CODE-lessons.csv for each other language. The files in tools/grammar are a grammar,
with two kinds of line:

    slot: one phrase | another       More lines may add to a slot.
    LABEL COUNT: one row | another   Draw so many rows with that label.

In a phrase, `{a|b|}` is a choice and `<slot>` is drawn from a slot. The label `either` gives positive and negative rows
alike: in those, `<slot=>` means `<slot+>` or `<slot->` as the row's label is, and `<slot!>` means the other one.
The slots `real+` and `real-` hold short posts from TAUGHT, and `sign+` and `sign-` emoji and emoticons.
No row is a near copy of a case in the tests.
"""

import bz2
import csv
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from random import Random

from moodwire.models.trainer.lists import read_groups

GRAMMAR = Path(__file__).with_name("grammar")
CASES = Path(__file__).parent.parent / "tests/unit/models/cases"
PROBABILITIES = {"negative": (0.94, 0.05, 0.01), "neutral": (0.05, 0.9, 0.05), "positive": (0.01, 0.05, 0.94)}
SURE = 0.97
STRONG_SIGN = 1.8
NEAR = 0.6
"""A near copy has this share of a case's pairs of words, or of the words that either text has."""

_SHORT_POST = re.compile(r"(?:[A-Za-z']+ ){2,9}[A-Za-z']+[.!]?")
_TURN = re.compile(r"(?i)\b(but|though|although|however|yet)\b")
_CHOICE, _SLOT = re.compile(r"\{([^{}]*)\}"), re.compile(r"<([a-z_]+)([-+=!]?)>")
_ALTERNATIVES = re.compile(r"(?:^| )\|(?= |$)")
_WORD = re.compile(r"[\w']+|[^\x00-\x7f]+")


class Grammar:
    def __init__(self, lines: Iterable[str], slots: dict[str, list[str]]) -> None:
        self._random = Random(0)
        self._slots = defaultdict(list, slots)
        self._rules: list[tuple[str, int, list[str]]] = []
        for line in lines:
            if line and not line.startswith("#"):
                head, body = line.split(":", 1)
                name, _, count = head.partition(" ")
                phrases = [phrase.strip() for phrase in _ALTERNATIVES.split(body)]
                if count:
                    self._rules.append((name, int(count), phrases))
                else:
                    self._slots[name] += phrases

    def rows(self) -> Iterator[tuple[str, str]]:
        """Texts with their labels."""
        choose = self._random.choice
        for rule, count, phrases in self._rules:
            for _ in range(count):
                label = choose(["positive", "negative"]) if rule == "either" else rule
                yield self._typed(self._expanded(choose(phrases), label)), label

    def _expanded(self, phrase: str, label: str) -> str:
        same, other = "+-" if label == "positive" else "-+"

        def filled(slot: re.Match[str]) -> str:
            name = slot[1] + {"=": same, "!": other}.get(slot[2], slot[2])
            return self._expanded(self._random.choice(self._slots[name]), label)

        while _CHOICE.search(phrase):
            phrase = _CHOICE.sub(lambda choice: self._random.choice(choice[1].split("|")), phrase)
        return _SLOT.sub(lambda slot: " " * (slot[1] == "but") + filled(slot), phrase)

    def _typed(self, text: str) -> str:
        """As people type: with or without a capital, apostrophes and a closing mark."""
        text = re.sub(r" ([,.;?])", r"\1", " ".join(text.split()))
        if self._random.random() < 0.1:
            text = text.replace("'", "")
        if self._random.random() < 0.6:
            text = text[0].upper() + text[1:]
        return text + "!" if text[-1].isalpha() and self._random.random() < 0.04 else text


class Cases:
    def __init__(self, texts: Iterable[str]) -> None:
        self._cases = [(set(words), set(pairwise(words))) for words in map(_words, texts)]

    def has_near_copy(self, text: str) -> bool:
        words = _words(text)
        singles, pairs = set(words), set(pairwise(words))
        return any(
            len(singles & its_singles) >= NEAR * len(singles | its_singles)
            or (its_pairs and len(pairs & its_pairs) >= NEAR * len(its_pairs))
            for its_singles, its_pairs in self._cases
            if not singles.isdisjoint(its_singles)
        )


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("'", "").replace("\ufe0f", ""))


def real_posts(taught: Path) -> dict[str, list[str]]:
    slots: dict[str, list[str]] = {"real+": [], "real-": []}
    with bz2.open(taught, "rt", encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            for slot, column in (("real+", "p_positive"), ("real-", "p_negative")):
                if float(row[column]) >= SURE and _SHORT_POST.fullmatch(row["text"]) and not _TURN.search(row["text"]):
                    slots[slot].append(row["text"].rstrip(".!").lower())
    return slots


def signs() -> dict[str, list[str]]:
    groups = read_groups("sign-valence.txt").items()
    return {
        "sign+": [sign for valence, found in groups if float(valence) >= STRONG_SIGN for sign in found],
        "sign-": [sign for valence, found in groups if float(valence) <= -STRONG_SIGN for sign in found],
    }


def lessons(paths: Iterable[Path], slots: dict[str, list[str]], cases: Cases) -> Iterator[tuple[str, str]]:
    lines = [line for path in paths for line in _lines(path)]
    return ((text, label) for text, label in Grammar(lines, slots | signs()).rows() if not cases.has_near_copy(text))


def write_english(taught: Path, folder: Path) -> None:
    cases = Cases(json.loads(line)["text"] for line in _lines(CASES / "hard.jsonl"))
    rows = lessons(sorted(GRAMMAR.glob("en/*.txt")), real_posts(taught), cases)
    header = ["text", *(f"p_{label}" for label in PROBABILITIES)]
    _write(folder / "english.csv", header, ([text, *PROBABILITIES[label]] for text, label in rows))


def write_others(folder: Path) -> None:
    reviews = [text for line in _lines(CASES / "reviews.jsonl") for text in json.loads(line)["texts"]]
    for path in sorted(GRAMMAR.glob("??.txt")):
        rows = lessons([path, GRAMMAR / "reviews.txt"], {}, Cases(reviews))
        joined = ((text.replace(" ", "") if path.stem == "ja" else text, label) for text, label in rows)
        _write(folder / f"{path.stem}-lessons.csv", ["text", "label"], (row for row in joined if row[0] not in reviews))


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()


def _write(path: Path, header: list[str], rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


if __name__ == "__main__":
    write_english(*map(Path, sys.argv[1:]))
    write_others(Path(sys.argv[2]))
