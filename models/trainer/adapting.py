"""Starting from another model: its words and weights, with room for the new corpus's own."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from moodwire.errors import ModelError, UsageError
from moodwire.models.choices import DEFAULT_RECIPE, NETWORK
from moodwire.models.file import shipped_name
from moodwire.models.kinds.linear import Linear, Weights
from moodwire.models.kinds.network import Network
from moodwire.models.model import Model
from moodwire.models.scoring.scores import truth_codes
from moodwire.models.text.features import TextPipeline
from moodwire.models.text.reader import Reader
from moodwire.models.text.table import ABSENT
from moodwire.models.trainer.corpus import Corpus
from moodwire.models.trainer.settings import TrainSettings
from moodwire.models.trainer.vocabulary import frequent_pairs

log = logging.getLogger("moodwire")


@dataclass(frozen=True)
class NewRows:
    corpus: Corpus
    pipeline: TextPipeline
    """Made for these rows alone."""
    min_count: int
    is_new_language: bool


def check(base: Model, settings: TrainSettings) -> None:
    """Refuses a model that cannot be adapted, and settings that adapting has no use for."""
    if base.algorithm == "knn" or base.pipeline.recipe != DEFAULT_RECIPE:
        raise ModelError(
            f"The model {base.id} cannot be adapted: only network, nb and nb-lr models of the default recipe can."
        )
    if (
        settings.method not in ("nb-lr", NETWORK if base.algorithm == NETWORK else None)
        or settings.encoder
        or settings.epochs
    ):
        raise UsageError(
            "--from fits a regression on top of the old model. Leave out --algorithm, --recipe, --vectors and --epochs."
        )


def warn_if_adapted(base: Model) -> None:
    if first := base.provenance.get("adapted_from"):
        log.warning(
            "%s was itself adapted, and adapting it again lets those first rows fade. You get a better model by giving "
            "all the rows, old and new, with --from %s.",
            base.id,
            shipped_name(first) or first,
        )


def widen_linear(base: Model, rows: NewRows) -> tuple[TextPipeline, Linear]:
    assert isinstance(base.pipeline, TextPipeline) and isinstance(base.scorer, Linear)
    pipeline, weights = _merge(base.pipeline, base.scorer.weights, rows)
    return pipeline, _for_labels(weights, base.scorer.bias, base.labels, rows)


def widen_network(reader: Reader, network: Network, labels: tuple[str, ...], rows: NewRows) -> tuple[Reader, Network]:
    """Gives the same network an output layer that also reads the rows' own words and pairs, as yet at no weight."""
    of_words, of_units = np.split(network.output.weights, [network.first_unit])
    if reader.own:
        own, of_words = _merge(replace(reader.own, alphabet=reader.alphabet), of_words, rows)
    else:
        own, of_words = rows.pipeline, np.zeros((rows.pipeline.feature_count, len(labels)), np.float32)
    output = _for_labels(np.vstack([of_words, of_units]), network.output.bias, labels, rows)
    own_language = reader.own_language or rows.is_new_language
    return replace(reader, own=own, own_language=own_language), replace(network, output=output)


def _for_labels(weights: Weights, bias: Weights, labels: tuple[str, ...], rows: NewRows) -> Linear:
    classes = truth_codes(rows.corpus.labels, labels)
    return Linear(np.ascontiguousarray(weights[:, classes]), bias[classes])


def _merge(old: TextPipeline, old_weights: Weights, rows: NewRows) -> tuple[TextPipeline, Weights]:
    """Makes a pipeline that knows the words of both, and lays the old weights out for it."""
    own, is_new_language = rows.pipeline, rows.is_new_language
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
    pipeline = replace(
        unpaired, pair_keys=np.union1d(old.pair_keys, frequent_pairs(rows.corpus, unpaired, rows.min_count))
    )

    pairs = pipeline.first_pair + np.searchsorted(pipeline.pair_keys, old.pair_keys)
    places = np.concatenate(
        [np.arange(old.first_pair), pairs, np.arange(pipeline.first_vector, pipeline.feature_count)]
    )
    weights = np.zeros((pipeline.feature_count, old_weights.shape[1]), np.float32)
    weights[places] = old_weights
    return pipeline, weights
