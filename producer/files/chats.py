"""Chat logs, in which a line that opens with a date and a name starts a post, and other lines continue it."""

import re
from collections.abc import Iterator
from itertools import pairwise, starmap
from typing import NamedTuple

from moodwire.errors import UsageError
from moodwire.posts import MAX_TEXT_BYTES
from moodwire.producer.files.corpora import Cells, tables_of
from moodwire.producer.reading import Block, Reading, Table

COLUMNS = ("created_at", "author", "text")
JUDGED_LINES = 100

_DAY = r"\d{1,4}[/.-] ?\d\d?[/.-] ?\d{1,4}\.?|\d\d?[ -][A-Za-z]{3,9}[ ,-]+\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4}"
_CLOCK = r"\d\d?[:.]\d\d(?::\d\d(?:\.\d+)?|\.\d\d)?(?:\s?[AaPp]\.?\s?[Mm]\b\.?)?(?:Z| ?[+-]\d\d:?\d\d| UTC| GMT)?"
_THEN = r"(?:,? (?:(?:at|à|às|um) )?|T)"
_HALF = r"(?:[上下]午|午[前後]|오[전후] )?"
_STAMP = re.compile(
    rf"\u200e?[\[(]?(?>(?:(?P<early>{_CLOCK}),? )?(?P<day>{_DAY})(?:{_THEN}(?P<clock>{_HALF}{_CLOCK}))?|{_CLOCK})"
    r"[\])]?(?: [-–|] |[:,]? |\t)"
)
"""A date, a time, or both."""
_SPEAKER = re.compile(r"(?:<[@+ ]?(?P<nick>[^\s<>]{1,40})>|(?P<name>[^:\"“\t]{1,50}):)(?:\s|$)")
_HEADING = re.compile(r"(?:([^\[:]{1,50}), )?(\[\d[^]]+\])((?: [^\s:<*]+){0,2})\s*")
"""A date and a name on a line of their own, above the message, as Telegram and Discord write them."""
_NOTICE = re.compile(r"\u200e.*|<[^<>]*>|(This message was|You) deleted( this message)?\.?|null")
"""What an app writes in the place of a message. WhatsApp starts each with an invisible mark, or brackets it."""
_ADDED = re.compile(r"\s*\u200e?<[^<>]*edited>$|^\u200e?\S+\.\w+ \(file attached\)\s*|\r?\n--- (Log|Day) .*")
"""What an app writes before or after a message."""


class Message(NamedTuple):
    line: int
    stamp: re.Match[str]
    parts: list[str]
    """The rest of its first line, and its other lines."""


def is_chat(first: Block) -> bool:
    """Whether most lines open with a date and a name. Fewer will do if the first is dated, as posts may be long."""
    lines = list(filter(str.strip, first.texts[:JUDGED_LINES]))
    spoken = sum(starmap(_is_spoken, pairwise([*lines, ""])))
    if spoken > 1 and (top := _stamp(_in_line(lines[0]))):
        dated = list(filter(_stamp, map(_in_line, lines)))
        return spoken > len(lines) / 5 or (bool(top["clock"]) and spoken > len(dated) / 2)
    return spoken > len(lines) / (4 if spoken > 2 else 2)


def _is_spoken(line: str, following: str) -> bool:
    """A heading counts only if a message follows it, as it may be a short post itself."""
    line = line if _stamp(_in_line(following)) else _in_line(line)
    return bool((stamp := _stamp(line)) and _SPEAKER.match(line, stamp.end()))


def read(blocks: Iterator[Block], reading: Reading) -> Iterator[Table]:
    if reading.options.labelled:
        raise UsageError(f"{reading.name} is a chat log, which has no labels. Export some with `export --to-label`.")
    return tables_of(COLUMNS, (_rows(messages, reading) for messages in _messages(blocks, reading)), reading)


def _rows(messages: list[Message], reading: Reading) -> dict[int, Cells]:
    rows: dict[int, Cells] = {}
    for line, stamp, parts in messages:
        speaker = _SPEAKER.match(body := "".join(parts))
        text = _ADDED.sub("", body[speaker.end() :].strip()) if speaker else ""
        if not (speaker and text) or _NOTICE.fullmatch(text):
            reading.tally.skip("notice")
            continue
        clock = re.sub(r"^(\d\d?)\.(\d\d)(?:\.(\d\d))?", _with_colons, stamp["clock"] or stamp["early"] or "")
        author = (speaker["nick"] or speaker["name"]).strip("\u200e\u202a\u202c\u202f~ ")
        author = re.sub(r"^From +(.+?)( to .*)?$", r"\1", author)  # as Zoom has it
        rows[line] = stamp["day"] and f"{stamp['day']} {clock}".strip(), author, text.replace("\r\n", "\n")
    return rows


def _in_line(line: str) -> str:
    """Rewrites a heading as the start of a message in the other logs."""
    heading = _HEADING.fullmatch(line)
    return f"{heading[2]} {name.strip()}:\n" if heading and (name := heading[1] or heading[3]) else line


def _stamp(line: str) -> re.Match[str] | None:
    return _STAMP.match(line.replace("\xa0", " "))


def _with_colons(clock: re.Match[str]) -> str:
    return ":".join(filter(None, clock.groups()))


def _messages(blocks: Iterator[Block], reading: Reading) -> Iterator[list[Message]]:
    """For each block, the messages that are known to have ended."""
    messages: list[Message] = []
    size = 0
    for block in blocks:
        for number, line in enumerate(map(_in_line, block.texts), block.first):
            if (stamp := _stamp(line)) and _opens(stamp, messages[-1].stamp if messages else stamp):
                messages.append(Message(number, stamp, [line[stamp.end() :]]))
                size = 0
            elif not messages:
                reading.tally.skip("title" if line.strip() else "blank")
            elif size <= MAX_TEXT_BYTES:  # a longer one is rejected, so the rest need not be held
                messages[-1].parts.append(line)
                size += len(line)
        yield messages[:-1]
        del messages[:-1]
    yield messages


def _opens(stamp: re.Match[str], last: re.Match[str]) -> bool:
    """Whether a dated line opens a message. In a log that has both, a date or a time alone is part of one."""
    if not stamp["day"]:
        return not last["day"]
    return bool(stamp["clock"] or stamp["early"] or _SPEAKER.match(stamp.string, stamp.end()))
