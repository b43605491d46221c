"""Undoes what an exporter did to texts: garbled UTF-8, escaped characters, HTML and emoji short codes."""

import ast
import html
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from moodwire.admission.values import without_surrogates

_BREAK = re.compile(r"(?:\s?</?(?:p|br|div|li|blockquote|h\d)\b[^<>]*>)+\s?", re.IGNORECASE)
_TAG = re.compile(r"</?[a-zA-Z][a-zA-Z0-9]*(?:\s[^<>]*|/)?>")
_HTML = re.compile(r"<br ?/?>|<p>|</(p|a|div|span|b|i|em|strong|li)>|&(#?\w+);")
_X_ENTITY = re.compile("&(amp|lt|gt);")
_CODES = re.compile(
    r"\\u[\da-fA-F]{4}|\\U000[\da-fA-F]{5}|<U\+[\dA-F]{4,8}>|(?:\\x[c-f][\da-f](?=\\x)|<[c-f][\da-f]>(?=<[89abU]))"
)
_CODE_RUN = re.compile(r"(?:\\u[\da-fA-F]{4}|\\U000[\da-fA-F]{5}|\\x[\da-f]{2}|<U\+[\dA-F]{4,8}>|<[89a-f][\da-f]>)+")
_QUOTED = "|".join(rf"{quote}(?:[^{quote}\\]|\\[\\/\x27\x22bfnrtuUx])*+{quote}" for quote in "'\"")
_LITERAL = re.compile(rf"^(?:(?P<bytes>b(?:{_QUOTED}))|(?:\[|\{{(?:{_QUOTED}): ?)(?P<string>{_QUOTED})[]}}])$")
_SHORT_CODE = re.compile(r"(?<!\d):(?:[a-z][\w+-]*|[+-]1|100):(?![^\W_])")
_GARBLED = re.compile("(?!ï¿½)[Â-ô][\x80-\xbfŒ-˜–-™]")
"""The first two bytes of a character in UTF-8, shown as Latin-1 or Windows-1252, unless it was lost before that."""


def from_html(content: str) -> str:
    """The text of some HTML. Entities go last, so that an escaped `<` is never taken for a tag."""
    bare = _TAG.sub("", _BREAK.sub(" ", content))
    bare = re.sub(r"&(?!#x?[\da-fA-F]{1,7};|\w+;)", "&amp;", bare)  # `&copy=2` in a link is no entity
    return html.unescape(bare).strip()


def from_codes(text: str) -> str:
    r"""Reads characters that are written by their numbers: `\u2019`, `\xe2\x80\x99`, or R's `<U+2019>`."""
    return _CODE_RUN.sub(_characters, text) if _CODES.search(text) else text


def _characters(run: re.Match[str]) -> str:
    codes = [int(digits, 16) for digits in re.findall(r"[\da-fA-F]{2,}", run[0])]
    with suppress(ValueError, OverflowError):
        if run[0].startswith(("\\u", "\\U", "<U")) and not re.search(r"\\x|<[^U]", run[0]):
            return str(without_surrogates("".join(map(chr, codes))))
        return str(without_surrogates(bytes(codes).decode(errors="surrogatepass")))
    return run[0]


def _from_literal(text: str) -> str:
    """The one string in a cell that a program wrote as `b'...'`, `['...']` or `{"text": "..."}`."""
    if not (found := _LITERAL.fullmatch(text)):
        return text
    try:
        value = ast.literal_eval(found["bytes"] or found["string"].replace("\\/", "/"))
    except (SyntaxError, ValueError):
        return text
    return value.decode(errors="replace") if isinstance(value, bytes) else str(without_surrogates(value))


def _from_garbled(text: str) -> str:
    from ftfy import fix_encoding

    return fix_encoding(text) if _GARBLED.search(text) else text


def _from_short_codes(text: str) -> str:
    from emoji import emojize

    return _SHORT_CODE.sub(lambda code: "" if "skin-tone" in code[0] else emojize(code[0], language="alias"), text)


class Escape(NamedTuple):
    name: str
    sign: re.Pattern[str]
    undo: Callable[[str], str]
    is_usual: Callable[[int, Sequence[str]], bool]
    """Whether it is the exporter's doing that so many of these texts have it, and not their writers'."""


def _outnumbers_sound(count: int, texts: Sequence[str]) -> bool:
    """An exporter that spoils characters beyond ASCII leaves few of them sound."""
    sound = [text for text in texts if not (text.isascii() or _GARBLED.search(text) or _CODES.search(text))]
    return count > len(sound) or _is_common(count, texts)


def _is_common(count: int, texts: Sequence[str]) -> bool:
    return count > 1 and count >= len(texts) / 10


def _is_html(_count: int, texts: Sequence[str]) -> bool:
    """X escapes `&`, `<` and `>` in plain text, and the models decode those, so they are no sign of HTML."""
    bare = (text for text in map(partial(_X_ENTITY.sub, ""), texts) if _HTML.search(text))
    return _is_common(sum(from_html(text) != text for text in bare), texts)


ESCAPES = (
    Escape("a program's quoting", _LITERAL, _from_literal, lambda count, texts: count > len(texts) / 2),
    Escape("escaped characters", _CODES, from_codes, _outnumbers_sound),
    Escape("garbled UTF-8", _GARBLED, _from_garbled, _outnumbers_sound),
    Escape("HTML", _HTML, from_html, _is_html),
    Escape("emoji short codes", _SHORT_CODE, _from_short_codes, lambda count, texts: True),
)
"""In the order in which they are undone."""


def find_escapes(texts: Sequence[str]) -> list[Escape]:
    """The escapes that a sample of a file's texts bears out."""
    found = []
    for escape in ESCAPES:
        count = sum(escape.undo(text) != text for text in filter(escape.sign.search, texts))
        if count and escape.is_usual(count, texts):
            found.append(escape)
            texts = list(map(escape.undo, texts))
    return found


def undone(cells: list[str | None], escapes: Sequence[Escape]) -> list[str | None]:
    for _, sign, undo, _ in escapes:
        cells = [undo(cell) if cell and sign.search(cell) else cell for cell in cells]
    return cells
