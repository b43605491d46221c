"""Building the classic recipes' text pipelines, from NLTK's stopwords and WordNet."""

import io
import logging
from collections.abc import Iterable
from typing import Any

from moodwire.errors import ModelError
from moodwire.models.choices import CLASSIC_NB
from moodwire.models.kinds.classic import ClassicPipeline, LemmaPipeline, review_words, tweet_stems
from moodwire.models.trainer.corpus import Corpus

log = logging.getLogger("moodwire")

MODALS = ("could", "will", "can", "would", "also")
NOUN = "n"


def build_pipeline(corpus: Corpus, recipe: str) -> ClassicPipeline:
    stopwords = set(_nltk_corpus("stopwords").words("english"))
    texts = (text for part in corpus for text in part.texts)
    if recipe == CLASSIC_NB:
        dropped = frozenset(stopwords)
        stems = {stem for text in texts for stem in tweet_stems(text, dropped)}
        return ClassicPipeline(tuple(sorted(stems)), tuple(sorted(stopwords)), {})
    from nltk.stem import WordNetLemmatizer

    wordnet, lemma = _nltk_corpus("wordnet"), WordNetLemmatizer().lemmatize
    stopwords.update(MODALS)
    words = {word for text in texts for word in review_words(text)} - stopwords
    terms = set(map(lemma, words))
    lemmas = {word: lemma(word) for word in sorted(words | terms | _inflections(wordnet, terms))}
    changed = {word: found for word, found in lemmas.items() if found != word and (found in terms or word in terms)}
    return LemmaPipeline(tuple(sorted(terms)), tuple(sorted(stopwords)), changed)


def _inflections(wordnet: Any, terms: Iterable[str]) -> set[str]:
    """Every form that WordNet could reduce to a term, so that a worker needs no WordNet for forms not seen here."""
    with wordnet.open("noun.exc") as irregular:
        forms = {line.split()[0] for line in irregular}
    rules = wordnet.MORPHOLOGICAL_SUBSTITUTIONS[NOUN]
    return forms | {term.removesuffix(base) + ending for term in terms for ending, base in rules if term.endswith(base)}


def _nltk_corpus(name: str) -> Any:
    import nltk

    corpus = getattr(nltk.corpus, name)
    for may_download in (True, False):
        try:
            corpus.ensure_loaded()
        except LookupError:
            if may_download:
                log.info("Fetching NLTK's %s.", name)
                nltk.download(name, quiet=True, print_error_to=io.StringIO())
        else:
            return corpus
    raise ModelError(
        f"NLTK's {name} data is missing. Run `python -m nltk.downloader {name}`, or set NLTK_DATA to a copy."
    )
