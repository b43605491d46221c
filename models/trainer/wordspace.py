"""From an encoder: a short vector for each word, and a valence for words that the lexicon lacks."""

import unicodedata
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from moodwire.models.trainer.encoder import Encoder, Vectors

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
