"""Word vectors from a pretrained sentence encoder. Only the trainer uses it, and what it computes is cached."""

import hashlib
import unicodedata
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from moodwire.errors import ModelError
from moodwire.files import replacing

Vectors = NDArray[np.float32]

WORDS_A_STEP = 4096


class _Cached(msgspec.Struct):
    vocabulary: list[str]
    """The encoder's own whole words."""
    phrases: list[str]
    vectors: bytes
    """Half-precision. Fresh vectors are rounded the same way, so that the cache does not change a model."""


def phrase(word: str) -> str:
    """What the encoder reads for a token: an emoji goes by its Unicode name."""
    is_emoji = len(word) == 1 and not word.isalnum() and not word.isascii()
    return unicodedata.name(word, word).lower() if is_emoji else word


class Encoder:
    def __init__(self, name: str, report: Callable[[str], None]) -> None:
        """`name` is a sentence-transformers model on the Hugging Face Hub, or a folder."""
        self._name = name
        self.report = report
        self._path = user_cache_path("moodwire") / f"vectors-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
        try:
            self._cached = msgspec.msgpack.decode(self._path.read_bytes(), type=_Cached)
        except (OSError, msgspec.DecodeError):
            words = sorted(word for word in self._model.tokenizer.get_vocab() if word.isalpha() and len(word) > 2)
            self._cached = _Cached(words, [], b"")

    @property
    def vocabulary(self) -> list[str]:
        return self._cached.vocabulary

    def vectors(self, words: Sequence[str]) -> Vectors:
        cached, wanted = self._cached, list(map(phrase, words))
        missing = sorted(set(wanted) - set(cached.phrases), key=lambda text: (len(text), text))
        for done in range(0, len(missing), WORDS_A_STEP):
            self.report(f"Embedding words (once): {done:,} of {len(missing):,}")
            some = missing[done : done + WORDS_A_STEP]
            cached.vectors += self._model.encode(some, batch_size=256, show_progress_bar=False).astype("<f2").tobytes()
            cached.phrases += some
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._path) as file:
                file.write(msgspec.msgpack.encode(cached))
        rows = {text: row for row, text in enumerate(cached.phrases)}
        matrix = np.frombuffer(cached.vectors, "<f2").reshape(len(rows), -1)
        return matrix[[rows[text] for text in wanted]].astype(np.float32)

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
