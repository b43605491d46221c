"""Chat logs, in which a line that opens with a date and a name starts a post, and other lines continue it."""

import re
from collections.abc import Iterator

from moodwire.errors import UsageError
from moodwire.posts import MAX_TEXT_BYTES
from moodwire.producer.reading import Block, Reading, Table

COLUMNS = ("created_at", "author", "text")
JUDGED_LINES = 100

_DAY = r"\d{1,4}[/.-] ?\d\d?[/.-] ?\d{1,4}\.?|\d\d?[ -][A-Za-z]{3,9}[ ,-]+\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4}"
_CLOCK = r"\d\d?[:.]\d\d(?::\d\d(?:\.\d+)?|\.\d\d)?(?:\s?[AaPp]\.?\s?[Mm]\b\.?)?(?:Z| ?[+-]\d\d:?\d\d| UTC| GMT)?"
_STAMP = re.compile(
    rf"\u200e?[\[(]?(?>(?:(?P<early>{_CLOCK}),? )?(?P<day>{_DAY})(?:(?:,? (?:at )?|T)(?P<clock>{_CLOCK}))?|{_CLOCK})"
    r"[\])]?(?: [-–|] |[:,]? |\t)"
)
"""A date, a time, or both."""
_SPEAKER = re.compile(r"(?:<[@+ ]?(?P<nick>[^\s<>]{1,40})>|(?P<name>[^:\"“\t]{1,50}):)(?:\s|$)")
_NOTICE = re.compile(r"\u200e.*|<[^<>]*>|(This message was|You) deleted( this message)?\.?|null")
"""What an app writes in the place of a message. WhatsApp starts each with an invisible mark, or brackets it."""
_EDITED = re.compile(r"\s*\u200e?<[^<>]*edited>$")


def is_chat(first: Block) -> bool:
    """Whether most lines open with a date and a name. Fewer will do if the first is dated, as posts may be long."""
    lines = list(filter(str.strip, first.texts[:JUDGED_LINES]))
    spoken = sum(bool((stamp := _stamp(line)) and _SPEAKER.match(line, stamp.end())) for line in lines)
    return spoken > len(lines) / (5 if _stamp(lines[0]) and spoken > 1 else 2)


def read(blocks: Iterator[Block], reading: Reading) -> Iterator[Table]:
    if reading.options.labelled:
        raise UsageError(f"{reading.name} is a chat log, which has no labels. Export some with `export --to-label`.")
    reading.start_table([dict.fromkeys(COLUMNS, "")])
    for messages in _messages(blocks, reading):
        rows, lines = [], []
        for line, stamp, parts in messages:
            speaker = _SPEAKER.match(body := "".join(parts))
            text = _EDITED.sub("", body[speaker.end() :].strip()) if speaker else ""
            if not speaker or _NOTICE.fullmatch(text):
                reading.tally.skip("notice")
                continue
            clock = re.sub(r"^(\d\d?)\.(\d\d)(?:\.(\d\d))?", _with_colons, stamp["clock"] or stamp["early"] or "")
            author = (speaker["nick"] or speaker["name"]).strip("\u200e\u202a\u202c\u202f~ ")
            rows.append((stamp["day"] and f"{stamp['day']} {clock}".strip(), author, text.replace("\r\n", "\n")))
            lines.append(line)
        if rows:
            yield reading.mapped(Table.from_rows(COLUMNS, rows, lines), lines)


def _stamp(line: str) -> re.Match[str] | None:
    return _STAMP.match(line.replace("\xa0", " "))


def _with_colons(clock: re.Match[str]) -> str:
    return ":".join(filter(None, clock.groups()))


def _messages(blocks: Iterator[Block], reading: Reading) -> Iterator[list[tuple[int, re.Match[str], list[str]]]]:
    """For each block, the messages that are known to have ended: their line, their date and all that follows it."""
    messages: list[tuple[int, re.Match[str], list[str]]] = []
    size = 0
    for block in blocks:
        for number, line in enumerate(block.texts, block.first):
            stamp = _stamp(line)
            # A date or a time alone may well start a line of a message.
            if stamp and messages and messages[-1][1]["day"] and not stamp["day"]:
                stamp = None
            if stamp and (stamp["clock"] or stamp["early"] or _SPEAKER.match(line, stamp.end())):
                messages.append((number, stamp, [line[stamp.end() :]]))
                size = 0
            elif not messages:
                reading.tally.skip("title" if line.strip() else "blank")
            elif size <= MAX_TEXT_BYTES:  # a longer one is rejected, so the rest need not be held
                messages[-1][2].append(line)
                size += len(line)
        yield messages[:-1]
        del messages[:-1]
    yield messages
