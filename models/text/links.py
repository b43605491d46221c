"""Finding the ends of links, e-mail addresses and handles, none of which may become a token."""

import string

import numpy as np

from moodwire.models.compiled import step
from moodwire.models.text.alphabet import (
    AT_SIGN,
    COLON,
    DOT,
    HYPHEN,
    IS_ALPHANUMERIC,
    IS_LETTER,
    IS_LOWER,
    IS_UPPER,
    KIND,
    LETTER,
    SLASH,
    UNDERSCORE,
    Pages,
    look_up,
)
from moodwire.models.text.blocks import ASCII_END, BLOCK, Bytes, alphanumeric_end, as_block, byte_set, short_span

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
def link_end(data: Bytes, start: int, pages: Pages, alphabet: Bytes) -> int:
    """Punctuation at the end of a link belongs to the sentence."""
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
    """From an @ over a name, its domain and its server. A capital after a dot begins a new sentence."""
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
