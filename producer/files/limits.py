"""Rejects the posts that are too large for the stream."""

import msgspec

from moodwire.posts import MAX_POST_BYTES, MAX_TEXT_BYTES
from moodwire.producer.files.reading import Reading, Rows

ROWS_A_CHECK = 1000

_pack = msgspec.msgpack.Encoder().encode


def within_limits(rows: Rows, reading: Reading) -> Rows:
    starts = range(0, len(rows.lines), ROWS_A_CHECK)
    parts = ({name: column[start : start + ROWS_A_CHECK] for name, column in rows.columns.items()} for start in starts)
    if all(len(_pack(part)) <= MAX_TEXT_BYTES for part in parts):  # these few calls clear nearly every batch
        return rows
    kept = []
    for row, line in enumerate(rows.lines):
        post = {name: column[row] for name, column in rows.columns.items() if column[row] is not None}
        if len(post["text"].encode()) > MAX_TEXT_BYTES:
            reading.reject(line, f"the text is longer than {MAX_TEXT_BYTES >> 20} MiB")
        elif len(_pack(post)) > MAX_POST_BYTES:
            reading.reject(line, f"the fields hold more than {MAX_POST_BYTES >> 20} MiB")
        else:
            kept.append(row)
    return rows.take(kept)
