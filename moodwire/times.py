"""Times and durations as people type them, and as stream ids."""

import re
import time
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from moodwire.errors import UsageError

UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
LAST_SEQUENCE = 2**64 - 1
X_TIME = re.compile(r"\w{3} \w{3} \d\d \d\d:\d\d:[0-5]\d (?:[+-]\d{4}|[A-Z]{3}) \d{4}", re.ASCII)
_ISO_SECONDS = {f":{second:02} ": f":{second:02}Z" for second in range(60)}

Time = str | date | timedelta
Id = tuple[int, int]
"""A stream entry's id: its milliseconds and its sequence number."""
FIRST_ID: Id = (0, 0)
LAST_ID: Id = (2**64 - 1, LAST_SEQUENCE - 1)


def parse_duration(text: str) -> float:
    """Seconds, from `90m`, `24h`, `1h30m` or a bare number of seconds."""
    number = r"\d+(?:\.\d+)?"
    spelled = text.strip().lower()
    if not re.fullmatch(rf"{number}|(?:{number} ?[smhdw] ?)+", spelled):
        raise UsageError(f"{text!r} is no duration. Write it like 30s, 90m, 24h or 7d.")
    return sum(float(amount) * UNITS[unit or "s"] for amount, unit in re.findall(rf"({number}) ?([smhdw]?)", spelled))


def show_duration(seconds: float) -> str:
    for unit in "dhm":
        if seconds >= 2 * UNITS[unit]:
            return f"{seconds / UNITS[unit]:.3g}{unit}"
    return f"{seconds:.3g}s"


def parse_id(entry: str | bytes) -> Id:
    milliseconds, _, sequence = (entry if isinstance(entry, str) else entry.decode()).partition("-")
    return int(milliseconds), int(sequence or 0)


def show_id(entry: Id) -> str:
    return f"{entry[0]}-{entry[1]}"


def id_before(entry: Id) -> Id:
    milliseconds, sequence = entry
    if sequence:
        return milliseconds, sequence - 1
    return (milliseconds - 1, LAST_SEQUENCE) if milliseconds else entry


def id_after(entry: Id) -> Id:
    milliseconds, sequence = entry
    return (milliseconds, sequence + 1) if sequence < LAST_SEQUENCE else (milliseconds + 1, 0)


def parse_zone(text: str) -> tzinfo:
    """From a name such as `Europe/Berlin`, or an offset such as `+05:30` or `UTC+2`, which is east of Greenwich."""
    name = text.strip()
    if name.upper() in ("UTC", "GMT", "UT", "Z"):
        return UTC
    if offset := re.fullmatch(r"(?:GMT|UTC?)? ?([+-])([01]?\d)(?::?([0-5]\d))?", name, re.IGNORECASE):
        east = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(east if offset[1] == "+" else -east)
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise UsageError(f"There is no time zone {text!r}. Give --tz one like Europe/Berlin or +05:30.") from None


def show_time(milliseconds: float) -> str:
    return datetime.fromtimestamp(milliseconds / 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def to_id(when: Time, end: bool = False, zone: tzinfo = UTC) -> Id:
    """The first stream id at a time or, for the `end` of a window, the last one before it. An id is itself."""
    if isinstance(when, str):
        text = when.strip()
        if re.fullmatch(r"\d{10,19}-\d{1,19}|\d-\d{1,19}", text):
            return parse_id(text)
        if re.fullmatch(r"0|\d{13}", text):
            return int(text), LAST_SEQUENCE if end else 0
        when = _moment(text)
    elif isinstance(when, timedelta):
        when = datetime.now(UTC) - abs(when)
    elif not isinstance(when, datetime):
        when = _moment(str(when))
    milliseconds = max(int(when.replace(tzinfo=when.tzinfo or zone).timestamp() * 1000), 1)
    return id_before((milliseconds, 0)) if end else (milliseconds, 0)


def _moment(text: str) -> datetime:
    try:
        if text.lower() == "now":
            return datetime.now(UTC)
        if text[-1:].lower() in UNITS:
            return datetime.fromtimestamp(max(time.time() - parse_duration(text), 0), UTC)
        return datetime.fromisoformat(text.upper())
    except ValueError:
        raise UsageError(
            f"{text!r} is not a time. Write an age (90m, 24h), an ISO date or time (2026-03-01T09:30), or a stream id."
        ) from None


def iso_time(given: str | None) -> str | None:
    """A platform's timestamp in ISO form and UTC, to the second. None if it cannot be read."""
    if given is None:
        return None
    # Parsing X's date costs as much as decoding the tweet, so the tweets of one minute share the work.
    if (second := _ISO_SECONDS.get(given[16:20])) and (minute := _iso_minute(given[:16], given[20:31])):
        return minute + second
    try:
        return f"{_in_utc(datetime.fromisoformat(given)).isoformat(timespec='seconds')}Z"
    except (ValueError, OverflowError):
        return None


@lru_cache(maxsize=4096)
def _iso_minute(minute: str, zone_and_year: str) -> str | None:
    from email.utils import parsedate_to_datetime  # slow to import, and seldom needed

    if not X_TIME.fullmatch(start := f"{minute}:00 {zone_and_year}"):
        return None
    try:
        return _in_utc(parsedate_to_datetime(start)).isoformat(timespec="minutes")
    except (ValueError, OverflowError):
        return None


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
