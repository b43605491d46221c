"""The language tags that platforms put on posts."""

import re

NAMES_NO_LANGUAGE = re.compile("und|zxx|mul|mis|art|q[a-z][a-z]")
PRIMARY_SUBTAG = re.compile(r"\s*([a-z]{2,3})(?:[-_].*)?\s*")
OTHER_CODES = {
    "in": "id", "iw": "he", "nb": "no", "nn": "no", "fil": "tl",
    "eng": "en", "spa": "es", "fra": "fr", "fre": "fr", "deu": "de", "ger": "de", "ita": "it", "por": "pt",
}  # fmt: skip


def primary_subtag(tag: str) -> str | None:
    """`en` for `en-US`, and None for a tag that names no language."""
    found = PRIMARY_SUBTAG.fullmatch(tag.lower())
    if found is None or NAMES_NO_LANGUAGE.fullmatch(found[1]):
        return None
    return OTHER_CODES.get(found[1], found[1])


def names_only_others(tags: str, languages: tuple[str, ...]) -> bool:
    """Whether comma-separated tags name a language, and none of these."""
    named = {primary_subtag(tag) for tag in tags.split(",")} - {None}
    return bool(named) and named.isdisjoint(languages)
