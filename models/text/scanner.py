"""The scanner: a batch of texts in, tokens out.

    word         Letters and digits, with apostrophes inside, less a final 's. In a script without spaces, each
                 character is a word, unless the model has a dictionary for it.
    tag          #BestNHSDay gives best, nhs and day. A tag in one case stays one word.
    emoji        Each symbol by itself.
    emoticon     :) and :-))) and =] and (: are one token. "Update:Please" has none, as its :P starts a word.
    punctuation  ! or ?, a run of either, or an ellipsis.

Links, handles, e-mail addresses and RT give no token. A link has a scheme or www., or is a bare domain with a path or a
common ending. A written-out newline escape is a line break, except to a model that release 0.1.0 made.

It works on the batch as msgpack, and turns each text's header into spaces. No pattern matches across a space, so
the steps look ahead and behind without asking where a text ends.
"""

import string
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.models.compiled import borrowed, kernel, step
from moodwire.models.rows import Offsets
from moodwire.models.text.alphabet import (
    APOSTROPHE,
    AT_SIGN,
    COLON,
    DOT,
    ESCAPE,
    HASH,
    HYPHEN,
    IS_ALPHANUMERIC,
    IS_DIGIT,
    IS_LETTER,
    IS_LOWER,
    IS_UPPER,
    KIND,
    LATIN,
    LEAD_OF_FOUR,
    LEAD_OF_THREE,
    LETTER,
    LOSS_BITS,
    LOST_ACCENT,
    LOST_CAPITAL,
    PAGE_SIZE,
    SCRIPT,
    SLASH,
    SPACE,
    SYLLABLE,
    UNDERSCORE,
    Losses,
    Pages,
    fold_text,
    look_up,
    needs_folding,
)
from moodwire.models.text.blocks import (
    ASCII_END,
    BLOCK,
    BYTE_BITS,
    CASE_BIT,
    NO_BITS,
    Bytes,
    alphanumeric_end,
    as_block,
    byte_set,
    mix,
    short_span,
    span_key,
)
from moodwire.models.text.table import ABSENT, HashTable, find

Tokens = NDArray[Any]
Breaks = tuple[HashTable, Bytes]

TOKEN = np.dtype(
    [
        ("key", np.uint64),
        ("pair", np.uint64),
        ("start", np.uint32),
        ("end", np.uint32),
        ("word", np.int32),
        ("marks", np.uint16),
        ("script", np.uint8),
        ("case", np.uint8),
    ],
    align=True,
)
"""`start` and `end` are a span of the folded batch. `word`, `pair` and `case` are filled in later."""
SIGN, IN_TAG, OPENS_CLAUSE, NEGATED = 1, 2, 4, 8
"""Marks. A SIGN is an emoji, an emoticon or punctuation. NEGATED is set when features are made."""
AFTER_STOP, AFTER_COLON, AFTER_SLASH, AFTER_BREAK = 16, 32, 64, 128
"""Marks for what was passed over before a token. A break is a new line, a handle or a link."""
NAMED, CAPITALISED = 256, 512
"""A network's reader puts these on a name or a group's word, and on a charged word that is written like a name."""
ACCENTED, FIRST_CAPITAL, LATER_CAPITAL = 1024, 2048, 4096
"""Marks for what folding took from a word. Only capitals outside ASCII are lost."""
PADDING = b" " * 2 * BLOCK

# msgpack's headers
SHORT_TEXT, SHORT_TEXT_END, TEXT_8, TEXT_32 = 0xA0, 0xC0, 0xD9, 0xDB
LIST_16, LIST_32 = 0xDC, 0xDD

