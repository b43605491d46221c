"""Which of a model's languages a text is in, and whether it is plainly in none: both are sums over its words."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.models.compiled import step
from moodwire.models.intrinsics import WIDTH, aligned, load, plus, store
from moodwire.models.layout import Array, Component, require, require_array, require_indices
from moodwire.models.text.alphabet import IS_DIGIT, IS_UPPER, NO_BREAKS, SCRIPT_LIMIT
from moodwire.models.text.blocks import Bytes
from moodwire.models.text.names import IS_NAME_OUTSIDE_HEADLINE, JOINS_NAMES, STANDS_OUT, USE, Entries
from moodwire.models.text.scanner import IN_TAG, NAMED, SIGN, Tokens
from moodwire.models.text.table import ABSENT, Keys

FOREIGN_THRESHOLD = 4.25
"""The log odds from which a new model takes a text to be in another language."""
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


NO_LANGUAGE, PRIOR = 0, 1
"""The rows of Senses for words that point to no language, and for what each language starts with."""

ROW_STRIDES = WIDTH * ~np.array([IS_NAME_OUTSIDE_HEADLINE, IS_NAME_OUTSIDE_HEADLINE | (USE == JOINS_NAMES)])
"""WIDTH where a word's penalties count, else 0, which leads to the row NO_LANGUAGE. The second table is for after a
capital, where `von der` may be part of a name.
"""

SenseTables = tuple[NDArray[np.int8], NDArray[np.int32], NDArray[np.uint32]]


class Senses(Component, frozen=True):
    """What a word is in each of a network's languages, since `die`, `mais` and `sale` differ from one to the next.

    Each table has a column for each language. Words that are alike in this respect share a row.
    Version 2 of the model file added this part.
    """

    words: Array | None
    """Each entry's row of the tables. None stands for all zeros."""
    penalties: NDArray[np.int8]
    """How much rarer the word is in this language than where it is commonest, as a natural logarithm."""
    entries: NDArray[np.int32]
    """The word's entry in a text of this language, or ABSENT for the one that its key finds."""
    break_keys: Keys
    is_word: Bytes
    """These two are the WordBreaks that the languages need."""

    def check(self, entries: Entries) -> None:
        require_array("languages' penalties", self.penalties, np.int8, (None, None))
        require(np.all(self.penalties >= 0), "a penalty is negative")
        require_array("senses", self.entries, np.int32, self.penalties.shape)
        require(len(self.entries) > PRIOR and 0 < self.entries.shape[1] <= WIDTH, "senses have the wrong shape")
        require_indices("senses", self.entries, ABSENT, len(entries))
        require_indices("words' senses", entries["senses"], 0, len(self.entries))

    @cached_property
    def tables(self) -> SenseTables:
        """The penalties in rows of WIDTH, the entries, and for each row a bit for each language that has an entry."""
        count = self.entries.shape[1]
        bits = (self.entries != ABSENT) @ (1 << np.arange(count, dtype=np.uint32))
        return aligned(np.pad(self.penalties, ((0, 0), (0, WIDTH - count)))).ravel(), self.entries, bits


ONE_LANGUAGE = Senses(
    None,
    np.zeros((PRIOR + 1, 1), np.int8),
    np.full((PRIOR + 1, 1), ABSENT, np.int32),
    NO_BREAKS.keys,
    NO_BREAKS.is_word,
)


@step
def choose_senses(
    tokens: Tokens, first: int, last: int, entries: Entries, tables: SenseTables, totals: NDArray[np.float32]
) -> float:
    """Gives each word its entry in the language with the least total penalty, and returns that total.

    What may be a name adds no penalty, so that no name can change how the other words are read.
    """
    penalties, senses, languages_with_senses = tables
    count, after_capital, with_senses = senses.shape[1], 0, 0
    total = load(penalties, PRIOR * WIDTH)
    for at in range(np.uint64(first), np.uint64(last)):
        entry, case = entries[tokens[at]["word"]], tokens[at]["case"]
        after_capital = (case & STANDS_OUT) | (after_capital & (entry["use"] == JOINS_NAMES))
        total = plus(
            total, load(penalties, entry["senses"] * ROW_STRIDES[np.uint64(after_capital), entry["use"], case])
        )
        with_senses |= languages_with_senses[entry["senses"]]
    store(totals, 0, total)
    least = np.inf
    for language in range(count):  # one number for both, so that finding the least takes no branch
        least = min(least, totals[np.uint64(language)] * np.float64(WIDTH) + language)
    best = np.uint64(least) % np.uint64(WIDTH)
    if with_senses >> np.int64(best) & 1:
        for at in range(np.uint64(first), np.uint64(last)):
            word = tokens[at]["word"]
            sense = senses[entries[word]["senses"], best]
            tokens[at]["word"] = word if sense == ABSENT else sense
    return float(totals[best] - penalties[PRIOR * WIDTH + np.int64(best)])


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
def is_surely_at_home(tokens: Tokens, first: int, last: int, words: NDArray[Any], rules: Any, start: float) -> bool:
    """Settles most texts in few steps, by taking each new word at its most foreign."""
    worst_new = max(rules["new_word_foreignness"], np.float32(ODDS_PER_BYTE * LONGEST_COUNTED))
    bound, per_name = np.float32(start), np.float32(NAME_SHARE * rules["new_word_foreignness"])
    for at in range(np.uint64(first), np.uint64(last)):
        token = tokens[at]
        known = words[np.uint32(max(token["word"], 0))]["foreignness"]
        known = per_name if token["marks"] & NAMED else known
        counted = (token["marks"] & IN_TAG == 0) | (known > 0)
        bound += worst_new if token["word"] == ABSENT else known * np.float32(counted)
    return bool(bound < 0)


@step
def is_foreign(
    data: Bytes, tokens: Tokens, first: int, last: int, words: NDArray[Any], rules: Any, start: float
) -> bool:
    """Whether the words' log odds of being foreign, added to `start`, reach the threshold."""
    if len(words) and is_surely_at_home(tokens, first, last, words, rules, start):
        return False
    sure, guessed, lowest = 0.0, start, 0.0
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
