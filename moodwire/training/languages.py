"""The command that adds languages to a network, from word lists and labelled rows in folders.

python -m moodwire.training.languages nl sv --data FOLDER -o more.model
"""

import bz2
import csv
import sys
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import click
import numpy as np

from moodwire.errors import MissingLibraryError, ModelError, MoodwireError, SourceError
from moodwire.models import file as model_file
from moodwire.models.model import Model
from moodwire.models.trainer.census import ENGLISH, RANK_OFFSET, TOP_WORD_RATE
from moodwire.models.trainer.lists import read_groups, read_lines
from moodwire.models.trainer.network.dictionary import Language, Rates
from moodwire.models.trainer.network.learner import require_torch
from moodwire.models.trainer.vectors import Encoder, Vectors

ENCODER = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
RATED_WORDS, RATED_OTHER_WORDS = 100_000, 20_000
TWINS = {"id": "ms"}
"""Languages that words cannot tell apart. A post in the second is labelled, unless its `lang` says what it is."""
MOST_POSTS, MADE_UP_POSTS, LONGEST_MADE_UP = 1_200_000, 600_000, 16


def word_rates(code: str, folders: Sequence[Path], most: int = RATED_WORDS) -> Rates:
    """Reads CODE.txt, which has words with the commonest first, or else wordfreq's list."""
    if paths := _files(folders, f"{code}.txt"):
        return _by_rank(paths[0].read_text(encoding="utf-8-sig").casefold().split()[:most])
    import wordfreq

    if code not in wordfreq.available_languages():
        raise SourceError(f"There is no word list for {code!r}. Put one in {code}.txt, with the commonest words first.")
    return dict(islice(wordfreq.get_frequency_dict(code).items(), most))


def other_rates(codes: set[str]) -> list[Rates]:
    """The word lists of the languages that are to stay unknown."""
    import wordfreq

    known, listed = codes | {TWINS.get(code) for code in codes}, wordfreq.available_languages().keys()
    short = read_groups("common-words.txt")
    return [
        *(word_rates(code, (), RATED_OTHER_WORDS) for code in sorted(listed - known)),
        *(_by_rank(short[code]) for code in sorted(short.keys() - listed - known)),
    ]


def read_language(code: str, folders: Sequence[Path], labels: tuple[str, ...]) -> Language:
    corrections = [line for path in _files(folders, f"{code}-names.txt") for line in read_lines(path)]
    corpora = [_read_rows(path, labels) for path in _files(folders, f"{code}-*.csv")]
    return Language(code, word_rates(code, folders), corpora, corrections)


def english_posts(path: Path | None, rates: Rates) -> list[str]:
    """Draws texts from a file's column `text`. Without a file, they are random English words."""
    random = np.random.default_rng(0)
    if path:
        (texts,) = _read_columns(path, "text")
        return [texts[at] for at in random.permutation(len(texts))[:MOST_POSTS].tolist()]
    weights, lengths = np.array(list(rates.values())) ** 0.8, random.integers(1, LONGEST_MADE_UP, MADE_UP_POSTS)
    words = iter(random.choice(np.array(list(rates), object), lengths.sum(), p=weights / weights.sum()))
    return [" ".join(islice(words, length)) for length in lengths.tolist()]


def with_languages(base: Model, codes: Sequence[str], folders: Sequence[Path], posts: Path | None) -> Model:
    require_torch()
    from moodwire.models.trainer.network.languages import add_languages, require_english_network

    require_english_network(base)
    if repeated := set(codes) & set(base.languages):
        raise ModelError(
            f"The model reads {min(repeated)} already. To improve it, adapt it with `moodwire train --from`."
        )
    try:
        others = other_rates({*codes, *base.languages})
    except ImportError as error:
        raise MissingLibraryError("Adding a language needs wordfreq: pip install 'moodwire[languages]'") from error
    known = {code: word_rates(code, folders) for code in base.languages}
    added = [read_language(code, folders, base.labels) for code in sorted(set(codes))]
    texts = english_posts(posts, known[ENGLISH])
    return add_languages(base, known, added, others, texts, Encoder(ENCODER, _show), _show)


def _read_rows(path: Path, labels: tuple[str, ...]) -> tuple[list[str], Vectors]:
    texts, cells = _read_columns(path, "text", "label")
    truths = [cell.strip().lower() for cell in cells]
    if not set(truths) <= set(labels):
        raise SourceError(f"{path} must have only the labels {', '.join(labels)}.")
    return texts, np.equal.outer(truths, labels).astype(np.float32)


def _read_columns(path: Path, *names: str) -> list[list[str]]:
    try:
        with (bz2.open if path.suffix == ".bz2" else open)(path, "rt", encoding="utf-8-sig", newline="") as file:
            rows = [[row[name] for name in names] for row in csv.DictReader(file, restval="")]
    except (KeyError, UnicodeError, csv.Error):
        rows = []
    if not rows:
        raise SourceError(f"{path} must be CSV in UTF-8, with rows under the heading {','.join(names)}.")
    return list(map(list, zip(*rows, strict=True)))


def _files(folders: Sequence[Path], pattern: str) -> list[Path]:
    return [path for folder in folders for path in sorted(folder.glob(pattern))]


def _by_rank(words: list[str]) -> Rates:
    return {word: TOP_WORD_RATE / (rank + RANK_OFFSET) for rank, word in enumerate(dict.fromkeys(words))}


def _show(stage: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"\r{stage:<70}", nl=False, err=True)


@click.command()
@click.argument("codes", nargs=-1, required=True)
@click.option("--from", "base", default="default", help="The network to start from: `default`, or a file.")
@click.option(
    "--data",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with CODE.txt, CODE-*.csv or CODE-names.txt.",
)
@click.option(
    "--posts",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A CSV file of English posts to practise on.",
)
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path))
def command(codes: tuple[str, ...], base: str, data: tuple[Path, ...], posts: Path | None, output: Path) -> None:
    """Add the languages with these CODES to a network."""
    try:
        model = with_languages(model_file.named(base), codes, data, posts)
        model.save(output)
    except MoodwireError as error:
        raise click.ClickException(str(error)) from error
    _show("")
    click.echo(f"Wrote {output}, model {model.id}, which reads {', '.join(model.languages)}.")


if __name__ == "__main__":
    command()
