"""Word vectors from a pretrained sentence encoder, which only the trainer uses, and valences learned from them.

Each word is embedded alone, and emoji by their Unicode names. Names are left out, so that they do not bring the
encoder's opinion of them. What a model learns from the vectors is linear in them, so it folds into each word's own
weights, and serving is still a look-up.
"""

import hashlib
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from moodwire.errors import ModelError
from moodwire.files import replacing
from moodwire.models.trainer.settings import Report

Vectors = NDArray[np.float32]

WORDS_A_STEP = 4096


def phrase(word: str) -> str:
    """What the encoder reads for a token: an emoji goes by its Unicode name."""
    is_emoji = len(word) == 1 and not word.isalnum() and not word.isascii()
    return unicodedata.name(word, word).lower() if is_emoji else word


class Encoder:
    """Embeds words, and keeps their vectors in the user's cache."""

    def __init__(self, name: str, report: Report) -> None:
        """`name` is a sentence-transformers model on the Hugging Face Hub, or a folder."""
        self._name = name
        self.report = report
        self._folder = user_cache_path("moodwire") / f"words-{hashlib.sha256(name.encode()).hexdigest()[:16]}"

    @property
    def vocabulary(self) -> list[str]:
        """The encoder's own whole words."""
        return sorted(word for word in self._model.tokenizer.get_vocab() if word.isalpha() and len(word) > 2)

    def vectors(self, words: Sequence[str]) -> Vectors:
        """Embeds each word alone. The cache has a file for each step, in half precision."""
        wanted, known = list(map(phrase, words)), dict[str, Vectors]()
        for path in sorted(self._folder.glob("*.npz")):
            with np.load(path) as cached:
                known.update(zip(cached["words"].tolist(), cached["vectors"], strict=True))
        missing = sorted(set(wanted) - known.keys(), key=lambda text: (len(text), text))
        for done in range(0, len(missing), WORDS_A_STEP):
            self.report(f"Embedding words (once): {done:,} of {len(missing):,}")
            some = missing[done : done + WORDS_A_STEP]
            vectors = self._model.encode(some, batch_size=256, show_progress_bar=False).astype(np.float16)
            self._folder.mkdir(parents=True, exist_ok=True)
            with replacing(self._folder / f"{hashlib.sha256(vectors).hexdigest()[:16]}.npz") as file:
                np.savez(file, words=some, vectors=vectors)
            known.update(zip(some, vectors, strict=True))
        return np.array([known[text] for text in wanted]).astype(np.float32)

    @cached_property
    def _model(self) -> Any:
        self.report(f"Loading {self._name}")
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise ModelError(
                "Word vectors need the encoder. In the moodwire checkout: pip install '.[vectors]'"
            ) from error
        try:
            return SentenceTransformer(self._name, device="cpu")
        except (OSError, ValueError) as error:
            raise ModelError(f"Cannot load the encoder {self._name}. Check its name and the network.") from error


DIMENSIONS = 256
WHITENING = 0.25
"""Each direction is divided by its variance to this power: half-way to making them all equal."""
EMOJI = (*range(0x2600, 0x27C0), *range(0x1F300, 0x1FB00))

HIDDEN_UNITS = 2048
UNLISTED_WEIGHT = 0.25
"""Most words outside the lexicon are neutral, but not all: they aim at 0 with this much weight."""
RIDGE = 30.0
ROWS_A_STEP = 8192


def common_words(encoder: Encoder, english: bool) -> list[str]:
    """Words that deserve a vector even if the corpus lacks them."""
    emoji = [chr(point) for point in EMOJI if unicodedata.category(chr(point)) == "So"]
    return emoji + [word for word in encoder.vocabulary if english and word.isascii()]


def shortened(vectors: Vectors) -> Vectors:
    """The main directions only, at an average length of one."""
    centred = vectors - vectors.mean(axis=0)
    variances, directions = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    scaled = directions[:, -DIMENSIONS:] / np.maximum(variances[-DIMENSIONS:], 1e-9) ** WHITENING
    short = centred @ scaled.astype(np.float32)
    return np.asarray(short / np.linalg.norm(short, axis=1).mean(), np.float32)


def learned_valence(vectors: Vectors, listed: Mapping[int, float]) -> NDArray[np.float64]:
    """A valence for each row of `vectors`, from the `listed` ones: ridge regression on a layer of random units.

    Each word's estimate is the one that a fit without it would give. A listed word gets the mean of that and its own.
    """
    targets, weights = np.zeros(len(vectors)), np.full(len(vectors), UNLISTED_WEIGHT, np.float32)
    targets[list(listed)], weights[list(listed)] = list(listed.values()), 1
    random = np.random.default_rng(0)
    layer, offsets = (
        random.standard_normal(size, np.float32) for size in ((vectors.shape[1], HIDDEN_UNITS), HIDDEN_UNITS)
    )
    steps = [slice(start, start + ROWS_A_STEP) for start in range(0, len(vectors), ROWS_A_STEP)]

    def units(step: slice) -> Vectors:
        hidden = np.maximum(vectors[step] @ layer + offsets / 2, 0) / np.float32(np.sqrt(HIDDEN_UNITS / 16))
        return np.hstack([vectors[step] * 4, hidden])

    size = vectors.shape[1] + HIDDEN_UNITS
    gram, pull = RIDGE * np.eye(size), np.zeros(size)
    for step in steps:
        rooted = units(step) * np.sqrt(weights[step, np.newaxis])
        gram += rooted.T @ rooted
        pull += rooted.T @ (targets[step] * np.sqrt(weights[step]))
    inverse = np.linalg.inv(gram)
    estimates = np.empty(len(vectors))
    for step in steps:
        found = units(step)
        leverage = weights[step] * np.einsum("ij,ij->i", found @ inverse.astype(np.float32), found)
        estimates[step] = (found @ (inverse @ pull) - leverage * targets[step]) / (1 - leverage)
    return np.where(weights == 1, (estimates + targets) / 2, estimates)
