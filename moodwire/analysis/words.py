"""Words, their stems, and the words that name no subject."""

import re
from functools import cache
from importlib.resources import files

WORD = r"\w+(?:['-]\w+)*"


def stem(word: str) -> str:
    word = re.sub(r"(?<=\w{3})(ing|ed|es|e|s|'s)$", "", re.sub(r"(?<=\w{3})(ies|ied)$", "y", word))
    return re.sub(r"(?<=\w{2})([b-df-hj-np-tv-z])\1$", r"\1", word)


@cache
def listed(name: str) -> frozenset[str]:
    lines = (files("moodwire.reports") / "data" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())
