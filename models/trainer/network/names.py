"""Deciding which words, and pairs of words, a network is to take for names."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from moodwire.models.text.naming import ALWAYS_NAME, CHARGED, JOINS_NAMES, NEVER_NAME, OFTEN_NAME, SOMETIMES_NAME
from moodwire.models.trainer.lists import read_groups, read_lines, single_tokens
from moodwire.models.trainer.network.usage import Mask, Usage

Uses = NDArray[np.uint8]

LISTED_USES = {
    "always": ALWAYS_NAME,
    "capital": OFTEN_NAME,
    "inside": SOMETIMES_NAME,
    "never": NEVER_NAME,
    "joins": JOINS_NAMES,
}
ALWAYS_CAPITALS, RARE_CAPITALS, OFTEN_CAPITALS = 0.6, 0.35, 0.25
"""The shares of capitals from which any word is always a name, a rare word is, and any word is often one."""
CHARGED_LEANING = 0.3
GREETING_LEANING = 0.45
"""A capitalised pair whose texts lean so far, like Happy Birthday, is no name."""
BOUND_SHARE = 0.25
"""A word belongs to the name beside it if the name has it this often: York has New, and Labour does not have Vote."""
SHORTEST_PART = 4


@dataclass(frozen=True)
class Listed:
    """What the lists in `data` say, by the scanner's keys."""

    spellings: dict[int, str]
    uses: dict[int, int]
    pairs: list[tuple[int, int]]
    same: dict[int, int]
    """Words that read as another."""


@cache
def listed_for_english() -> Listed:
    groups = [word + plural for words in read_groups("groups.txt").values() for word in words for plural in ("", "s")]
    by_use = read_groups("names.txt")
    by_use["always"] += groups
    tokens = single_tokens(part for words in by_use.values() for word in words for part in word.split("_"))
    keys = {word: key for word, (key, _) in tokens.items()}
    pairs = [word.split("_") for word in by_use["always"] if "_" in word]
    alike = [words for group, words in read_lines("names.txt") if group == "same"]
    return Listed(
        spellings=dict(tokens.values()),
        uses={keys[word]: use for name, use in LISTED_USES.items() for word in by_use[name] if word in keys},
        pairs=[(keys[left], keys[right]) for left, right in pairs],
        same={keys[word]: keys[words[0]] for words in alike for word in words[1:]},
    )


def word_uses(usage: Usage, in_lexicon: Mask, is_common: Mask) -> Uses:
    """`in_lexicon` marks the words with a listed valence, and `is_common` a language's commonest words and signs."""
    rules = [
        (is_common & ~in_lexicon, NEVER_NAME),
        (is_common, CHARGED),
        (usage.capitals >= ALWAYS_CAPITALS, ALWAYS_NAME),
        (in_lexicon & (usage.capitals >= OFTEN_CAPITALS), SOMETIMES_NAME),
        (in_lexicon, CHARGED),
        (usage.is_rare & (usage.capitals >= RARE_CAPITALS), ALWAYS_NAME),
        (usage.capitals >= OFTEN_CAPITALS, OFTEN_NAME),
        (usage.leaning >= CHARGED_LEANING, CHARGED),
    ]
    return np.select([where for where, _ in rules], [use for _, use in rules], SOMETIMES_NAME).astype(np.uint8)


def name_pairs(pairs: NDArray[np.intp], usage: Usage, words: Usage, uses: Uses) -> NDArray[np.intp]:
    """Those of the pairs that are names, and that the uses of their words alone would not show to be."""
    is_name, is_bound = uses[pairs] >= OFTEN_NAME, usage.count[:, np.newaxis] >= BOUND_SHARE * words.count[pairs]
    is_greeting = (uses[pairs] == CHARGED).any(axis=1) & (usage.leaning >= GREETING_LEANING)
    adds_something = (uses[pairs] < ALWAYS_NAME).any(axis=1) & (uses[pairs] > JOINS_NAMES).all(axis=1)
    chosen = (usage.capitals >= ALWAYS_CAPITALS) & (is_bound | ~is_name).all(axis=1) & ~is_greeting & adds_something
    return np.asarray(pairs[chosen])


def tags_with_names(spellings: list[str], usage: Usage, uses: Uses) -> list[int]:
    """The words such as #donaldtrump and #votelabour: tags in one case that are a name joined to another word."""
    known = set(spellings)
    names = {
        word for word, use in zip(spellings, uses, strict=True) if use == ALWAYS_NAME and len(word) >= SHORTEST_PART
    }

    def has_name(tag: str) -> bool:
        halves = ((tag[:cut], tag[cut:]) for cut in range(2, len(tag) - 1))
        return any({left, right} <= known and {left, right} & names for left, right in halves)

    return [at for at in np.flatnonzero(usage.in_tags > 0.5).tolist() if has_name(spellings[at])]
