"""Fuzzes one of moodwire's parsers with atheris: python tests/fuzz/run.py TARGET [-LIBFUZZER_OPTION... | FILE]"""

import os
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import atheris

# Kernels with bounds checks get a cache of their own, or those without would be loaded.
os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(Path(gettempdir(), f"moodwire-fuzz-{os.getuid()}"))}

import moodwire.models.file  # noqa: F401 (before the rest, as numba cannot compile instrumented code)

with atheris.instrument_imports(include=["moodwire", "targets"]):
    from targets import TARGETS, survive

if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
    sys.exit(f"{__doc__}\nTARGET is one of: {', '.join(TARGETS)}")
target, options = TARGETS[sys.argv[1]], sys.argv[2:]
with TemporaryDirectory() as corpus:
    for number, seed in enumerate(target.seeds()):
        Path(corpus, str(number)).write_bytes(seed)
        survive(target.run, seed)  # compiles the kernels before the clock starts
    inputs = [corpus] if all(option.startswith("-") for option in options) else []
    defaults = ["-max_total_time=60", "-max_len=4096", "-len_control=0", "-timeout=60"]
    atheris.Setup([sys.argv[0], *defaults, *options, *inputs], partial(survive, target.run))
    atheris.Fuzz()
