"""Adding languages to a network that reads English. Its layers and its rows stay as they are.

A multilingual encoder gives `odio`, `hasse` and `hate` nearly the same vector, so a map from vectors to rows that is
learned in English serves for other languages too. Labelled rows in them, if there are any, improve it.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from moodwire.errors import ModelError
from moodwire.models.kinds.network import Network
from moodwire.models.model import Model
from moodwire.models.seen import Mask, text_hashes
from moodwire.models.text.names import ALWAYS_NAME, CHARGED, JOINS_NAMES, NEVER_NAME, OFTEN_NAME, SOMETIMES_NAME
from moodwire.models.text.reader import FIRST_WORD, Reader, Sequences
from moodwire.models.text.subjects import from_written
from moodwire.models.text.texts import chunks, scan_texts
from moodwire.models.trainer.census import ENGLISH
from moodwire.models.trainer.lists import read_groups
from moodwire.models.trainer.names import CAPITALISE_NOUNS, Uses, Written
from moodwire.models.trainer.network.batches import Readings
from moodwire.models.trainer.network.dictionary import Dictionary, Indices, Language, Rates
from moodwire.models.trainer.network.module import repeatable
from moodwire.models.trainer.network.word_map import learn_rows, name_log_odds, share_rows
from moodwire.models.trainer.settings import Report
from moodwire.models.trainer.vectors import Encoder, Vectors, shortened
from moodwire.words import Vocabulary

RUNS = 6
"""The rows are the mean of so many runs, each on its share of the English posts. One run alone fits the noise."""
REPEATS, SIZE_POWER = 4, 0.3
"""How often a run reads a labelled row, on average. A corpus's share of that goes by a power of its size."""
LARGEST_WEIGHT = 4
"""Of a row whose label is rare in its corpus."""

FEWEST_TELLING = 3
CAPITAL_ODDS, LOWER_CASE_ODDS, MOST_CORPUS_ODDS = 1.2, -1.0, 8
ENGLISH_ODDS, COMMON_ODDS, COMMON_RATE = 2.5, -2.0, 1e-4
"""Log odds of being a name: for each telling use in the rows, for being one in English, and for a common word."""
SAME_WORD_RATIO = 8
"""A word that is so much commoner than in English is another word."""
NAME_ODDS, SURE_ODDS = 1.5, 3.5
"""A word is a name from the first log odds on. Below the second it is none after all, if its vector carries a mood."""
GROUP_LIKENESS, SHORTEST_GROUP, RIVAL_WORDS = 0.7, 5, 20_000
PROBES, PROBE_WORDS = 24, range(3, 13)
"""So many posts of such lengths show which rows can be merged."""
CHARGED_SCORE = 0.6


def add_languages(
    base: Model,
    known: Mapping[str, Rates],
    added: Sequence[Language],
    others: Iterable[Rates],
    posts: list[str],
    encoder: Encoder,
    report: Report = lambda stage: None,
) -> Model:
    """Gives a network that also reads the `added` languages.

    `known` has the word lists of the base's languages, and `others` those of languages that are to stay unknown.
    `posts` are English texts, on which the map learns to make the network say what it says with its own rows.
    """
    reader, network = require_english_network(base)
    report("Making the dictionary")
    dictionary = Dictionary(reader, known, added, others)
    with repeatable():
        vectors = _vectors([*dictionary.words, *dictionary.english_words], encoder)
    count, first = len(dictionary.words), reader.row_count
    english = reader.entries[list(dictionary.english_words.values())]
    twins = np.full(first, -1)
    twins[english["row"][::-1]] = np.arange(count, len(vectors))[::-1]
    twins[:FIRST_WORD] = -1
    texts = [text for language in added for texts, _ in language.corpora for text in texts]
    with repeatable():
        report("Finding names")
        uses, may_be_charged = _uses(dictionary, vectors)
        unshared = dictionary.reader(first + np.arange(count), uses, first + count)
        stems, total = _stems(dictionary), np.zeros((count, network.table.shape[1]), np.int16)
        for run in range(RUNS):
            report(f"Learning the words' rows: run {run + 1} of {RUNS}")
            taught = posts[run::RUNS], base.predict(posts[run::RUNS]).probabilities.astype(np.float32)
            total += learn_rows(network, vectors, stems, twins, _readings(unshared, taught, added))[:count]
        rows = np.rint(total / np.float32(RUNS)).astype(np.int8)
        is_charged = _is_charged(network.with_table(rows), base.labels)
        uses[is_charged & may_be_charged] = CHARGED
        report("Sharing rows")
        is_read, places = uses != ALWAYS_NAME, np.zeros(count, np.intp)
        counts = sum(np.bincount(unshared.rows(part).steps, minlength=first + count)[first:] for part in chunks(texts))
        weights = dictionary.rates[dictionary.places, dictionary.columns] + len(added) * counts / max(np.sum(counts), 1)
        probes = [post for post in posts[: 100 * PROBES] if len(post.split()) in PROBE_WORDS][:PROBES]
        table, places[is_read] = share_rows(network, rows[is_read], weights[is_read], reader.rows(probes))
    network = network.with_table(np.vstack([network.table, table]))
    by_language = {language.code: sum(len(texts) for texts, _ in language.corpora) for language in added}
    return replace(
        base,
        languages=dictionary.codes,
        pipeline=dictionary.reader(first + places, uses, len(network.table)),
        scorer=network,
        provenance=base.provenance | {"rows_by_language": base.provenance.get("rows_by_language", {}) | by_language},
        seen=base.seen.plus(text_hashes(texts)),
    )


