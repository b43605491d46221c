"""What moodwire's processes ask of the Python interpreter that runs them."""

import gc
import sys
from pathlib import Path

ALLOCATIONS_A_COLLECTION = 200_000


def collect_garbage_rarely() -> None:
    """Runs the collector far less often, since a batch is thousands of short-lived lists with no cycles among them."""
    gc.set_threshold(ALLOCATIONS_A_COLLECTION)


def can_start_python() -> bool:
    """Tells whether `sys.executable` is Python. In an embedding program it is something else."""
    return Path(sys.executable).name.startswith("python")