POSSESSIVE, POSSESSIVE_LENGTH = ord("s"), len("'s")
LESS_THAN, HEART = ord("<"), ord("3")
GAP_MARKS = (
    OPENS_CLAUSE * byte_set(".,;:()")
    | AFTER_STOP * byte_set(".")
    | AFTER_COLON * byte_set(":")
    | AFTER_SLASH * byte_set("/")
    | AFTER_BREAK * byte_set("\n")
).astype(np.uint8)
"""For each byte that makes no token, the marks that it leaves on the next one."""
IS_EXCLAMATION = byte_set("!?")
BACKSLASH, IS_BREAK_LETTER = ord("\\"), byte_set("nr")
IS_EYES = byte_set(":;=")
IS_NOSE = byte_set("-'^")
IS_BRACKET = byte_set("()[]")
IS_MOUTH = byte_set("()[]DPpOoSs/\\|*")
IS_UPRIGHT_EYE = byte_set("^-><;*=")
MIRRORED = np.frombuffer(bytes.maketrans(b"()[]", b")(]["), dtype=np.uint8)
SAME_MOUTH = np.frombuffer(bytes.maketrans(b"[]\\pos", b"()/POS"), dtype=np.uint8)
WINK = ord(";")
FOLLOWS_ELISION = byte_set("aeiouyhAEIOUYH")
SYLLABLE_BYTES = 3
ELLIPSIS = 2
"""How many dots make one."""

HTTP, HTTPS, WWW = as_block("http"), as_block("https"), as_block("www")
HTTP_LENGTH, HTTPS_LENGTH, WWW_LENGTH = len("http"), len("https"), len("www")
SHORTEST_ENDING = 2

ENDING_NAMES = "com org net edu gov info biz io co ly tv fm gg ai dev xyz uk ca au nz de fr nl eu ru jp br ch"
ENDINGS = np.array([as_block(name) for name in ENDING_NAMES.split()])
"""Endings that make a domain without a path. None is an everyday English word, so a missing space makes no domain."""

IN_LINK = byte_set(string.ascii_letters + string.digits + "-._~:/?#[]@!$&'()*+,;=%|")
AFTER_LINK = byte_set(".,;:!?)('")
JOINS_ADDRESS = byte_set(".-_+@")
JOINS_HANDLE = byte_set("-@")
QUERY = ord("?")


@step
def put(tokens: Tokens, count: int, key: np.uint64, start: int, end: int, marks: int, script: int) -> None:
    token = tokens[np.uint64(count)]
    token["key"] = key
    token["start"] = start
    token["end"] = end
    token["marks"] = marks
    token["script"] = script


@step
def run_end(data: Bytes, at: int) -> int:
    byte = data[at]
    while data[at] == byte:
        at += 1
    return at


@step
def sign_key(first: int, second: int) -> np.uint64:
    return mix(NO_BITS, np.uint64(first << BYTE_BITS | second) << np.uint64(BYTE_BITS))


@step
def face_key(eyes: int, mouth: int) -> np.uint64:
    return sign_key(WINK if eyes == WINK else COLON, SAME_MOUTH[mouth])


@step
def read_sign(data: Bytes, at: int) -> tuple[int, np.uint64]:
    """The end and key of the emoticon or punctuation that starts here. The end is the start if none does."""
    first, second = data[at], data[at + 1]
    if IS_EXCLAMATION[first]:
        return run_end(data, at), sign_key(first, first if second == first else SPACE)
    if first == DOT:
        end = run_end(data, at)
        return (end if end - at >= ELLIPSIS else at), sign_key(first, first)
    if IS_UPRIGHT_EYE[first] and second == UNDERSCORE:
        eye = run_end(data, at + 1)
        if IS_UPRIGHT_EYE[data[eye]]:
            return eye + 1, sign_key(first, second)
    if IS_EYES[first]:
        mouth = at + 1 + IS_NOSE[second]
        if IS_MOUTH[data[mouth]]:
            end = run_end(data, mouth)
            stands_apart = IS_BRACKET[data[mouth]] and data[at - 1] <= SPACE
            if stands_apart or not IS_ALPHANUMERIC[data[end]]:
                return end, face_key(first, data[mouth])
    elif first == LESS_THAN:
        lobes = at + 1 + (second == SLASH)
        if data[lobes] == HEART and not IS_ALPHANUMERIC[data[run_end(data, lobes)]]:
            return run_end(data, lobes), sign_key(first, second)
    elif IS_BRACKET[first] and data[at - 1] <= SPACE:
        eyes = at + 1 + (second == HYPHEN)
        if IS_EYES[data[eyes]] and data[eyes + 1] <= SPACE:
            return eyes + 1, face_key(data[eyes], MIRRORED[first])
    return at, NO_BITS


