"""Finds the phrases of English texts that could name a theme."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import polars as pl

LONGEST_TEXT = 1000
SHORTEST_IN_TAG = 3
FIRST_NAME_SHARE = 0.4
PARTICLES = ["no", "on", "off"]
"""May start a phrase of two words, as in `on hold`."""
CONNECTORS = ["a", "and", "at", "for", "in", "my", "not", "of", "on", "our", "the", "to"]
"""May stand in the middle of three words, as in `waste of time`."""

# Links, handles, HTML entities, placeholders like {link} and punctuation are tokens too. No phrase reaches across one.
_TOKEN = r"https?://\S+|@\w+|&\w+;|[^\w\s]*[{<\[]\w+[}>\]]|#?\w+(?:['-]\w+)*|[^\w\s]+"
_WORD = r"^#?\w[\w'-]{0,29}$"


def phrases_in(texts: pl.Series, ignore: Iterable[str]) -> pl.DataFrame:
    """Each `phrase` with the `row` of each text that has it.

    A phrase is made of content words, and a hashtag stands alone. No phrase has a word that only carries a mood,
    or a word of `ignore`.
    """
    token = pl.col("token")
    spelled = token.str.head(LONGEST_TEXT).str.to_lowercase().str.replace_all("’", "'", literal=True) + " ."
    tokens = pl.DataFrame({"token": texts}).with_row_index("row").with_columns(spelled.str.extract_all(_TOKEN))
    tokens = tokens.explode("token")
    words = tokens.join(_vocabulary(tokens, ignore), "token", maintain_order="left").lazy()
    word, content, joins = pl.col("word"), pl.col("content"), pl.col("content") & ~token.str.starts_with("#")
    words = words.with_columns(second=word.shift(-1), third=word.shift(-2))
    spans = [
        (content & ~word.is_in(_listed("vague-words")), ["word"]),
        ((joins | token.is_in(PARTICLES)) & joins.shift(-1), ["word", "second"]),
        (joins & (joins | token.is_in(CONNECTORS)).shift(-1) & joins.shift(-2), ["word", "second", "third"]),
    ]
    found = [words.filter(fits).select("row", phrase=pl.concat_str(parts, separator=" ")) for fits, parts in spans]
    return pl.concat(found).unique().collect()


def _vocabulary(tokens: pl.DataFrame, ignore: Iterable[str]) -> pl.DataFrame:
    """Each distinct `token` with its `word`, and whether that is a `content` word."""
    terms = [term.lower() for term in ignore]
    own = list({word for term in terms for word in [*re.findall(r"\w+", term), re.sub(r"\W", "", term)]})
    in_tags = pl.Series([term for term in own if len(term) >= SHORTEST_IN_TAG], dtype=pl.String)
    token = pl.col("token")
    word, is_tag = token.str.strip_prefix("#"), token.str.starts_with("#")
    # A word that mostly comes just before a term is part of its name, as David is of Cameron's.
    precedes = token.shift(-1).str.strip_suffix("'s").is_in(own)
    distinct = tokens.with_columns(precedes=precedes).group_by("token").agg(pl.col("precedes").mean())
    is_own = (pl.col("precedes").fill_null(0) >= FIRST_NAME_SHARE) | (
        is_tag & word.str.contains_any(pl.lit(in_tags).implode())
    )
    is_left_out = is_own | word.str.strip_suffix("'s").is_in([*own, *_listed("mood-words")])
    is_allowed = token.str.contains(_WORD) & ~is_left_out
    is_content = (
        is_allowed
        & ~word.str.strip_suffix("'s").is_in(_listed("stopwords"))
        & word.str.contains(r"\p{L}.*\w|\w.*\p{L}")
    )
    return distinct.select("token", word=word, content=is_content)


@cache
def _listed(name: str) -> list[str]:
    lines = (files(__package__) / "data" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [word for line in lines if not line.startswith("#") for word in line.split()]
