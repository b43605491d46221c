"""The layout of a model file. docs/text.md describes it for other readers."""

import hashlib
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from moodwire.models.checks import require
from moodwire.models.scorers.classic import ClassicPipeline
from moodwire.models.scorers.linear import Linear
from moodwire.models.scorers.neighbours import Neighbours, Voting
from moodwire.models.text.alphabet import Alphabet
from moodwire.models.text.features import WORD
from moodwire.models.text.pipeline import TextPipeline, TextSettings

FORMAT = "moodwire model"
VERSION = 1
SIGNATURE = msgspec.msgpack.encode("format") + msgspec.msgpack.encode(FORMAT)
"""What follows the first byte of a model file, in every version."""
ID_DIGITS = 12
NEIGHBOUR_ARRAYS = ("feature_weights", "starts", "posting_rows", "posting_values", "classes", "say")
ARRAY_TYPES = {"|u1", "|i1", "<u2", "<i4", "<u4", "<u8", "<f4"}


class Header(msgspec.Struct):
    format: str
    version: int


class Envelope(Header):
    checksum: str
    content: memoryview


class Array(msgspec.Struct, forbid_unknown_fields=True):
    type: str
    shape: tuple[int, ...]
    data: memoryview


class StoredPipeline(msgspec.Struct, forbid_unknown_fields=True, tag="scanner"):
    settings: TextSettings
    pages: Array
    characters: Array
    all_scripts: tuple[str, ...]
    scripts: tuple[str, ...]
    new_word_foreignness: float
    terms: tuple[str, ...]
    word_keys: Array
    words: dict[str, Array]
    pair_keys: Array
    vector_count: int


class StoredClassic(msgspec.Struct, forbid_unknown_fields=True, tag="classic"):
    terms: tuple[str, ...]
    stopwords: tuple[str, ...]
    lemmas: dict[str, str]


class StoredLinear(msgspec.Struct, forbid_unknown_fields=True, tag="linear"):
    weights: Array
    bias: Array
    counts: Array | None


class StoredNeighbours(msgspec.Struct, forbid_unknown_fields=True, tag="neighbours"):
    voting: Voting
    class_count: int
    arrays: dict[str, Array]
    texts: tuple[str, ...] | None


class Content(msgspec.Struct, forbid_unknown_fields=True):
    algorithm: str
    recipe: str
    labels: tuple[str, ...]
    languages: tuple[str, ...]
    provenance: dict[str, Any]
    text: StoredPipeline | StoredClassic
    scorer: StoredLinear | StoredNeighbours
    seen: Array


def checksum(content: bytes | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()


def seal(content: Content) -> bytes:
    packed = msgspec.msgpack.encode(content)
    return msgspec.msgpack.encode(Envelope(FORMAT, VERSION, checksum(packed), memoryview(packed)))


def content_id(sealed: bytes) -> str:
    return msgspec.msgpack.decode(sealed, type=Envelope).checksum[:ID_DIGITS]


def store(array: NDArray[Any]) -> Array:
    return Array(array.dtype.str, array.shape, memoryview(array.tobytes()))


def restore(array: Array) -> NDArray[Any]:
    """A copy, so that it is aligned and the file's bytes can be let go."""
    require(array.type in ARRAY_TYPES, f"an array has the type {array.type!r}")
    return np.frombuffer(array.data, array.type).reshape(array.shape).copy()


def store_pipeline(pipeline: TextPipeline | ClassicPipeline) -> StoredPipeline | StoredClassic:
    if isinstance(pipeline, ClassicPipeline):
        return StoredClassic(pipeline.terms, pipeline.stopwords, pipeline.lemmas)
    return StoredPipeline(
        settings=pipeline.settings,
        pages=store(pipeline.alphabet.pages),
        characters=store(pipeline.alphabet.rows),
        all_scripts=pipeline.alphabet.scripts,
        scripts=pipeline.scripts,
        new_word_foreignness=pipeline.new_word_foreignness,
        terms=pipeline.terms,
        word_keys=store(pipeline.word_keys),
        words={name: store(pipeline.words[name]) for name in WORD.names or ()},
        pair_keys=store(pipeline.pair_keys),
        vector_count=pipeline.vector_count,
    )


def restore_pipeline(stored: StoredPipeline | StoredClassic, recipe: str) -> TextPipeline | ClassicPipeline:
    if isinstance(stored, StoredClassic):
        return ClassicPipeline(recipe, stored.terms, stored.stopwords, stored.lemmas)
    word_keys = restore(stored.word_keys)
    words = np.zeros(word_keys.size, WORD)
    require(tuple(stored.words) == WORD.names, "words have the wrong columns")
    for name, array in stored.words.items():
        column = restore(array)
        require((column.dtype, column.shape) == (WORD[name], words.shape), f"the words' {name} column does not fit")
        words[name] = column
    return TextPipeline(
        settings=stored.settings,
        alphabet=Alphabet(restore(stored.pages), restore(stored.characters), stored.all_scripts),
        scripts=stored.scripts,
        new_word_foreignness=stored.new_word_foreignness,
        terms=stored.terms,
        word_keys=word_keys,
        words=words,
        pair_keys=restore(stored.pair_keys),
        vector_count=stored.vector_count,
    )


def store_scorer(scorer: Linear | Neighbours) -> StoredLinear | StoredNeighbours:
    if isinstance(scorer, Linear):
        counts = None if scorer.counts is None else store(scorer.counts)
        return StoredLinear(store(scorer.weights), store(scorer.bias), counts)
    arrays = {name: store(getattr(scorer, name)) for name in NEIGHBOUR_ARRAYS}
    return StoredNeighbours(scorer.voting, scorer.class_count, arrays, scorer.texts)


def restore_scorer(stored: StoredLinear | StoredNeighbours) -> Linear | Neighbours:
    if isinstance(stored, StoredLinear):
        return Linear(restore(stored.weights), restore(stored.bias), restore(stored.counts) if stored.counts else None)
    require(tuple(stored.arrays) == NEIGHBOUR_ARRAYS, "the index has the wrong arrays")
    arrays = {name: restore(array) for name, array in stored.arrays.items()}
    return Neighbours(stored.voting, stored.class_count, texts=stored.texts, **arrays)