@step
def link_end(data: Bytes, start: int, pages: Pages, alphabet: Bytes) -> int:
    """Finds the end of a link. Punctuation there belongs to the sentence."""
    at = start
    while True:
        while IN_LINK[data[np.uint64(at)]]:
            at += 1
        if data[at] < ASCII_END:
            break
        row, width = look_up(data, at, pages)
        if alphabet[row, KIND] != LETTER:
            break
        at += width
    while at > start and AFTER_LINK[data[at - 1]]:
        at -= 1
    return at


@step
def scheme_start(data: Bytes, start: int, end: int) -> int:
    """Where a link begins in a word that a colon follows, or the word's end. A cut-off `https:` is a link too."""
    if end - start >= HTTPS_LENGTH and short_span(data, end - HTTPS_LENGTH, end) == HTTPS:
        return end - HTTPS_LENGTH
    if end - start >= HTTP_LENGTH and short_span(data, end - HTTP_LENGTH, end) == HTTP:
        return end - HTTP_LENGTH
    return start if data[end + 1] == SLASH and data[end + 2] == SLASH and IS_ALPHANUMERIC[data[end + 3]] else end


@step
def is_ending(data: Bytes, start: int, end: int) -> bool:
    found = False
    if end - start <= BLOCK:
        name = short_span(data, start, end)
        for ending in range(len(ENDINGS)):
            found |= ENDINGS[ending] == name
    return found


@step
def read_address(data: Bytes, start: int, end: int) -> tuple[int, bool]:
    """Follows a word through the parts joined to it. Returns their end, and whether they are a domain or e-mail."""
    found = end - start == WWW_LENGTH and data[end] == DOT and short_span(data, start, end) == WWW
    mailbox = False
    while JOINS_ADDRESS[data[end]] and IS_ALPHANUMERIC[data[end + 1]]:
        joint, part = data[end], end + 1
        end = alphanumeric_end(data, part)
        mailbox |= joint == AT_SIGN
        if joint == DOT and IS_LETTER[data[part]] and end - part >= SHORTEST_ENDING:
            starts_sentence = IS_UPPER[data[part]] and IS_LOWER[data[part + 1]]
            found |= mailbox or (not starts_sentence and (data[end] == SLASH or is_ending(data, part, end)))
    return end, found


@step
def address_end(data: Bytes, end: int, pages: Pages, alphabet: Bytes) -> int:
    """Takes in the port, path or query after a domain."""
    goes_on = data[end] == SLASH or ((data[end] == COLON or data[end] == QUERY) and IS_ALPHANUMERIC[data[end + 1]])
    return link_end(data, end, pages, alphabet) if goes_on else end


@step
def handle_end(data: Bytes, at: int) -> int:
    """Finds the end of a handle, with its domain and server. A capital after a dot begins a new sentence."""
    end = at = alphanumeric_end(data, at + 1)
    hyphenated = False
    while True:
        joint, following = data[at], data[at + 1]
        dotted = joint == DOT and IS_ALPHANUMERIC[following] and not IS_UPPER[following]
        joined = JOINS_HANDLE[joint] and IS_ALPHANUMERIC[following]
        if not (dotted or joined or joint == UNDERSCORE):
            return end
        at = alphanumeric_end(data, at + 1)
        # A hyphen is part of a handle only in a domain: "@acme-awful" ends before it.
        hyphenated = joint == HYPHEN or (hyphenated and joint == UNDERSCORE)
        if not hyphenated:
            end = at


@step
def is_elision(data: Bytes, start: int, end: int, breaks: Breaks) -> bool:
    """Whether a span that ends with an apostrophe is a word of its own, as in `l'eau` and not in `D'Angelo`."""
    is_name = IS_UPPER[data[start]] and IS_UPPER[data[end]] and IS_LOWER[data[end + 1]]
    return bool(FOLLOWS_ELISION[data[end]] and not is_name and find(breaks[0], span_key(data, start, end)) != ABSENT)


