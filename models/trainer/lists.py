"""The word lists that the trainer reads: valence, each language's common words, and negators."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from moodwire.models.text.alphabet import build_alphabet
from moodwire.models.text.texts import scan_texts


@dataclass(frozen=True, slots=True)
class Lists:
    """Words are given by the scanner's key, so every spelling that folds to a listed word is that word."""

    spellings: dict[int, str]
    word_valence: dict[int, float]
    sign_valence: dict[int, float]
    common: dict[str, list[int]]
    """By language, the most frequent first."""
    negators: dict[str, list[int]]
    contrasts: dict[str, list[int]]
    silent: list[int]


@cache
def read_lists() -> Lists:
    spellings: dict[int, str] = {}

    def keys_of(words: list[str]) -> list[int]:
        found = single_tokens(words)
        for key, spelling in found.values():
            spellings.setdefault(key, spelling)
        return list(dict.fromkeys(key for key, _ in found.values()))

    def by_language(name: str) -> dict[str, list[int]]:
        return {language: keys_of(words) for language, words in read_groups(name).items()}

    def valences(name: str) -> dict[int, float]:
        return {key: float(value) for value, words in read_groups(name).items() for key in keys_of(words)}

    return Lists(
        spellings=spellings,
        word_valence=valences("more-valence.txt") | valences("word-valence.txt"),
        sign_valence=valences("sign-valence.txt"),
        common=by_language("common-words.txt"),
        negators=by_language("negators.txt"),
        contrasts=by_language("contrasts.txt"),
        silent=keys_of(["RT", "http", "https"]),
    )


def read_groups(name: str) -> dict[str, list[str]]:
    """Reads a list's words by their group, which may take several lines."""
    groups: dict[str, list[str]] = {}
    for group, words in read_lines(name):
        groups.setdefault(group, []).extend(words)
    return groups


def read_lines(name: str | Path) -> Iterator[tuple[str, list[str]]]:
    """Reads one of the trainer's lists, or a file. Each line has a group's name and then words."""
    path = name if isinstance(name, Path) else Path(__file__).with_name("data") / name
    for line in path.read_text(encoding="utf-8-sig").splitlines():
        if line.strip() and not line.startswith("#"):
            group, *words = line.split()
            yield group, words


def single_tokens(words: Iterable[str]) -> dict[str, tuple[int, str]]:
    """The key and folded spelling of each word that the scanner reads as one token."""
    given = list(words)
    scanned = scan_texts(given, build_alphabet())
    single = np.flatnonzero(np.diff(scanned.offsets) == 1)
    tokens = scanned.offsets[single]
    found = zip(scanned.tokens["key"][tokens].tolist(), scanned.spellings(tokens), strict=True)
    return dict(zip((given[position] for position in single.tolist()), found, strict=True))
