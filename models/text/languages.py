"""Whether a text is plainly in another language: a sum of log odds over its words."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.models.compiled import step
from moodwire.models.layout import require
from moodwire.models.text.alphabet import IS_DIGIT, IS_UPPER, SCRIPT_LIMIT
from moodwire.models.text.blocks import Bytes
from moodwire.models.text.scanner import IN_TAG, NAMED, SIGN, Tokens
from moodwire.models.text.table import ABSENT

NAME_SHARE = 0.3
"""The share of its odds that a capitalised word or a tag keeps: names are at home in every language."""
MAYBE_NAME_SHARE = 0.6
"""The same for a word that may have its capital for another reason: it comes first, or is shouted."""
ODDS_PER_BYTE = 0.6
"""Of a word in a script that the model never saw. By length, since emoticons borrow single letters."""
LONGEST_COUNTED = 10
UNOPPOSED_SHARE = 0.6
"""The share of the threshold that is enough when it rests on no guess, and no word speaks against it."""

LANGUAGE_RULES = np.dtype(
    [("new_word_foreignness", np.float32), ("foreign_threshold", np.float32), ("scripts", np.uint8, (SCRIPT_LIMIT,))],
    align=True,
)


def require_scripts(all_scripts: tuple[str, ...], scripts: tuple[str, ...]) -> None:
    require(len(all_scripts) <= SCRIPT_LIMIT, "there are too many scripts")
    require(set(scripts) <= set(all_scripts), "a script is not in the alphabet")


def language_rules(
    all_scripts: tuple[str, ...], scripts: tuple[str, ...], new_word_foreignness: float, threshold: float
) -> NDArray[Any]:
    """The one record that the check takes."""
    rules = np.zeros(1, LANGUAGE_RULES)
    rules["new_word_foreignness"], rules["foreign_threshold"] = new_word_foreignness, threshold
    rules["scripts"][0, [all_scripts.index(script) for script in scripts]] = True
    return rules


@step
def share(data: Bytes, token: Any, odds: float, is_first: bool) -> float:
    if token["marks"] & IN_TAG:
        return NAME_SHARE
    if odds > 0 and IS_UPPER[data[token["start"]]]:
        return MAYBE_NAME_SHARE if is_first or IS_UPPER[data[token["start"] + 1]] else NAME_SHARE
    return 1.0


@step
def is_surely_at_home(tokens: Tokens, first: int, last: int, words: NDArray[Any], rules: Any) -> bool:
    """Settles most texts in few steps, by taking each new word at its most foreign."""
    worst_new = max(rules["new_word_foreignness"], np.float32(ODDS_PER_BYTE * LONGEST_COUNTED))
    bound, per_name = np.float32(0), np.float32(NAME_SHARE * rules["new_word_foreignness"])
    for at in range(np.uint64(first), np.uint64(last)):
        token = tokens[at]
        known = words[np.uint32(max(token["word"], 0))]["foreignness"]
        known = per_name if token["marks"] & NAMED else known
        counted = (token["marks"] & IN_TAG == 0) | (known > 0)
        bound += worst_new if token["word"] == ABSENT else known * np.float32(counted)
    return bool(bound < 0)


@step
def is_foreign(data: Bytes, tokens: Tokens, first: int, last: int, words: NDArray[Any], rules: Any) -> bool:
    if len(words) and is_surely_at_home(tokens, first, last, words, rules):
        return False
    sure = guessed = lowest = 0.0
    per_name = NAME_SHARE * rules["new_word_foreignness"]
    for at in range(first, last):
        token = tokens[at]
        if token["marks"] & NAMED:  # every name counts the same, whatever its words
            guessed += 0.0 if at > first and tokens[at - 1]["marks"] & NAMED else per_name
        elif at > first and token["key"] == tokens[at - 1]["key"]:
            continue
        elif token["word"] != ABSENT:
            odds = words[token["word"]]["foreignness"]
            sure += odds * share(data, token, odds, at == first)
            lowest = min(lowest, odds)
        elif token["marks"] & SIGN or IS_DIGIT[data[token["start"]]]:
            continue
        elif not rules["scripts"][token["script"]]:
            sure += ODDS_PER_BYTE * min(token["end"] - token["start"], LONGEST_COUNTED)
        else:
            guessed += rules["new_word_foreignness"] * share(data, token, 1.0, False)
    threshold = rules["foreign_threshold"]
    return bool(sure + guessed >= threshold or (lowest >= 0 and sure >= UNOPPOSED_SHARE * threshold))