@step
def longest_word_end(data: Bytes, start: int, end: int, breaks: Breaks) -> int:
    """In a script without spaces, the end of the longest listed word that starts with this character."""
    at = end
    while LEAD_OF_THREE <= data[np.uint64(at)] < LEAD_OF_FOUR:
        at += SYLLABLE_BYTES
        place = find(breaks[0], span_key(data, start, at))
        if place == ABSENT:
            break
        end = at if breaks[1][np.uint64(place)] else end
    return end


@step
def read_word(data: Bytes, at: int, pages: Pages, alphabet: Bytes, breaks: Breaks) -> tuple[int, int]:
    """The end of a word, which may have apostrophes inside, and its script. A final 's is left out."""
    start, script = at, LATIN
    while True:
        if data[np.uint64(at)] < ASCII_END:
            at = alphanumeric_end(data, at)
        byte = data[np.uint64(at)]
        if byte >= ASCII_END:
            row, width = look_up(data, at, pages)
            if alphabet[row, KIND] != LETTER:
                return at, script
            script = alphabet[row, SCRIPT]
            at += width
        elif byte == APOSTROPHE and IS_LETTER[data[at + 1]] and not is_possessive(data, at):
            at += 1
            if at - start <= BLOCK and is_elision(data, start, at, breaks):
                return at, script
        else:
            return at, script


@step
def is_possessive(data: Bytes, at: int) -> bool:
    return bool(data[at] == APOSTROPHE and data[at + 1] | CASE_BIT == POSSESSIVE and not IS_ALPHANUMERIC[data[at + 2]])


@step
def is_written_break(data: Bytes, at: int, pages: Pages, alphabet: Bytes) -> bool:
    """Whether this backslash and an n or r stand for a new line. An older model's alphabet has no ESCAPE."""
    return bool(IS_BREAK_LETTER[data[at + 1]] and alphabet[pages[0] * PAGE_SIZE + BACKSLASH, KIND] == ESCAPE)


@step
def starts_tag_word(data: Bytes, at: int) -> bool:
    before, here = data[at - 1], data[at]
    if IS_UPPER[here] and (IS_LOWER[before] or (IS_UPPER[before] and IS_LOWER[data[at + 1]])):
        return True
    return bool(IS_DIGIT[before] != IS_DIGIT[here])


@step
def put_tag(data: Bytes, start: int, end: int, tokens: Tokens, count: int, marks: int, script: int) -> int:
    """Splits #CamelCase into words. Returns the new count of tokens."""
    for at in range(start + 1, end + 1):
        if at == end or starts_tag_word(data, at):
            put(tokens, count, span_key(data, start, at), start, at, marks | IN_TAG, script)
            count += 1
            start, marks = at, 0
    return count


@step
def scan_text(
    data: Bytes, at: int, stop: int, pages: Pages, alphabet: Bytes, breaks: Breaks, tokens: Tokens, count: int
) -> int:
    """Appends a folded text's tokens, and returns the new count of tokens."""
    marks = 0
    searched = at  # no address starts before this, which keeps "a.b.c.d…" linear
    while at < stop:
        byte = data[np.uint64(at)]
        if byte >= ASCII_END:
            row, width = look_up(data, at, pages)
            if alphabet[row, KIND] != LETTER:
                is_syllable = alphabet[row, KIND] == SYLLABLE
                end = longest_word_end(data, at, at + width, breaks) if is_syllable else at + width
                marks |= 0 if is_syllable else SIGN
                put(tokens, count, span_key(data, at, end), at, end, marks, alphabet[row, SCRIPT])
                at, count, marks = end, count + 1, 0
                continue
        elif not IS_ALPHANUMERIC[byte]:
            if byte <= SPACE:
                marks |= GAP_MARKS[byte]
                at += 1
            elif byte == AT_SIGN:
                marks |= AFTER_BREAK
                at = handle_end(data, at)
                at += POSSESSIVE_LENGTH * is_possessive(data, at)
            elif byte == BACKSLASH and is_written_break(data, at, pages, alphabet):
                marks |= AFTER_BREAK
                at += len("\\n")
            else:
                end, key = read_sign(data, at)
                if end > at:
                    put(tokens, count, key, at, end, marks | SIGN, LATIN)
                    at, count, marks = end, count + 1, 0
                else:
                    marks |= GAP_MARKS[byte]
                    at += 1
            continue

        end, script = read_word(data, at, pages, alphabet, breaks)
        following, resume = data[np.uint64(end)], end
        if following == SPACE:
            resume += 1
        elif following == COLON:
            end = scheme_start(data, at, end)
            if end < resume:
                resume = max(resume, link_end(data, end, pages, alphabet))
        elif JOINS_ADDRESS[following] and at >= searched:
            searched, is_address = read_address(data, at, end)
            if is_address:
                end, resume = at, address_end(data, searched, pages, alphabet)
        elif is_possessive(data, end):
            resume += POSSESSIVE_LENGTH

        if end > at:
            if data[np.uint64(at - 1)] == HASH:
                count = put_tag(data, at, end, tokens, count, marks, script)
            else:
                put(tokens, count, span_key(data, at, end), at, end, marks, script)
                count += 1
            marks = 0
        else:
            marks |= AFTER_BREAK
        at = resume
    return count


