"""Rejects the posts that are too large for the stream."""

import msgspec

from moodwire.limits import MAX_POST_BYTES, MAX_TEXT_BYTES
from moodwire.producer.files.reading import Reading, Rows

_pack = msgspec.msgpack.Encoder().encode


def within_limits(rows: Rows, reading: Reading) -> Rows:
    if len(_pack(rows.columns)) <= MAX_TEXT_BYTES:  # one quick call clears nearly every batch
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
