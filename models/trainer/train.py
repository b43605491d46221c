"""Training a model from labelled texts."""

import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import ContextDecorator
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import msgspec
from threadpoolctl import threadpool_limits

from moodwire.errors import UsageError
from moodwire.models.choices import NETWORK
from moodwire.models.kinds.linear import Linear
from moodwire.models.model import Model
from moodwire.models.trainer import adapting, tuning
from moodwire.models.trainer.corpus import Batch, Corpus, Extra
from moodwire.models.trainer.network.learner import MarkedCorpus, require_torch
from moodwire.models.trainer.preparing import Report, prepare
from moodwire.models.trainer.settings import TrainSettings
from moodwire.spool import Spool
from moodwire.threads import in_background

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
        prepared = prepare(corpus, settings, base, report)
    settings, learner = prepared.settings, prepared.learner
    settings, trials = tuning.tune(learner, settings, report)
    settings = learner.complete(settings)
    report("Fitting")
    calibrating = (
        None if settings.is_classic else in_background(partial(tuning.find_inverse_temperature, learner, settings))
    )
    if calibrating and len(learner.examples) > MOST_ROWS_SIDE_BY_SIDE:
        calibrating.result()
    scorer, inverse_temperature = learner.fit(settings), 1.0
    if calibrating:
        report("Calibrating")
        scorer = scorer.scaled(inverse_temperature := calibrating.result())
    if settings.bias and isinstance(scorer, Linear):
        scorer = replace(scorer, bias=scorer.bias + shifts)
    whole = replace(prepared.network, output=scorer) if prepared.network and isinstance(scorer, Linear) else scorer
    provenance = {
        "rows": corpus.rows,
        "rows_by_label": corpus.counts,
        "data_sha256": corpus.digest,
        "settings": {name: value for name, value in asdict(settings).items() if value not in (None, False)},
        "sharpness": inverse_temperature,
        "unicode": unicodedata.unidata_version,
    }
    provenance |= {"extras": corpus.extras} if extras else {}
    provenance |= {"adapted_from": base.id} if base else {}
    provenance |= {"tuning": trials} if trials else {}
    seen = corpus.seen.on_top_of(base.seen) if base else corpus.seen
    plain = msgspec.json.decode(msgspec.json.encode(provenance))
    return Model(algorithm, corpus.labels, settings.languages or (), prepared.pipeline, whole, plain, seen)


def check_settings(settings: TrainSettings, base: Model | None) -> None:
    """Refuses settings that cannot work, so that no time is spent on reading rows first."""
    if base:
        adapting.check(base, settings)
    elif settings.method == NETWORK:
        if settings.tune:
            raise UsageError("--tune cannot search a network's settings. Leave it out, and try --epochs by hand.")
        require_torch()
