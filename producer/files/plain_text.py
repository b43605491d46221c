"""Plain text: a post on each line."""

from collections.abc import Iterator

from moodwire.errors import UsageError
from moodwire.producer.files.lines import decoded
from moodwire.producer.reading import Block, Reading, Table, id_columns


def read(blocks: Iterator[Block], reading: Reading) -> Iterator[Table]:
    if reading.options.labelled:
        raise UsageError(f"{reading.name} is read as plain text, which has no labels. Use CSV or JSON Lines.")
    for block in reading.paced(blocks):
        texts = [line.rstrip("\r\n") for line in decoded(block, reading)]
        numbers = block.numbers[: len(texts)]
        rows = Table(id_columns(None, numbers) | {"text": texts}, numbers)
        if not all(map(str.strip, texts)):
            rows = rows.take([row for row, text in enumerate(texts) if text.strip()])
            reading.tally.skip("blank", len(texts) - len(rows.lines))
        yield rows
