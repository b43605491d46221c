"""A model that labels the rows for another to learn from. Its answers are kept, so an interrupted run resumes."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from moodwire.errors import ModelError
from moodwire.models.classifier import Classifier
from moodwire.posts import Posts
from moodwire.training.labels import with_probabilities

POSTS_A_STEP = 256
"""An interruption loses at most so many answers."""
KEY_BYTES = 16


class Teacher:
    """The file of answers has a digest of each text, and no text."""

    def __init__(self, model: Classifier) -> None:
        self.model = model
        self.path = user_cache_path("moodwire") / f"teacher-{hashlib.sha256(model.id.encode()).hexdigest()[:16]}.db"
        self.asked = 0
        self.remembered = 0

    def label(self, batches: Iterable[Posts]) -> Iterator[Posts]:
        """The posts with the teacher's probabilities. One that it calls `unknown` has no truth."""
        with closing(self._open()) as answers:
            for posts in batches:
                steps = (posts[start : start + POSTS_A_STEP] for start in range(0, len(posts), POSTS_A_STEP))
                matrix = np.concatenate([self._answer(step, answers) for step in steps])
                yield with_probabilities(posts, self.model.labels, matrix)

    def _open(self) -> sqlite3.Connection:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            answers = sqlite3.connect(self.path, timeout=60)
            answers.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS answers_v1 (key BLOB PRIMARY KEY, probabilities BLOB) WITHOUT ROWID"
            )
        except (OSError, sqlite3.Error) as error:
            raise ModelError(
                f"Cannot keep the teacher's answers in {self.path}: {error}. "
                "Delete that file, or set XDG_CACHE_HOME to a folder that can be written."
            ) from error
        return answers

    def _answer(self, posts: Posts, answers: sqlite3.Connection) -> NDArray[np.float64]:
        keys = list(map(_key, posts.texts, posts.column("lang")))
        known = dict(answers.execute(f"SELECT * FROM answers_v1 WHERE key IN ({','.join('?' * len(keys))})", keys))
        missing = [row for row, key in enumerate(keys) if key not in known]
        if missing:
            asked = posts.take(missing)
            found = self.model.predict(asked.texts, asked.columns.get("lang"))
            matrix = np.where(found.codes[:, np.newaxis] < 0, 0, found.probabilities).astype("<f8")
            fresh = {keys[row]: chances.tobytes() for row, chances in zip(missing, matrix, strict=True)}
            with answers:
                answers.executemany("INSERT OR REPLACE INTO answers_v1 VALUES (?, ?)", fresh.items())
            known |= fresh
        self.asked += len(missing)
        self.remembered += len(keys) - len(missing)
        return np.frombuffer(b"".join(known[key] for key in keys), "<f8").reshape(len(keys), -1)


def _key(text: str, lang: str | None) -> bytes:
    return hashlib.blake2b(f"{lang or ''}\0{text}".encode(), digest_size=KEY_BYTES).digest()
