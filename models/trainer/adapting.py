"""Starting from another model: its words and weights, with room for the new corpus's own."""

from dataclasses import replace

import numpy as np

from moodwire.errors import ModelError, UsageError
from moodwire.models.model import Model
from moodwire.models.scorers.linear import Linear
from moodwire.models.scoring.scores import truth_codes
from moodwire.models.text.pipeline import TextPipeline
from moodwire.models.text.table import ABSENT
from moodwire.models.trainer.corpus import Corpus
from moodwire.models.trainer.settings import TrainSettings
from moodwire.models.trainer.vocabulary import frequent_pairs

TUNED_BELOW = 5_000
"""With fewer rows than this, how far to trust the old model is always found by cross-validation."""


def check(base: Model, settings: TrainSettings) -> tuple[TextPipeline, Linear]:
    if not (isinstance(base.pipeline, TextPipeline) and isinstance(base.scorer, Linear)):
        raise ModelError(f"The model {base.id} cannot be adapted: only nb and nb-lr models of the default recipe can.")
    if settings.method != "nb-lr" or settings.encoder:
        raise UsageError(
            "--from gives an nb-lr model with the old one's vectors. Leave out --algorithm, --recipe and --vectors."
        )
    return base.pipeline, base.scorer


def merge(
    base: Model, own: TextPipeline, corpus: Corpus, min_count: int, is_new_language: bool
) -> tuple[TextPipeline, Linear]:
    """A pipeline that knows the words of both, and the old weights laid out for it, for the corpus's labels."""
    old, scorer = check(base, TrainSettings())
    classes = truth_codes(corpus.labels, base.labels)
    terms = tuple(dict.fromkeys(old.terms + own.terms))
    numbers = {term: number for number, term in enumerate(terms)}
    added = own.words.copy()
    added["term"] = np.array([*(numbers[term] for term in own.terms), ABSENT])[added["term"]]

    keys = np.union1d(old.word_keys, own.word_keys)
    words = np.zeros(len(keys), old.words.dtype)
    new_places, old_places = np.searchsorted(keys, own.word_keys), np.searchsorted(keys, old.word_keys)
    words[new_places], words[old_places] = added, old.words
    known = words[new_places]
    known["term"] = np.where(known["term"] == ABSENT, added["term"], known["term"])
    known["role"] = np.maximum(known["role"], added["role"])
    # In the old model's languages, the corpus speaks only for the words that it has. In a new one it knows better.
    speaks = (added["term"] != ABSENT) | is_new_language
    known["foreignness"] = np.where(
        speaks, np.minimum(known["foreignness"], added["foreignness"]), known["foreignness"]
    )
    words[new_places] = known

    scripts = tuple(dict.fromkeys(old.scripts + tuple(name for name in own.scripts if name in old.alphabet.scripts)))
    odds = (own if is_new_language else old).new_word_foreignness
    unpaired = replace(old, terms=terms, word_keys=keys, words=words, scripts=scripts, new_word_foreignness=odds)
    pipeline = replace(unpaired, pair_keys=np.union1d(old.pair_keys, frequent_pairs(corpus, unpaired, min_count)))

    pairs = pipeline.first_pair + np.searchsorted(pipeline.pair_keys, old.pair_keys)
    places = np.concatenate(
        [np.arange(old.first_pair), pairs, np.arange(pipeline.first_vector, pipeline.feature_count)]
    )
    weights = np.zeros((pipeline.feature_count, len(classes)), np.float32)
    weights[places] = scorer.weights[:, classes]
    return pipeline, Linear(weights, scorer.bias[classes])
