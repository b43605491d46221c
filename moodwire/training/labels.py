"""Reading a source's labels: from its label column, or else from the probabilities in its columns `p_LABEL`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.errors import SourceError, UsageError
from moodwire.models.trainer.corpus import PROBABILITY
from moodwire.posts import Posts, Spelling
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions
from moodwire.sheets import DRAWN, how_drawn

SUM_TOLERANCE = 0.02
"""Probabilities that were rounded to two places still add up to 1 within this."""


def read_labelled(inputs: Inputs, sources: Iterable[str]) -> Iterator[Posts]:
    """Posts with a `truth`. Only those that were labelled by probabilities have columns `p_LABEL`."""
    for source in sources:
        if _has_only_probabilities(source, inputs.options):
            for posts in inputs.read(source, labelled=False):
                yield _from_columns(posts, source, Spelling(inputs.options.label_map))
        else:
            yield from map(without_probabilities, inputs.read(source, labelled=True))


def without_probabilities(posts: Posts) -> Posts:
    return Posts({name: posts.column(name) for name in ("id", "text", "truth")} | {DRAWN: how_drawn(posts)})


def with_probabilities(posts: Posts, labels: Iterable[str], matrix: NDArray[np.float64]) -> Posts:
    """The likeliest label becomes the truth. A row of zeros gets none."""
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
    """An empty cell is 0, and one that is no number is NaN."""
    if None not in column:
        with suppress(ValueError):
            return np.array(column, np.float64)
    return np.array([_number(str(cell or "").strip() or "0") for cell in column])


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan
