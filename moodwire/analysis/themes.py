"""Themes: the few subjects that account for most of a label's posts.

The distinct texts of a sample are rows of stems, weighted by TF-IDF. Non-negative matrix factorisation finds the groups
of stems that occur together, and a post belongs to the group that it is closest to. No model is needed, so it works in
any language.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from moodwire.analysis.figures import Theme
from moodwire.analysis.filter import Filter
from moodwire.analysis.frame import CLUSTER, Frame, sample
from moodwire.words import WORD, Vocabulary

MOST_THEMES = 12
SPARE_PARTS, TEXTS_A_SPARE = 6, 200
"""More parts are fitted than themes are wanted, as some are merged, and some gather what fits nowhere else."""
LEAST_FOCUS = 0.5
"""A part is about one subject if its three heaviest stems carry this much of its squared weight."""
LEAST_SHARED, CORE_CLOSENESS = 0.3, 0.05
"""A part is no theme unless this share of its closer posts have one same stem. No name would be true of them."""
SAMPLED_POSTS = 30_000
"""These are shared out among the labels."""
FEWEST_SAMPLED = 3000
LONGEST_TEXT = 1000
FEWEST_TEXTS, TEXTS_A_THEME, TEXTS_A_STEM = 3, 10, 2000
"""A stem counts if it is in three texts, and in one of every 2,000."""
TOKENS_A_WORD = 200_000
"""A word that is rarer than one in so many is not looked at."""
SMALLEST_THEME = 0.02
"""A theme has this share of the texts, or else ten of them."""
ROUNDS = 30
LEAST_CLOSENESS = 0.02
"""A post is in no theme unless its cosine with one is above this."""
SAME_POSTS, WIDESPREAD = 0.7, 0.3
"""Two parts are one theme if so many posts of each have one stem, unless that is widespread among the label's texts."""
EVERYWHERE = 0.2
"""A stem that is in this share of the texts, whatever their label, is what all of them are about. It makes no theme,
and at twice that share it is no part of a theme's name either."""
NAME_EVERYWHERE = 0.01
"""The same for a hashtag or a proper name, which then says who or what the posts are about, and not why."""
NAME_SHARE = 0.4
"""A word is a proper name if it has a capital this often in mid-sentence, in a language whose nouns have none."""
TEXTS_FOR_NAMES = 8000
FIRST_NAME_SHARE, IN_NAME_SHARE = 0.4, 0.6
"""A word is part of a name if it so often comes just before a term, or so often on either side of a proper name."""
SHORTEST_IN_TAG = 3
TERMS, LEAST_TERM_WEIGHT, LEAST_MAIN_WEIGHT, LEAST_FORM_SHARE = 6, 0.2, 0.8, 0.1
NAMING_SHARE = 0.12
"""A phrase names a theme if it is in this share of the posts with its main word: `on hold` says more than `hold`.
A phrase of three words needs half as many again."""
EXAMPLES = 3
PARTICLES = ["no", "on", "off"]
"""May start a phrase of two words, as in `on hold`."""

# Links, handles, HTML entities, placeholders like {link} and punctuation are tokens too. No phrase reaches across one.
_TOKEN = rf"https?://\S+|@\w+|&#?\w+;|[^\w\s]*[{{<\[]\w+[}}>\]]|#?(?:{WORD})|[^\w\s]+"
_OPENERS = r"(?:^|[.!?:\n])\W*\w+|(?:@|https?:)\S+\W+\w+"
"""Words whose capital says nothing: the first of a sentence, or the first after a handle or a link."""
_IS_WORD = re.compile(r"(?=.*[^\W\d_])\w[\w'\u0300-\u0dff-]{1,29}|[\u4e00-\u9fff]")
_ENDING = r"^[\p{Hiragana}--[がはをのにもでとだ]]"
"""Hiragana that is no particle. One kanji before it is the root of a verb, and no word that could name a theme."""
_UNSPACED = re.compile(r"(?<=[\u3040-\u9fff]) | (?=[\u3040-\u9fff])|(?<=') ")
"""A space between words that are written without one: in Japanese, and after an elision."""

Matrix = NDArray[np.float32]


@dataclass
class _Fit:
    """The themes of one label."""

    weights: Matrix
    """Each stem's IDF, or 0 if it is left out."""
    parts: Matrix
    """A column of unit length for each group of stems."""
    phrases: list[str | None]
    """The theme that each part belongs to."""
    terms: dict[str, list[str]]


class Themes:
    def __init__(
        self, frame: Frame, labels: Sequence[str], ignore: Iterable[str] = (), most: int = MOST_THEMES,
        toward_topics: bool = False, counted: pl.Expr | bool = True,
    ) -> None:  # fmt: skip
        """Finds each label's themes in a sample of a frame with `text`, `label` and `cluster`.

        No theme has a word of `ignore`, such as a topic's own terms. With `toward_topics`, a post is also read under
        any other label that it has toward a topic, so that `of_topic` can count it there. Posts that are not
        `counted`, such as those of a span to compare with, only help to find the themes.
        """
        self.labels, posts = labels, frame.lazy().with_columns(is_own=True, is_counted=counted)
        if toward_topics:
            toward = pl.col("topics").list.eval(pl.element().struct["label"]).list.unique()
            again = posts.filter(pl.col("topics").list.len() > 1).with_columns(other=toward).explode("other")
            again = again.with_columns(pl.col("other").cast(pl.Categorical)).filter(pl.col("other") != pl.col("label"))
            posts = pl.concat([posts, again.with_columns(label="other", is_own=False).drop("other")])
        posts = posts.filter(pl.col("label").is_in(labels))
        sizes = dict(posts.group_by("label").len().collect().iter_rows())
        size = max(SAMPLED_POSTS // max(len(sizes), 1), FEWEST_SAMPLED)
        drawn = sample(posts, size, by="label").with_columns(pl.col("text").str.head(LONGEST_TEXT))
        # Of a text's copies the shortest is read, which is no repost. The order of the input makes no difference.
        drawn = drawn.sort("cluster", pl.col("text").str.len_bytes(), "text")
        texts = drawn.unique(["cluster", "label"], keep="first", maintain_order=True).select("text", "label", "cluster")
        tokens = _tokens(texts["text"])
        self._vocabulary = _vocabulary(tokens, ignore, _proper_names(texts["text"]))
        tokens = tokens.join(self._vocabulary, "token", how="left", maintain_order="left")
        counts = self._counts(tokens, len(texts))
        self._fits: dict[str, _Fit] = {}
        with threadpool_limits(1, "blas"):  # more threads only spin on matrices so small
            for label in labels:
                is_own = texts["label"] == label
                others = (~texts["cluster"].is_in(texts["cluster"].filter(is_own).implode())).arg_true().to_numpy()
                self._fits[label] = _fit(counts, is_own.arg_true().to_numpy(), counts[others], tokens, most)
        self._scales = {label: sizes[label] / count for label, count in drawn["label"].value_counts().iter_rows()}
        self._drawn = drawn.join(
            self._assigned(texts, counts).drop("text"), ["cluster", "label"], maintain_order="left"
        )
        self._drawn = self._drawn.filter("is_counted").drop("is_counted")
        self.sample = self._drawn.filter("is_own").drop("is_own")
        """The sampled posts, each with its `theme` and its `closeness` to that."""

    def phrases(self, label: str) -> list[str]:
        return list(self._fits[label].terms)

    def of(self, label: str, where: pl.Expr | None = None) -> list[Theme]:
        """A label's themes, the largest first: in all its posts, or in those `where` something holds."""
        return self._listed(label, self.sample if where is None else self.sample.filter(where))

    def of_topic(self, label: str, topic: str) -> list[Theme]:
        """The themes of the posts that have this label toward a topic."""
        return self._listed(label, self._drawn.filter(Filter((label,), (topic,)).expr()))

    def _listed(self, label: str, posts: pl.DataFrame) -> list[Theme]:
        posts, scale = posts.filter(pl.col("label") == label), self._scales.get(label, 1)
        sizes = posts.drop_nulls("theme").group_by("theme").len().sort("len", "theme", descending=[True, False])
        examples = dict(typical(posts).group_by("theme").agg(pl.col("text").head(EXAMPLES)).iter_rows())
        return [
            Theme(phrase, round(count * scale), count / len(posts), self._fits[label].terms[phrase], examples[phrase])
            for phrase, count in sizes.iter_rows()
        ]

    def split(self, label: str, name: pl.Expr) -> dict[str, dict[Any, int]]:
        """For each of a label's themes, its number of posts with each value of `name`, which may be a list."""
        named = self.sample.filter(pl.col("label") == label).select("theme", name=name)
        named = named.explode("name") if isinstance(named.schema["name"], pl.List) else named
        found = defaultdict[str, dict[Any, int]](dict)
        for phrase, value, count in named.drop_nulls().group_by("theme", "name").len().sort("name").iter_rows():
            found[phrase][value] = round(count * self._scales[label])
        return found

    @property
    def is_sample(self) -> bool:
        return any(scale > 1 for scale in self._scales.values())

    def assign(self, posts: pl.DataFrame) -> pl.DataFrame:
        """Gives any posts with `text` and `label` their `theme`, or null, and their `closeness` to it."""
        tokens = _tokens(posts["text"]).join(self._vocabulary, "token")
        return self._assigned(posts, self._counts(tokens, len(posts)))

    def expr(self) -> pl.Expr:
        """Each post's theme, for a lazy frame."""

        def themes(posts: pl.Series) -> pl.Series:
            return self.assign(posts.struct.unnest())["theme"]

        return pl.struct("text", "label").map_batches(themes, pl.String, is_elementwise=True)

    def _counts(self, tokens: pl.DataFrame, texts: int) -> csr_array:
        """A row for each text, with a one for each stem that it has."""
        cells = tokens.select("row", "stem").drop_nulls().unique().to_numpy().T.astype(np.int32)
        shape = texts, self._vocabulary["stem"].drop_nulls().n_unique()
        return csr_array((np.ones(cells.shape[1], np.float32), tuple(cells)), shape)

    def _assigned(self, posts: pl.DataFrame, counts: csr_array) -> pl.DataFrame:
        themes, closeness = pl.Series(dtype=pl.String).clear(len(posts)), np.zeros(len(posts))
        for label, fit in self._fits.items():
            rows = (posts["label"] == label).arg_true().to_numpy()
            if fit.terms and len(rows):
                parts, closeness[rows] = _closest(_unit_rows(counts[rows], fit.weights), fit.parts)
                themes.scatter(rows, pl.Series([*fit.phrases, None], dtype=pl.String).gather(parts))
        return posts.with_columns(theme=themes, closeness=closeness)


def typical(posts: pl.DataFrame) -> pl.DataFrame:
    """The distinct texts of some assigned posts that have a theme. Those that show theirs best come first."""
    text = pl.col("text")
    shows = (
        text.str.to_lowercase().str.contains(pl.col("theme"), literal=True),
        text.str.len_chars().is_between(40, 240),
    )
    own = posts.drop_nulls("theme").unique("cluster", keep="first", maintain_order=True)
    sureness = pl.col("confidence") if "confidence" in posts.columns else 1
    return own.sort(*shows, pl.col("closeness") * sureness, descending=True, maintain_order=True)


def find_themes(
    texts: Sequence[str], others: Sequence[str], ignore: Iterable[str] = (), most: int = MOST_THEMES
) -> list[Theme]:
    """The themes of some texts. Words that are just as common in the `others` make none."""
    labels = ["texts"] * len(texts) + ["others"] * len(others)
    posts = pl.DataFrame({"text": [*texts, *others], "label": labels}, {"text": pl.String, "label": pl.Categorical})
    return Themes(posts.with_columns(cluster=CLUSTER), ["texts", "others"], ignore, most).of("texts")


def _tokens(texts: pl.Series) -> pl.DataFrame:
    """Each `token` of each `row` in order, and a full stop after each text."""
    spelled = pl.col("token").str.head(LONGEST_TEXT).str.to_lowercase().str.replace_all("’", "'", literal=True) + " ."
    rows = pl.DataFrame({"token": texts}).with_row_index("row")
    return rows.with_columns(spelled.str.extract_all(_TOKEN)).explode("token")


def _proper_names(texts: pl.Series) -> set[str]:
    """The words that often have a capital in mid-sentence, in lower case. Texts that shout are not looked at."""
    calm = texts.filter(texts.str.contains(r"\b\p{Ll}+ \p{Ll}"))
    words = calm.gather_every(len(calm) // TEXTS_FOR_NAMES + 1).str.replace_all(_OPENERS, " ").str.extract_all(r"\w+")
    word = pl.col("word")
    capitals = words.explode().drop_nulls().to_frame("word").group_by(word.str.to_lowercase().alias("name"))
    shares = capitals.agg(word.str.contains(r"^\p{Lu}").mean())
    return set(shares.filter(word >= NAME_SHARE)["name"]) - {"i"}


def _vocabulary(tokens: pl.DataFrame, ignore: Iterable[str], names: set[str]) -> pl.DataFrame:
    """Each `token` that may stand in a phrase, as a `word`. Those that can be a subject have their `stem`'s number."""
    terms = [term.lower() for term in ignore]
    own = {word for term in terms for word in [*re.findall(r"\w+", term), re.sub(r"\W", "", term)]}
    in_tags = [word for word in own if len(word) >= SHORTEST_IN_TAG]
    bare = pl.col("token").str.strip_suffix("'s")
    marked = tokens.with_columns(term=bare.is_in(own), name=bare.is_in(names), ending=bare.str.contains(_ENDING))
    marked = marked.with_columns(pl.col("term", "ending").shift(-1), pl.col("name").shift(-1) | pl.col("name").shift())
    distinct = marked.fill_null(False).group_by("token").agg(pl.col("term", "name", "ending").mean(), pl.len())
    distinct = distinct.filter(pl.col("len") > 1 + len(tokens) // TOKENS_A_WORD).sort("token")
    known = Vocabulary.of(dict(distinct.select("token", "len").iter_rows()))
    own_stems = {known.stem(word) for word in own}
    rows, stems = list[tuple[str, str, int | None, bool, bool]](), dict[str, int]()
    for token, precedes_term, beside_name, inflected, _ in distinct.iter_rows():
        word, is_tag = token.removeprefix("#"), token.startswith("#")
        root = known.stem(word)
        is_own = root in own_stems or (is_tag and any(term in word for term in in_tags))
        if known.is_stopword(word):
            rows.append((token, word, None, False, False))
        elif _IS_WORD.fullmatch(word) and not (is_own or precedes_term >= FIRST_NAME_SHARE or known.is_mood_word(word)):
            is_vague = known.is_vague(word) or (len(word) == 1 and inflected > 0.5)
            stem = None if is_vague else stems.setdefault(root, len(stems))
            is_name = word.removesuffix("'s") in names or beside_name >= IN_NAME_SHARE
            rows.append((token, word, stem, not is_tag, is_tag or (is_name and "de" not in known.languages)))
    schema = {"token": pl.String, "word": pl.String, "stem": pl.UInt32, "joins": pl.Boolean, "is_name": pl.Boolean}
    return pl.DataFrame(rows, schema, orient="row")


def _fit(counts: csr_array, rows: NDArray[np.uint32], others: csr_array, tokens: pl.DataFrame, most: int) -> _Fit:
    """Finds the themes of some rows of the counts. `others` are the counts of the texts that have other labels."""
    own = counts[rows]
    texts = own.sum(axis=0)
    usual = texts / max(len(rows), 1)
    spread = np.minimum(usual, others.sum(axis=0) / max(others.shape[0], 1))
    names = tokens.drop_nulls("stem").group_by("stem").agg(pl.col("is_name").mean() > 0.5).filter("is_name")["stem"]
    most_spread = np.where(np.isin(np.arange(len(texts)), names), NAME_EVERYWHERE, EVERYWHERE)
    is_used = (texts >= max(FEWEST_TEXTS, len(rows) / TEXTS_A_STEM)) & (spread <= most_spread)
    weights = np.where(is_used, 1 + np.log((1 + len(rows)) / (1 + texts)), 0).astype(np.float32)
    spare = min(SPARE_PARTS, len(rows) // TEXTS_A_SPARE)
    count = min(most + spare, max(len(rows) // TEXTS_A_THEME, 2), int(is_used.sum()))
    fit = _Fit(weights, np.zeros((len(weights), count), np.float32), [None] * count, {})
    if not count:
        return fit
    matrix = _unit_rows(own, weights)
    stems = _factorise(matrix[:, np.flatnonzero(is_used)], count)
    fit.parts[is_used] = _focused(stems)
    closest, closeness = _closest(matrix, fit.parts)
    # What a part's posts have is measured with more weight on those that are close to it.
    members = (closest[:, None] == np.arange(count)) * closeness[:, None] ** 2
    having = (own.T @ members) * is_used[:, None]
    is_nameless = pl.col("stem").is_in(np.flatnonzero(spread > 2 * EVERYWHERE).tolist()).fill_null(False)
    themes = _merged(having > SAME_POSTS * members.sum(axis=0), usual < WIDESPREAD)
    sizes = np.bincount(closest, minlength=count)
    fewest = np.clip(SMALLEST_THEME * len(rows), FEWEST_TEXTS, TEXTS_A_THEME)
    core = members > CORE_CLOSENESS**2
    is_coherent = ((own.T @ core) * (fit.parts > 0)).max(axis=0) >= LEAST_SHARED * core.sum(axis=0)
    themes = [merged for merged in themes if sizes[merged].sum() >= fewest and is_coherent[merged].any()]
    themes.sort(key=lambda merged: -sizes[merged].sum())
    for merged in themes[:most]:
        posts = rows[np.isin(closest, merged)]
        words = tokens.filter(pl.col("row").is_in(posts.tolist())).with_columns(pl.col("joins") & ~is_nameless)
        phrase, terms = _describe(words, np.sqrt(having * fit.parts)[:, merged].sum(axis=1))
        fit.terms[phrase] = list(dict.fromkeys([*fit.terms.get(phrase, ()), *terms]))
        for part in merged:
            fit.phrases[part] = phrase
    fit.parts[:, [phrase is None for phrase in fit.phrases]] = 0  # so that their posts go to the next closest
    return fit


def _focused(parts: Matrix) -> Matrix:
    """Gives parts unit length. One that is spread over many stems, and so close to any long post, keeps a few."""
    heaviest = np.sort(parts, axis=0)[::-1]
    is_spread = (heaviest[:3] ** 2).sum(axis=0) < LEAST_FOCUS * (parts**2).sum(axis=0)
    parts = np.where(is_spread & (parts < heaviest[:TERMS][-1]), 0, parts)
    parts /= np.maximum(np.linalg.norm(parts, axis=0), 1e-9)
    return parts


def _unit_rows(counts: csr_array, weights: Matrix) -> csr_array:
    lengths = np.sqrt(counts @ weights**2)
    return csr_array(counts * weights / np.maximum(lengths, 1e-9)[:, None])


def _closest(matrix: csr_array, parts: Matrix) -> tuple[NDArray[np.intp], Matrix]:
    """Each row's closest part, or one past the last if it is close to none, and how close that is."""
    cosines = matrix @ parts
    closeness = cosines.max(axis=1)
    return np.where(closeness > LEAST_CLOSENESS, cosines.argmax(axis=1), parts.shape[1]), closeness


def _factorise(matrix: csr_array, count: int) -> Matrix:
    """Splits a matrix into two non-negative factors of `count` columns, and gives the one with a row for each stem.

    They start from the larger halves of the singular vectors (NNDSVD), and are improved a column at a time (HALS).
    """
    sides = matrix, csr_array(matrix.T)
    basis = np.random.default_rng(0).standard_normal((matrix.shape[1], count + 10), np.float32)
    for _ in range(8):
        basis = np.linalg.qr(sides[1] @ (matrix @ basis)).Q
    left, values, right = np.linalg.svd(matrix @ basis, full_matrices=False)
    left, right = left[:, :count] * values[:count], (basis @ right.T)[:, :count]
    above, below = (
        np.linalg.norm(np.maximum(sign * left, 0), axis=0) * np.linalg.norm(np.maximum(sign * right, 0), axis=0)
        for sign in (1, -1)
    )
    factors = [np.asfortranarray(np.maximum(np.where(above >= below, side, -side), 0)) for side in (left, right)]
    for _ in range(ROUNDS):
        for side, factor, other in zip(sides, factors, factors[::-1], strict=True):
            target, overlaps = side @ other, other.T @ other
            for part in range(count):
                step = (target[:, part] - factor @ overlaps[:, part]) / max(overlaps[part, part], 1e-9)
                factor[:, part] = np.maximum(factor[:, part] + step, 0)
    return factors[1]


def _merged(has_stem: NDArray[np.bool_], is_telling: NDArray[np.bool_]) -> list[list[int]]:
    """The parts of each theme. Two are one if most posts of both have the same telling stem, or the same two stems."""
    shared, themes = (has_stem.T * (1 + is_telling)) @ has_stem, list[list[int]]()
    for part in range(len(shared)):
        # It must be like all of a theme's parts, or a chain of likenesses would join subjects that share nothing.
        if alike := [theme for theme in themes if shared[part, theme].min() >= 2]:
            alike[0].append(part)
        else:
            themes.append([part])
    return themes


def _describe(tokens: pl.DataFrame, weights: Matrix) -> tuple[str, list[str]]:
    """A theme's phrase and terms, from the tokens of its texts and the weight that it gives each stem."""
    forms = tokens.drop_nulls("stem").group_by("stem", "word").len()
    forms = forms.with_columns(weight=pl.lit(pl.Series(weights)).gather("stem"), uses=pl.col("len").sum().over("stem"))
    forms = forms.filter(
        pl.col("weight") >= LEAST_TERM_WEIGHT * pl.col("weight").max(),
        (pl.col("len") >= LEAST_FORM_SHARE * pl.col("uses")) | (pl.col("len") == pl.col("len").max().over("stem")),
    ).sort("weight", "stem", "len", "word", descending=True)
    terms = forms.filter(pl.col("stem").rle_id() < TERMS)["word"].to_list()
    return _UNSPACED.sub("", _phrase(tokens, weights) or terms[0]), terms


def _phrase(tokens: pl.DataFrame, weights: Matrix) -> str | None:
    """The most telling phrase of two or three words that has a main stem, if any is common enough."""
    weight, joins = pl.lit(pl.Series(weights)).gather("stem").fill_null(0), pl.col("joins").fill_null(False)
    tokens = tokens.with_columns(joins, weight=weight, is_main=weight >= LEAST_MAIN_WEIGHT * weights.max())
    word, is_main = pl.col("word"), pl.col("is_main")
    shapes = {
        2: (joins | word.is_in(PARTICLES)) & joins.shift(-1) & (is_main | is_main.shift(-1)),
        3: joins & word.shift(-1).is_not_null() & joins.shift(-2) & (is_main | is_main.shift(-1) | is_main.shift(-2)),
    }
    phrases = []
    for length, fits in shapes.items():
        starts = tokens.select(fits.arg_true()).to_series()
        words = [tokens[starts + at] for at in range(length)]
        stems = (one["stem"].cast(pl.String).fill_null(one["word"]) for one in words)
        phrases.append(
            words[0].select(
                "row",
                phrase=pl.concat_str([one["word"] for one in words], separator=" "),
                stems=pl.concat_str(stems, separator=" "),
                weight=sum(one["weight"] for one in words),
            )
        )
    found = pl.concat(phrases)
    texts = pl.col("row").n_unique()
    found = found.with_columns(texts=texts.over("stems"), spelled=texts.over("phrase"))
    fewest = max(NAMING_SHARE * tokens.filter(is_main).select(texts).item(), FEWEST_TEXTS)
    best = found.filter(pl.col("texts") >= fewest * (1 + pl.col("phrase").str.count_matches(" ")) / 2).sort(
        pl.col("texts") * pl.col("weight"), "spelled", "phrase"
    )
    return best["phrase"][-1] if len(best) else None
