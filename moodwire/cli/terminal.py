"""Printing for people: tables, notes and progress. Text from users is shown, never obeyed."""

import logging
import re
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from moodwire.threads import Background

if TYPE_CHECKING:
    from moodwire.results import Results

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_STYLE = re.compile(r"\x1b\[[\d;]*m")
COLOURS = {"positive": "cyan", "negative": "yellow", "unknown": "bright_black"}
BAR_WIDTH = 30
EIGHTHS = " ▏▎▍▌▋▊▉"


def printable(text: str, width: int | None = None) -> str:
    """Puts a text on one line, with control codes spelled out. `width` counts the terminal's columns."""
    shown = _CONTROL.sub(lambda found: " " if found[0] in "\n\r\t" else ascii(found[0])[1:-1], text)
    if width is None or columns(shown) <= width:
        return shown
    from rich.cells import set_cell_size

    return set_cell_size(shown, width - 1) + "…"


def columns(text: str) -> int:
    """Measures a text's width in a terminal, where a Japanese character or an emoji takes two columns."""
    from rich.cells import cell_len

    return cell_len(_STYLE.sub("", text))


def coloured(label: str, text: str | None = None) -> str:
    return click.style(printable(label) if text is None else text, fg=COLOURS.get(label))


def bar(share: float, width: int = BAR_WIDTH) -> str:
    whole, part = divmod(round(share * width * 8), 8)
    return ("█" * whole + EIGHTHS[part]).rstrip()


def size(count: float) -> str:
    return f"{count / 2**30:.1f} GB" if count >= 2**30 else f"{count / 2**20:.1f} MB"


def table(rows: Iterable[Sequence[object]], align: str, indent: str = "  ") -> str:
    """Lays out columns, aligned left (`<`) or right (`>`). Cells must be printable already."""
    cells = [[str(cell) for cell in row] for row in rows]
    lengths = [list(map(columns, row)) for row in cells]
    widths = [max(column) for column in zip(*lengths, strict=True)]
    lines = []
    for row, row_lengths in zip(cells, lengths, strict=True):
        gaps = (" " * (width - length) for width, length in zip(widths, row_lengths, strict=True))
        padded = (cell + gap if side == "<" else gap + cell for cell, gap, side in zip(row, gaps, align, strict=False))
        lines.append((indent + "  ".join(padded)).rstrip())
    return "\n".join(lines)


def label_bars(counts: Mapping[str, int], empty: int = 0) -> str:
    """Draws each label's count and share. `unknown` is counted beside them, and so many of those are `empty`."""
    from moodwire.analysis.figures import Slice

    found = Slice.of_counts(counts)
    rows = [
        (coloured(label), f"{one.count:,}", f"{one.share:.1%}", coloured(label, bar(one.share)))
        for label, one in found.labels.items()
    ]
    rows.append((coloured("unknown"), f"{found.unknown:,}", "", f"({empty:,} empty)" if empty else ""))
    return table(rows, "<>><")


def result_lines(batch: "Results") -> list[str]:
    found, names = batch.predictions, (*batch.predictions.classes, "unknown")
    widths = {name: columns(printable(name)) for name in names}
    heads = {name: printable(name) + " " * (max(widths.values()) - widths[name]) for name in names}
    if sys.stdout.isatty():
        heads = {name: coloured(name, head) for name, head in heads.items()}
    rows = zip(found.labels, found.confidence.tolist(), found.reasons, batch.posts.texts, strict=True)
    return [
        f"{heads[name]}  {f'({why})' if why else f'{sure:.2f}'}  {text if text.isprintable() else printable(text)}"
        for name, sure, why, text in rows
    ]


def as_json_text(report: object) -> str:
    """Encodes plain values, dataclasses or structs. The JSON is all ASCII, so a terminal obeys nothing in it."""
    import json

    import msgspec

    return json.dumps(msgspec.to_builtins(report))


def print_json(report: object, err: bool = False) -> None:
    click.echo(as_json_text(report), file=sys.stderr if err else None)


def model_title(given: str, model_id: str) -> str:
    """Names a model as the user did, with the id that its results carry."""
    return printable(model_id if model_id.startswith((given, "hf:")) else f"{given} ({model_id})")


def print_notes(*notes: str) -> None:
    for note in notes:
        click.echo(printable(note), err=True)


DELAY_SECONDS = 0.4
LINE_SECONDS = 5.0

Describe = Callable[[], tuple[str, float | None]]
"""Says what has been done so far, and what share of the whole that is, if known."""


@contextmanager
def progress(describe: Describe, draw: bool = True) -> Iterator[None]:
    """Shows the progress of any work that lasts. `draw` is false when results go to the same terminal."""
    done = threading.Event()
    show = _draw if draw and sys.stderr.isatty() else _log
    with Background(done) as background:
        background.start(lambda: show(describe, done))
        yield


def _log(describe: Describe, done: threading.Event) -> None:
    started, pause, said = time.monotonic(), LINE_SECONDS, None
    while not done.wait(pause):
        text, share = describe()
        if (line := text if share is None else f"{text} ({share:.0%})") != said:
            logging.getLogger("moodwire").info(said := line, extra={"event": "progress"})
        pause = min(max(pause, (time.monotonic() - started) / 4), 300)


def _draw(describe: Describe, done: threading.Event) -> None:
    if done.wait(DELAY_SECONDS):
        return
    from rich import progress as bars
    from rich.console import Console

    columns = bars.BarColumn(), bars.TaskProgressColumn(), bars.TextColumn("{task.description}", markup=False)
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False) as display:
        task = display.add_task("", total=None)
        while not done.wait(0.1):
            text, share = describe()
            display.update(task, description=text, total=None if share is None else 1, completed=share or 0)
            display.refresh()
