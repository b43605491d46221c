"""Where a training's labels come from: a label column, the probabilities in columns `p_LABEL`, or a teacher."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from moodwire.errors import ModelError, SourceError, UsageError
from moodwire.models.classifier import Classifier
from moodwire.models.trainer.corpus import PROBABILITY
from moodwire.posts import Posts, Spelling
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions
from moodwire.sheets import DRAWN, how_drawn

SUM_TOLERANCE = 0.02
"""Probabilities that were rounded to two places still add up to 1 within this."""

POSTS_A_STEP = 256
"""An interruption loses at most so many answers."""
KEY_BYTES = 16


def read_labelled(inputs: Inputs, sources: Iterable[str]) -> Iterator[Posts]:
    """Reads posts with a `truth`. Only those that were labelled by probabilities have columns `p_LABEL`."""
    for source in sources:
        if _has_only_probabilities(source, inputs.options):
            for posts in inputs.read(source, labelled=False):
                yield _from_columns(posts, source, Spelling(inputs.options.label_map))
        else:
            yield from map(without_probabilities, inputs.read(source, labelled=True))


def without_probabilities(posts: Posts) -> Posts:
    return Posts({name: posts.column(name) for name in ("id", "text", "truth")} | {DRAWN: how_drawn(posts)})


def with_probabilities(posts: Posts, labels: Iterable[str], matrix: NDArray[np.float64]) -> Posts:
    """Gives posts their probabilities, and the likeliest label as their truth. A row of zeros gets none."""
    names = np.array([*labels, None], object)
    truths = names[np.where(matrix.any(axis=1), matrix.argmax(axis=1), -1)].tolist()
    columns = {PROBABILITY + name: column for name, column in zip(names[:-1], matrix.T.tolist(), strict=True)}
    return Posts({"id": posts.column("id"), "text": posts.texts, "truth": truths} | columns)


def _has_only_probabilities(source: str, options: SourceOptions) -> bool:
    """Looks at a file's first post. A pipe cannot be read twice, so it needs a label column."""
    if options.label_column or source.startswith("/dev/") or not Path(source).is_file():
        return False
    first = _first_post(source, replace(options, labelled=False))
    return bool(first and len(_columns(first)) > 1 and not _first_post(source, replace(options, labelled=True)))


def _first_post(source: str, options: SourceOptions) -> Posts | None:
    with suppress(SourceError, UsageError):  # the real reading reports it
        return next(iter(Inputs([source], replace(options, limit=1))), None)
    return None


def _columns(posts: Posts) -> list[str]:
    return [name for name in posts.columns if name.lower().startswith(PROBABILITY) and name[len(PROBABILITY) :].strip()]


def _from_columns(posts: Posts, source: str, spelling: Spelling) -> Posts:
    names = _columns(posts)
    given = np.array([_numbers(posts.columns[name]) for name in names]).reshape(len(names), len(posts)).T
    totals = given.sum(axis=1)
    is_sound = (given >= 0).all(axis=1) & ((totals == 0) | (np.abs(totals - 1) <= SUM_TOLERANCE + 1e-9))
    if not is_sound.all():
        row = int(np.argmin(is_sound))
        cells = ", ".join(f"{name} {posts.columns[name][row]!r:.20}" for name in names)
        raise SourceError(
            f"Post {posts.column('id')[row]} of {source} has {cells}. Probabilities must be numbers from 0 to 1 that "
            "add up to 1. Correct the row, or give the file a label column."
        )
    meanings = [spelling.label(name[len(PROBABILITY) :]) or name for name in names]
    labels = sorted(set(meanings))
    return with_probabilities(posts, labels, given @ np.equal.outer(meanings, labels))


def _numbers(column: list[Any]) -> NDArray[np.float64]:
    """Reads a column of probabilities. An empty cell is 0, and one that is no number is NaN."""
    if None not in column:
        with suppress(ValueError):
            return np.array(column, np.float64)
    return np.array([_number(str(cell or "").strip() or "0") for cell in column])


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan


class Teacher:
    """A model that labels the rows for another to learn from.

    Its answers are kept in a file, so that an interrupted run resumes. The file has a digest of each text, and no text.
    """

    def __init__(self, model: Classifier) -> None:
        self.model = model
        self.path = user_cache_path("moodwire") / f"teacher-{hashlib.sha256(model.id.encode()).hexdigest()[:16]}.db"
        self.asked = 0
        self.remembered = 0

    def label(self, batches: Iterable[Posts]) -> Iterator[Posts]:
        """Gives the posts the teacher's probabilities. One that it calls `unknown` has no truth."""
        with closing(self._open()) as answers:
            for posts in batches:
                for start in range(0, len(posts), POSTS_A_STEP):
                    step = posts[start : start + POSTS_A_STEP]
                    yield with_probabilities(step, self.model.labels, self._answer(step, answers))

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
