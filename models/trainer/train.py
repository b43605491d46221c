"""Training a model from labelled texts."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import ContextDecorator
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from moodwire.errors import ModelError, UsageError
from moodwire.languages import primary_subtag
from moodwire.models.choices import DEFAULT_RECIPE
from moodwire.models.kinds import Pipeline
from moodwire.models.model import Model
from moodwire.models.scorers.classic import ClassicPipeline
from moodwire.models.scorers.linear import Linear
from moodwire.models.text.pipeline import TextPipeline
from moodwire.models.trainer import adapting, calibration, recipes, tuning
from moodwire.models.trainer.corpus import Batch, Corpus, Extra
from moodwire.models.trainer.encoder import Encoder
from moodwire.models.trainer.learners import (
    AdaptingLearner,
    BayesLearner,
    Learner,
    NeighboursLearner,
    RegressionLearner,
)
from moodwire.models.trainer.settings import TrainSettings
from moodwire.models.trainer.vocabulary import build_pipeline
from moodwire.spool import Spool
from moodwire.threads import in_background

SMALL_CORPUS = 5_000
"""Below so many rows, a word seen once is worth keeping."""

Report = Callable[[str], None]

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
    if base:
        adapting.check(base, settings)
    if extras and settings.is_classic:
        raise UsageError("The classic recipes weigh all rows alike. Give each file as a source, not as --extra.")
    with Spool[Any]() as spool:
        corpus = Corpus(batches, spool, extras)
        report(f"Finding the words of {corpus.rows:,} posts")
        settings, pipeline, learner = _prepare(corpus, settings, base, report)
    trials: list[dict[str, Any]] = []
    if settings.tune or (base and len(learner.examples) < adapting.TUNED_BELOW):
        settings, trials = tuning.tune(learner, settings, report)
    settings = learner.complete(settings)
    report("Fitting")
    calibrating = None if settings.is_classic else in_background(partial(calibration.find_sharpness, learner, settings))
    scorer, sharpness = learner.fit(settings), 1.0
    if calibrating:
        report("Calibrating")
        scorer = scorer.sharpened(sharpness := calibrating.result())
    if settings.bias and isinstance(scorer, Linear):
        scorer = replace(scorer, bias=scorer.bias + _shifts(settings, corpus.labels))
    provenance = {
        "rows": corpus.rows,
        "rows_by_label": corpus.counts,
        "data_sha256": corpus.digest,
        "settings": {name: value for name, value in asdict(settings).items() if value not in (None, False)},
        "sharpness": sharpness,
        "unicode": unicodedata.unidata_version,
    }
    provenance |= {"extras": corpus.extras} if extras else {}
    provenance |= {"adapted_from": base.id} if base else {}
    provenance |= {"tuning": trials} if trials else {}
    seen = corpus.seen.on_top_of(base.seen) if base else corpus.seen
    plain = msgspec.json.decode(msgspec.json.encode(provenance))
    return Model(settings.method, corpus.labels, settings.languages or (), pipeline, scorer, plain, seen)


def _prepare(
    corpus: Corpus, settings: TrainSettings, base: Model | None, report: Report
) -> tuple[TrainSettings, Pipeline, Learner]:
    """The text pipeline for a corpus, and a learner that holds the corpus as that pipeline's features."""
    _shifts(settings, corpus.labels)
    pipeline: TextPipeline | ClassicPipeline
    vectors = start = None
    if settings.recipe == DEFAULT_RECIPE:
        min_count = settings.min_count or (1 if corpus.rows < SMALL_CORPUS else 2)
        given = (
            None
            if settings.languages is None
            else tuple(sorted(set(filter(None, map(primary_subtag, settings.languages)))))
        )
        encoder = Encoder(settings.encoder, report) if settings.encoder else None
        if settings.method == "knn":  # its metric sees to the length
            settings = replace(settings, text=replace(settings.text, by_length=False))
        pipeline, languages, vectors = build_pipeline(corpus, settings.text, min_count, given, encoder)
        if base:
            pipeline, start = adapting.merge(
                base, pipeline, corpus, min_count, not set(languages) <= set(base.languages)
            )
            languages = tuple(sorted({*languages, *base.languages}))
        settings = replace(settings, min_count=min_count, languages=languages)
    else:
        pipeline = recipes.build_pipeline(corpus, settings.recipe)
    if not pipeline.terms:
        raise ModelError("The texts have no words to learn from. Check the text column, or add rows.")
    report("Making features")
    learner: Learner
    if settings.method == "nb":
        learner = BayesLearner(corpus, pipeline)
    elif settings.method == "knn":
        learner = NeighboursLearner(corpus, pipeline, settings.keep_text)
    elif start:
        learner = AdaptingLearner(corpus, pipeline, start)
    else:
        learner = RegressionLearner(corpus, pipeline, vectors)
    return settings, pipeline, learner


def _shifts(settings: TrainSettings, labels: tuple[str, ...]) -> Any:
    bias = settings.bias or {}
    if lacking := bias.keys() - set(labels):
        raise UsageError(f"--bias names {min(lacking)!r}, and the labels are {', '.join(labels)}.")
    return np.array([bias.get(label, 0) for label in labels], np.float32)
