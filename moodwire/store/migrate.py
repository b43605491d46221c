"""Brings a pipeline that an earlier release made up to today's format. It happens once, when the pipeline is opened.

Each step is safe to repeat, and to run in two processes at once. The format is raised last, so a migration that was
interrupted starts again. From then on, earlier releases refuse the pipeline.
"""

from collections.abc import Callable

from moodwire.store.pipeline import Store
from moodwire.store.settings import FORMAT

STEPS: dict[int, list[Callable[[Store], None]]] = {
    2: [],
}
"""The steps that lead to each format."""


def migrate(store: Store, stored_format: int) -> None:
    store.set_up()
    for target in range(stored_format + 1, FORMAT + 1):
        for step in STEPS[target]:
            step(store)
        store.set_up(format=target)
