"""Training a model from labelled texts."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence, Sized
from contextlib import ContextDecorator
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import msgspec
from threadpoolctl import threadpool_limits

from moodwire.errors import ModelError, UsageError
from moodwire.languages import primary_subtag
from moodwire.models.choices import NETWORK
from moodwire.models.intrinsics import WIDTH
from moodwire.models.kinds import Pipeline
from moodwire.models.kinds.classic import ClassicPipeline
from moodwire.models.kinds.linear import Linear
from moodwire.models.kinds.network import Network
from moodwire.models.model import Model
from moodwire.models.text.features import TextPipeline
from moodwire.models.text.reader import Reader
from moodwire.models.trainer import adapting, classic, tuning
from moodwire.models.trainer.corpus import Batch, Corpus, Extra
from moodwire.models.trainer.knn import NeighboursLearner
from moodwire.models.trainer.linear import AdaptingLearner, BayesLearner, RegressionLearner
from moodwire.models.trainer.network.learner import MarkedCorpus, NetworkLearner, OutputFeatures, require_torch
from moodwire.models.trainer.network.vocabulary import build_reader
from moodwire.models.trainer.settings import TrainSettings
from moodwire.models.trainer.tuning import Learner
from moodwire.models.trainer.vectors import Encoder, Vectors
from moodwire.models.trainer.vocabulary import build_pipeline
from moodwire.results import OTHER_LANGUAGE
from moodwire.spool import Spool
from moodwire.threads import in_background

Report = Callable[[str], None]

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


SMALL_CORPUS = 5_000
"""Below so many rows, a word seen once is worth keeping."""
ROWS_A_COUNT = 400_000
"""A network's words must occur once in so many rows."""
MOST_FOREIGN = 0.05


@dataclass(frozen=True)
class Prepared:
    settings: TrainSettings
    """With what was learned from the corpus filled in."""
    pipeline: Pipeline
    learner: Learner
    network: Network | None = None
    """If there is one, what the learner fits is its output layer."""


def prepare(corpus: Corpus, settings: TrainSettings, base: Model | None, report: Report) -> Prepared:
    if settings.is_classic:
        return _for_features(corpus, settings, classic.build_pipeline(corpus, settings.recipe), report)
    if settings.languages is not None:
        settings = replace(
            settings, languages=tuple(sorted(set(filter(None, map(primary_subtag, settings.languages)))))
        )
    min_count = 1 if corpus.rows < SMALL_CORPUS else 2
    if base:
        return _for_adapting(corpus, settings.or_else(min_count=min_count), base)
    if settings.method == NETWORK:
        return _for_network(corpus, settings.or_else(min_count=max(min_count, corpus.rows // ROWS_A_COUNT)), report)
    if settings.method == "knn":  # its metric sees to the length
        settings = replace(settings, text=replace(settings.text, by_length=False))
    settings = settings.or_else(min_count=min_count)
    encoder = Encoder(settings.encoder, report) if settings.encoder else None
    pipeline, languages, vectors = build_pipeline(corpus, settings, encoder)
    return _for_features(corpus, replace(settings, languages=languages), pipeline, report, vectors)


def _for_features(
    corpus: Corpus,
    settings: TrainSettings,
    pipeline: TextPipeline | ClassicPipeline,
    report: Report,
    vectors: Vectors | None = None,
) -> Prepared:
    _require_words(pipeline.terms)
    report("Making features")
    if settings.method == "nb":
        return Prepared(settings, pipeline, BayesLearner(corpus, pipeline))
    if settings.method == "knn":
        return Prepared(settings, pipeline, NeighboursLearner(corpus, pipeline, settings.keep_text))
    assert isinstance(pipeline, TextPipeline)  # the classic recipes have algorithms of their own
    return Prepared(settings, pipeline, RegressionLearner(corpus, pipeline, vectors))


def _for_network(corpus: Corpus, settings: TrainSettings, report: Report) -> Prepared:
    reader, languages, words = build_reader(corpus, settings)
    _require_words(words)
    learner = NetworkLearner(corpus, reader, words, settings, report)
    return Prepared(replace(settings, languages=languages), reader, learner, learner.network)


def _for_adapting(corpus: Corpus, settings: TrainSettings, base: Model) -> Prepared:
    reader = base.pipeline if isinstance(base.pipeline, Reader) else None
    own, languages, _ = build_pipeline(corpus, settings, None, reader.alphabet if reader else None)
    if reader and settings.languages is None and _is_read(corpus, reader):  # a script alone suggests many languages
        languages = tuple(language for language in languages if language in base.languages)
    is_new_language = not set(languages) <= set(base.languages)
    rows = adapting.NewRows(corpus, own, settings.min_count or 1, is_new_language)
    settings = replace(settings, algorithm=None, languages=tuple(sorted({*languages, *base.languages})))
    if reader and isinstance(base.scorer, Network):
        reader, network = adapting.widen_network(reader, base.scorer, base.labels, rows)
        learner = AdaptingLearner(corpus, OutputFeatures(reader, network), network.output, WIDTH)
        return Prepared(settings, reader, learner, network)
    pipeline, start = adapting.widen_linear(base, rows)
    return Prepared(settings, pipeline, AdaptingLearner(corpus, pipeline, start))


def _is_read(corpus: Corpus, reader: Reader) -> bool:
    """Whether nearly all of the rows are in languages that a network reads already."""
    foreign = sum(int((reader.rows(part.texts).codes == OTHER_LANGUAGE).sum()) for part in corpus)
    return foreign <= MOST_FOREIGN * corpus.rows


def _require_words(words: Sized) -> None:
    if not words:
        raise ModelError("The texts have no words to learn from. Check the text column, or add rows.")
