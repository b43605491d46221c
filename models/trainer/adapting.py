"""Starting from another model: its words and weights, with room for the new corpus's own."""

import dataclasses
import logging
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from moodwire.errors import ModelError, UsageError
from moodwire.models.choices import DEFAULT_RECIPE, NETWORK
from moodwire.models.file import shipped_name
from moodwire.models.intrinsics import WIDTH
from moodwire.models.kinds import Pipeline
from moodwire.models.kinds.linear import Linear, Weights
from moodwire.models.kinds.network import Network
from moodwire.models.layout import store_records
from moodwire.models.model import Model
from moodwire.models.scoring.scores import truth_codes
from moodwire.models.seen import Mask
from moodwire.models.text.features import FIRST_TERM, TextPipeline
from moodwire.models.text.reader import Reader
from moodwire.models.text.table import ABSENT
from moodwire.models.trainer.census import Census
from moodwire.models.trainer.corpus import Corpus, Examples
from moodwire.models.trainer.linear import FEW_ROWS, default_c, feature_scales, fit_logistic
from moodwire.models.trainer.network.learner import OutputFeatures
from moodwire.models.trainer.settings import TrainSettings
from moodwire.models.trainer.tuning import Learner
from moodwire.models.trainer.vocabulary import build_pipeline, frequent_pairs
from moodwire.results import OTHER_LANGUAGE

log = logging.getLogger("moodwire")

MOST_FOREIGN = 0.05
UNIT_SCALE = 0.5
"""The scale of a network's hidden units in the regression. They are few and frequent, as valence features are."""


def check(base: Model, settings: TrainSettings) -> None:
    """Refuses a model that cannot be adapted, and settings that adapting has no use for."""
    if base.algorithm == "knn" or base.pipeline.recipe != DEFAULT_RECIPE:
        raise ModelError(
            f"The model {base.id} cannot be adapted: only network, nb and nb-lr models of the default recipe can."
        )
    methods = ("nb-lr", NETWORK) if base.algorithm == NETWORK else ("nb-lr",)
    if settings.method not in methods or settings.encoder or settings.epochs:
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


class AdaptingLearner(Learner):
    """Fits the regression of `nb-lr` on top of another model's weights, or of a network's output layer.

    Only the features that the rows have can move, so the examples and the trial fits leave out all others.
    """

    def __init__(self, corpus: Corpus, census: Census, base: Model, languages: tuple[str, ...]) -> None:
        """`languages` are those of the rows."""
        own, _ = build_pipeline(corpus, census)
        is_new_language, classes = not set(languages) <= set(base.languages), truth_codes(corpus.labels, base.labels)
        merge = partial(_merge, corpus, census, own, is_new_language)
        featuring: Pipeline
        if isinstance(reader := base.pipeline, Reader) and isinstance(network := base.scorer, Network):
            of_words, of_units = np.split(network.output.weights, [network.first_unit])
            if reader.own:
                own, of_words = merge(reader.own, of_words)
            else:
                of_words = np.zeros((own.feature_count, len(base.labels)), np.float32)
            self._start, self._units = _only(classes, np.vstack([of_words, of_units]), network.output.bias), WIDTH
            self.pipeline = reader = replace(reader, own=own, own_language=reader.own_language or is_new_language)
            self.network = replace(network, output=self._start)
            featuring = OutputFeatures(reader, self.network)
        else:
            assert isinstance(base.pipeline, TextPipeline) and isinstance(base.scorer, Linear)
            featuring, weights = merge(base.pipeline, base.scorer.weights)
            self.pipeline, self._start, self._units = featuring, _only(classes, weights, base.scorer.bias), 0
        examples = Examples.join([Examples.of(part, featuring) for part in corpus])
        always = np.r_[:FIRST_TERM, featuring.feature_count - self._units : featuring.feature_count]
        self._moving = np.union1d(always, examples.features.indices)
        self.examples = dataclasses.replace(examples, features=examples.features[:, self._moving])

    def complete(self, settings: TrainSettings) -> TrainSettings:
        return settings.or_else(trust=1.0, smoothing=1.0, freedom=default_c(self.examples))

    def grid(self, settings: TrainSettings) -> dict[str, list[Any]]:
        if not settings.tune and len(self.examples) >= FEW_ROWS:
            return {}
        freedoms = [default_c(self.examples, factor) for factor in (0.01, 0.05, 0.25, 1)]
        return {"trust": [1.0, 0.5, 0.1], "freedom": freedoms}

    def fit(self, settings: TrainSettings, held: Mask | None = None) -> Linear:
        examples, trust = self.examples.without(held), settings.trust or 1
        start = Linear(self._start.weights[self._moving], self._start.bias).scaled(trust)
        scales = feature_scales(examples, len(start.bias), settings)
        scales[len(scales) - self._units :] = UNIT_SCALE
        moved = fit_logistic(examples, scales, settings.freedom or 1, start=start)
        if held is not None:
            return moved
        weights = self._start.scaled(trust).weights
        weights[self._moving] = moved.weights
        return Linear(weights, moved.bias)


def rows_languages(corpus: Corpus, census: Census, base: Model) -> tuple[str, ...]:
    """Narrows the detected languages to a network's, if it reads nearly all the rows. A script alone suggests many."""
    if isinstance(base.pipeline, Reader):
        foreign = sum(int((base.pipeline.rows(part.texts).codes == OTHER_LANGUAGE).sum()) for part in corpus)
        if foreign <= MOST_FOREIGN * corpus.rows:
            return tuple(language for language in census.languages if language in base.languages)
    return census.languages


def _only(classes: NDArray[np.intp], weights: Weights, bias: Weights) -> Linear:
    return Linear(np.ascontiguousarray(weights[:, classes]), bias[classes])


def _merge(
    corpus: Corpus, census: Census, own: TextPipeline, is_new_language: bool, old: TextPipeline, old_weights: Weights
) -> tuple[TextPipeline, Weights]:
    """Makes a pipeline that knows the words of the corpus's `own` and of the old one, and lays the old weights out."""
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
    lesser = np.minimum(known["foreignness"], added["foreignness"])
    known["foreignness"] = np.where(speaks, lesser, known["foreignness"])
    words[new_places] = known

    unpaired = replace(
        old,
        scripts=tuple(dict.fromkeys(old.scripts + tuple(name for name in own.scripts if name in old.all_scripts))),
        new_word_foreignness=(own if is_new_language else old).new_word_foreignness,
        terms=terms,
        word_keys=keys,
        word_columns=store_records(words),
    )
    pipeline = replace(unpaired, pair_keys=np.union1d(old.pair_keys, frequent_pairs(corpus, census, unpaired)))

    pairs = pipeline.first_pair + np.searchsorted(pipeline.pair_keys, old.pair_keys)
    places = np.r_[: old.first_pair, pairs, pipeline.first_vector : pipeline.feature_count]
    weights = np.zeros((pipeline.feature_count, old_weights.shape[1]), np.float32)
    weights[places] = old_weights
    return pipeline, weights
