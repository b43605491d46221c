"""The text pipeline for a corpus, and a learner that holds the corpus as that pipeline's features."""

from collections.abc import Callable, Sized
from dataclasses import dataclass, replace

from moodwire.errors import ModelError
from moodwire.languages import primary_subtag
from moodwire.models.choices import NETWORK
from moodwire.models.kinds import Pipeline
from moodwire.models.kinds.classic import ClassicPipeline
from moodwire.models.kinds.network import Network
from moodwire.models.model import Model
from moodwire.models.text.lanes import WIDTH
from moodwire.models.text.pipeline import TextPipeline
from moodwire.models.text.reader import Reader
from moodwire.models.trainer import adapting, classic
from moodwire.models.trainer.corpus import Corpus
from moodwire.models.trainer.knn import NeighboursLearner
from moodwire.models.trainer.linear import AdaptingLearner, BayesLearner, RegressionLearner
from moodwire.models.trainer.network.learner import NetworkLearner, OutputFeatures
from moodwire.models.trainer.network.vocabulary import build_reader
from moodwire.models.trainer.settings import TrainSettings
from moodwire.models.trainer.tuning import Learner
from moodwire.models.trainer.vectors import Encoder, Vectors
from moodwire.models.trainer.vocabulary import build_pipeline
from moodwire.results import OTHER_LANGUAGE

SMALL_CORPUS = 5_000
"""Below so many rows, a word seen once is worth keeping."""
ROWS_A_COUNT = 400_000
"""A network's words must occur once in so many rows."""
MOST_FOREIGN = 0.05

Report = Callable[[str], None]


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
