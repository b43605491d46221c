"""The helper process that compiles kernels into the cache."""

import os
import sys
from threading import Thread

import numpy as np

from moodwire.models import compiled
from moodwire.models.scorers.linear import Linear
from moodwire.models.scorers.neighbours import Neighbours, Voting
from moodwire.models.text.alphabet import build_alphabet
from moodwire.models.text.features import WORD
from moodwire.models.text.pipeline import TextPipeline, TextSettings


def main(wanted: str) -> None:
    """Compiles the kernel that is `wanted`, and all that the shipped model needs."""
    compiled.is_helper = True
    Thread(target=exit_with_parent, daemon=True).start()
    no_keys = np.empty(0, np.uint64)
    pipeline = TextPipeline(TextSettings(), build_alphabet(), (), 0.0, (), no_keys, np.empty(0, WORD), no_keys)
    Linear(np.zeros((pipeline.feature_count, 2), np.float32), np.zeros(2, np.float32)).score(pipeline.rows([""]))
    if wanted == "search_rows":
        whole, real = np.zeros(1, np.int32), np.zeros(1, np.float32)
        scorer = Neighbours(Voting(1, "cosine", True), 2, real[:0], whole, whole[:0], real[:0], whole, real)
        scorer.score(pipeline.rows([""]))


def exit_with_parent() -> None:
    """The parent holds the other end of the input and writes nothing, so the read returns when it is gone."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)