def require_english_network(base: Model) -> tuple[Reader, Network]:
    reader, network = base.pipeline, base.scorer
    if not (isinstance(reader, Reader) and isinstance(network, Network) and ENGLISH in base.languages) or reader.own:
        raise ModelError(
            f"Languages cannot be added to {base.id}. Give a network that reads English and was not adapted, "
            "such as `default`."
        )
    return reader, network


def _vectors(words: list[str], encoder: Encoder) -> Vectors:
    """The main directions of the words' vectors, scaled so that their numbers have a spread of one."""
    distinct, numbers = np.unique(words, return_inverse=True)
    vectors = encoder.vectors(distinct.tolist())
    short = shortened(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    return np.asarray(short[numbers] * np.sqrt(short.shape[1], dtype=np.float32))


def _stems(dictionary: Dictionary) -> Indices:
    """Numbers the stems of the new senses, and gives each of the English words that follow them a number of its own."""
    vocabularies = [Vocabulary((code,)) for code in dictionary.codes]
    senses = zip(dictionary.words, dictionary.columns.tolist(), strict=True)
    stems = [f"{column} {vocabularies[column].stem(word)}" for word, column in senses]
    return np.unique([*stems, *dictionary.english_words], return_inverse=True)[1]


def _readings(reader: Reader, english: tuple[list[str], Vectors], added: Sequence[Language]) -> Readings:
    """The English posts once, and the labelled rows several times, with each corpus's labels balanced."""

    def read(texts: list[str], targets: Vectors) -> Readings:
        parts = chunks(list(map(from_written, texts)))
        shares = np.split(targets, np.cumsum([len(part) for part in parts[:-1]]))
        pairs = zip(parts, shares, strict=True)
        return Readings.join(
            [Readings.of(reader.rows(part), some, np.ones(len(part), np.bool_)) for part, some in pairs]
        )

    readings, random = [read(*english)], np.random.default_rng(0)
    corpora = [corpus for language in added for corpus in language.corpora]
    sizes = np.array([len(texts) for texts, _ in corpora])
    for texts, targets in corpora:
        counts = targets.sum(axis=0)
        weights = np.minimum(counts[counts > 0].mean() / np.maximum(counts, 1), LARGEST_WEIGHT)
        once = read(texts, targets * (targets @ weights)[:, np.newaxis])
        wanted = round(REPEATS * sizes.sum() * len(texts) ** SIZE_POWER / (sizes**SIZE_POWER).sum())
        readings.append(once.take(np.resize(random.permutation(len(once)), wanted)))
    return Readings.join(readings)


def _uses(dictionary: Dictionary, vectors: Vectors) -> tuple[Uses, Mask]:
    """Decides how each new sense is recognised as a name, from its vector, the rows' capitals and its English use.

    The mask has the senses that become CHARGED if they turn out to carry a mood: ordinary words, and names that are
    only guessed. Words like `linda`, which are names in English, are not among them.
    """
    count, entries = len(dictionary.words), dictionary.base.entries
    capitals, lower = _capitals(dictionary)
    is_example = (capitals + lower >= FEWEST_TELLING) & ((capitals > 2 * lower) | (lower > 4 * capitals))
    english_uses = entries["use"][list(dictionary.english_words.values())]
    examples = np.flatnonzero(np.concatenate([is_example, english_uses != OFTEN_NAME]))
    odds = name_log_odds(vectors, examples, np.concatenate([capitals > lower, english_uses == ALWAYS_NAME])[examples])

    rates = dictionary.rates[dictionary.places, dictionary.columns]
    in_english = dictionary.senses[dictionary.places, dictionary.english]
    is_same = (in_english >= 0) & (in_english < len(entries))
    english_use = entries["use"][in_english * is_same]
    is_english_name = is_same & (english_use >= OFTEN_NAME)
    joins = is_same & (english_use == JOINS_NAMES)
    is_same &= rates < SAME_WORD_RATIO * dictionary.rates[dictionary.places, dictionary.english]
    odds = (
        odds[:count]
        + np.clip(CAPITAL_ODDS * capitals + LOWER_CASE_ODDS * lower, -MOST_CORPUS_ODDS, MOST_CORPUS_ODDS)
        + ENGLISH_ODDS * is_same * np.sign(english_use.astype(int) - OFTEN_NAME)
        + COMMON_ODDS * (rates > COMMON_RATE)
    )
    always, never, is_noun_language = _listed(dictionary)
    always |= _is_group(dictionary, vectors) & ~never
    rules = [
        (joins, JOINS_NAMES),
        (always, ALWAYS_NAME),
        (never, NEVER_NAME),
        (odds > NAME_ODDS, ALWAYS_NAME),
        (is_noun_language, NEVER_NAME),
    ]
    uses = np.select([where for where, _ in rules], [use for _, use in rules], SOMETIMES_NAME).astype(np.uint8)
    is_guessed = (uses == ALWAYS_NAME) & (odds < SURE_ODDS) & ~always & (capitals == 0)
    return uses, (is_guessed | (uses == SOMETIMES_NAME)) & ~is_english_name


def _senses_of(dictionary: Dictionary, language: Language) -> Indices:
    return np.flatnonzero(dictionary.columns == dictionary.codes.index(language.code))


def _capitals(dictionary: Dictionary) -> NDArray[np.float64]:
    """For each new sense, how often its language's rows have it inside a sentence with a capital, and without."""
    counts = np.zeros((2, len(dictionary.words)))
    for language in dictionary.added:
        senses = _senses_of(dictionary, language)
        for texts, _ in language.corpora:
            written = Written.of(scan_texts(texts, dictionary.alphabet), dictionary.keys)
            for found, is_counted in zip(counts, (written.is_capital, ~written.is_capital), strict=True):
                places = written.word[written.telling & is_counted & (written.word >= 0)]
                found[senses] += np.bincount(places, minlength=len(dictionary.keys))[dictionary.places[senses]]
        if language.code in CAPITALISE_NOUNS:
            counts[0, senses], counts[1, senses] = 0, counts[1, senses] * (counts[1, senses] > counts[0, senses])
    return counts * [word.islower() for word in dictionary.words]


def _listed(dictionary: Dictionary) -> tuple[Mask, Mask, Mask]:
    """The new senses that are listed as always names, those listed as never, and those of languages like German."""
    always, never, is_noun_language = np.zeros((3, len(dictionary.words)), np.bool_)
    for language in dictionary.added:
        senses, vocabulary = _senses_of(dictionary, language), Vocabulary((language.code,))
        pattern, ordinary = re.compile("|".join(language.corrected("always"))), set(language.corrected("never"))
        words = [dictionary.words[sense] for sense in senses.tolist()]
        always[senses] = [bool(pattern.fullmatch(word)) for word in words]
        never[senses] = [word in ordinary or vocabulary.is_stopword(word) for word in words]
        is_noun_language[senses] = language.code in CAPITALISE_NOUNS
    return always, never, is_noun_language


def _is_group(dictionary: Dictionary, vectors: Vectors) -> Mask:
    """Marks the new senses whose nearest English word is one for a group of people."""
    listed = {word + plural for words in read_groups("groups.txt").values() for word in words for plural in ("", "s")}
    is_group = np.array([word in listed and len(word) >= SHORTEST_GROUP for word in dictionary.english_words])
    new, english = np.split(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), [len(dictionary.words)])
    likeness = (new @ english[is_group].T).max(axis=1, initial=0)
    rivals = english[:RIVAL_WORDS][~is_group[:RIVAL_WORDS]]
    found = likeness > GROUP_LIKENESS
    found[found] = [(rivals @ vector).max() < like for vector, like in zip(new[found], likeness[found], strict=True)]
    return np.asarray(found)


def _is_charged(network: Network, labels: tuple[str, ...]) -> Mask:
    """Marks the rows that, as a text of one word, are surely not neutral."""
    count = len(network.table)
    alone = Sequences(np.arange(count, dtype=np.int32), np.arange(count + 1), np.zeros(count, np.int16))
    return np.asarray(network.score(alone)[:, np.array(labels) != "neutral"].max(axis=1) > CHARGED_SCORE)