@step
def mark_losses(losses: Losses, count: int, tokens: Tokens, at: int, last: int) -> None:
    """Marks the tokens from `at` up to `last` whose characters lost an accent or a capital."""
    for number in range(count):
        loss, place = losses[number], losses[number] >> LOSS_BITS
        while at < last and tokens[at]["end"] <= place:
            at += 1
        if at < last and tokens[at]["start"] <= place:
            capital = FIRST_CAPITAL if tokens[at]["start"] == place else LATER_CAPITAL
            tokens[at]["marks"] |= ACCENTED * (loss & LOST_ACCENT > 0) | capital * (loss & LOST_CAPITAL > 0)


@step
def blank(data: Bytes, start: int, end: int) -> int:
    """Turns bytes into spaces, and returns the big-endian number that they held."""
    number = 0
    for at in range(start, end):
        number = number << BYTE_BITS | data[at]
        data[at] = SPACE
    return number


@kernel
def find_texts(data: Bytes, offsets: Offsets) -> bool:
    """Blanks the headers of a msgpack list, and notes where each text ends. False if an item is no string."""
    data = borrowed(data)
    at = 1 + (2 if data[0] == LIST_16 else 4 if data[0] == LIST_32 else 0)
    blank(data, 0, at)
    offsets[0] = at
    for text in range(1, len(offsets)):
        header = blank(data, at, at + 1)
        if SHORT_TEXT <= header < SHORT_TEXT_END:
            at += 1 + header - SHORT_TEXT
        elif TEXT_8 <= header <= TEXT_32:
            start = at + 1 + (1 << (header - TEXT_8))
            at = start + blank(data, at + 1, start)
        else:
            return False
        offsets[text] = at
    return True


@kernel
def scan(
    data: Bytes, pages: Pages, alphabet: Bytes, breaks: Breaks, losses: Losses, tokens: Tokens, offsets: Offsets
) -> int:
    """Fills `tokens`, and returns their count. `offsets` comes in as the texts' bytes and leaves as their tokens.

    `data` ends with PADDING. `tokens`, and the scratch space `losses`, have room for one item a byte.
    """
    data, pages, alphabet, tokens = borrowed(data), borrowed(pages), borrowed(alphabet), borrowed(tokens)
    breaks, losses = (borrowed(breaks[0]), borrowed(breaks[1])), borrowed(losses)
    start, offsets[0] = offsets[0], 0
    for text in range(1, len(offsets)):
        end = stop = offsets[text]
        first, lost = offsets[text - 1], 0
        if needs_folding(data, start, end):
            stop, lost = fold_text(data, start, end, pages, alphabet, losses)
        last = scan_text(data, start, stop, pages, alphabet, breaks, tokens, first)
        mark_losses(losses, lost, tokens, first, last)
        start, offsets[text] = end, last
    return int(offsets[-1])
