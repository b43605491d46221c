"""Training a model from labelled texts."""

import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import ContextDecorator
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
from threadpoolctl import threadpool_limits

from moodwire.errors import UsageError
from moodwire.models.choices import NETWORK
from moodwire.models.kinds.classic import ClassicPipeline
from moodwire.models.kinds.knn import Neighbours
from moodwire.models.kinds.linear import Linear
from moodwire.models.model import Model
from moodwire.models.text.alphabet import build_alphabet
from moodwire.models.text.features import TextPipeline
from moodwire.models.text.reader import Reader
from moodwire.models.trainer import adapting, classic, tuning
from moodwire.models.trainer.census import take_census
from moodwire.models.trainer.corpus import Batch, Corpus, Extra, require_words
from moodwire.models.trainer.knn import NeighboursLearner
from moodwire.models.trainer.linear import BayesLearner, RegressionLearner
from moodwire.models.trainer.network.learner import MarkedCorpus, NetworkLearner, require_torch
from moodwire.models.trainer.settings import Report, TrainSettings
from moodwire.models.trainer.tuning import Learner
from moodwire.models.trainer.vectors import Encoder, Vectors
from moodwire.models.trainer.vocabulary import build_pipeline
from moodwire.results import as_plain
from moodwire.spool import Spool
from moodwire.threads import in_background

SMALL_CORPUS = 5_000
"""Below so many rows, a word seen once is worth keeping."""
ROWS_A_COUNT = 400_000
"""A network's words must occur once in so many rows."""
MOST_ROWS_SIDE_BY_SIDE = 150_000
"""Calibration is a second fit, which runs beside the first. With more rows they take turns, to spare the memory."""

on_one_thread: ContextDecorator = threadpool_limits.wrap(1, "blas")
"""The number of BLAS threads changes the order of sums, and with it a model's bytes."""


@on_one_thread
def train(
    batches: Iterable[Batch],
    settings: TrainSettings | None = None,
    *,
    extras: Sequence[Extra] = (),
    base: Model | None = None,
    report: Report = lambda stage: None,
) -> Model:
    """Trains on batches of (texts, labels), or adapts `base` to them. The same rows in order give the same model."""
    settings = settings or TrainSettings()
    check_settings(settings, base)
    if base:
        adapting.warn_if_adapted(base)
    if extras and settings.is_classic:
        raise UsageError("The classic recipes weigh all rows alike. Give each file as a source, not as --extra.")
    algorithm = NETWORK if base and base.algorithm == NETWORK else settings.method
    with Spool[Any]() as spool:
        corpus = (MarkedCorpus if algorithm == NETWORK else Corpus)(batches, spool, extras)
        shifts = settings.shifts(corpus.labels)
        report(f"Finding the words of {corpus.rows:,} posts")
        settings, learner = _prepare(corpus, settings, base, report)
    settings, trials = tuning.tune(learner, settings, report)
    settings = learner.complete(settings)
    fitted, inverse_temperature = _fit(learner, settings, report)
    if settings.bias and isinstance(fitted, Linear):
        fitted = Linear(fitted.weights, fitted.bias + shifts)
    scorer = msgspec.structs.replace(learner.network, output=fitted) if learner.network else fitted
    provenance = {
        "rows": corpus.rows,
        "rows_by_label": corpus.counts,
        "data_sha256": corpus.digest,
        "settings": settings.given(),
        "sharpness": inverse_temperature,
        "unicode": unicodedata.unidata_version,
    }
    provenance |= {"extras": corpus.extras} if extras else {}
    provenance |= {"adapted_from": base.id} if base else {}
    provenance |= {"tuning": trials} if trials else {}
    seen = corpus.seen.on_top_of(base.seen) if base else corpus.seen
    languages = tuple(settings.languages or ())
    return Model(algorithm, corpus.labels, languages, learner.pipeline, scorer, as_plain(provenance), seen)


def check_settings(settings: TrainSettings, base: Model | None) -> None:
    """Refuses settings that cannot work, so that no time is spent on reading rows first."""
    if base:
        adapting.check(base, settings)
    elif settings.method == NETWORK:
        if settings.tune:
            raise UsageError("--tune cannot search a network's settings. Leave it out, and try --epochs by hand.")
        require_torch()


def _prepare(
    corpus: Corpus, settings: TrainSettings, base: Model | None, report: Report
) -> tuple[TrainSettings, Learner]:
    """Makes the learner, which holds the corpus as features, and fills in the settings that the corpus decides."""
    if settings.is_classic:
        return settings, _feature_learner(corpus, settings, report, classic.build_pipeline(corpus, settings.recipe))
    is_new_network = settings.method == NETWORK and not base
    usual_count = max(1 if corpus.rows < SMALL_CORPUS else 2, corpus.rows // ROWS_A_COUNT if is_new_network else 0)
    alphabet = base.pipeline.alphabet if base and isinstance(base.pipeline, Reader | TextPipeline) else build_alphabet()
    census = take_census(corpus, alphabet, settings.min_count or usual_count, settings.languages)
    filled = settings.or_else(min_count=census.min_count, languages=census.languages)
    if base:
        languages = adapting.rows_languages(corpus, census, base) if settings.languages is None else census.languages
        filled = replace(filled, algorithm=None, languages=(*languages, *base.languages))
        return filled, adapting.AdaptingLearner(corpus, census, base, languages)
    if is_new_network:
        return filled, NetworkLearner(corpus, census, settings, report)
    encoder = Encoder(settings.encoder, report) if settings.encoder else None
    by_length = settings.method != "knn"  # whose metric sees to the length
    pipeline, vectors = build_pipeline(corpus, census, encoder, by_length)
    return filled, _feature_learner(corpus, settings, report, pipeline, vectors)


def _feature_learner(
    corpus: Corpus,
    settings: TrainSettings,
    report: Report,
    pipeline: TextPipeline | ClassicPipeline,
    vectors: Vectors | None = None,
) -> Learner:
    require_words(pipeline.terms)
    report("Making features")
    if settings.method == "nb":
        return BayesLearner(corpus, pipeline)
    if settings.method == "knn":
        return NeighboursLearner(corpus, pipeline, settings.keep_text)
    assert isinstance(pipeline, TextPipeline)  # the classic recipes have algorithms of their own
    return RegressionLearner(corpus, pipeline, vectors)


def _fit(learner: Learner, settings: TrainSettings, report: Report) -> tuple[Linear | Neighbours, float]:
    """Fits a scorer to all the rows, and calibrates it. Gives its inverse temperature too."""
    report("Fitting")
    if settings.is_classic:
        return learner.fit(settings), 1.0
    calibrating = in_background(partial(tuning.find_inverse_temperature, learner, settings))
    if len(learner.examples) > MOST_ROWS_SIDE_BY_SIDE:
        calibrating.result()
    scorer = learner.fit(settings)
    report("Calibrating")
    return scorer.scaled(calibrating.result()), calibrating.result()
