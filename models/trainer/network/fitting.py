"""Gradient descent for the network."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch

from moodwire.models.trainer.encoder import Vectors
from moodwire.models.trainer.network.module import NetworkModule
from moodwire.models.trainer.network.readings import Readings

LEARNING_RATE = 0.016
WARM_UP = 0.05
"""The share of the steps over which the rate rises. It then falls in a straight line to nothing."""
MEMORY_EPOCHS = 1.6
"""Weight decay is set so that a weight fades over this many epochs. Any quicker, and rare words are forgotten."""
EPSILON = 1e-5
LARGEST_GRADIENT = 1.0
SMALLEST_BATCH, LARGEST_BATCH, BATCHES_AN_EPOCH = 16, 2048, 200


def fit_network(
    readings: Readings, row_count: int, vectors: Vectors | None, epochs: int, report: Callable[[str], None]
) -> NetworkModule:
    size = min(max(len(readings) // BATCHES_AN_EPOCH, SMALLEST_BATCH), LARGEST_BATCH)
    total = epochs * readings.batch_count(size)
    decay = 1 / (LEARNING_RATE * MEMORY_EPOCHS * max(readings.batch_count(size), BATCHES_AN_EPOCH))
    with _repeatable():
        module = NetworkModule(row_count, readings.targets.shape[1], vectors)
        optimiser = torch.optim.AdamW(module.parameters(), eps=EPSILON, weight_decay=decay, fused=True)
        for done, batch in enumerate(readings.batches(size, epochs, np.random.default_rng(0))):
            share = (done + 0.5) / total
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(share / WARM_UP, (1 - share) / (1 - WARM_UP))
            loss = torch.nn.functional.cross_entropy(
                module(batch.steps, batch.offsets), torch.from_numpy(batch.targets)
            )
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(module.parameters(), LARGEST_GRADIENT)
            optimiser.step()
            report(f"Training the network: {share:.0%}, epoch {int(share * epochs) + 1} of {epochs}")
    return module


@contextmanager
def _repeatable() -> Iterator[None]:
    """One seed, and one thread: sums then have one order, and matrices this small gain little from more.

    Products are made in bfloat16 where the processor is quicker at that.
    """
    threads, precision = torch.get_num_threads(), torch.get_float32_matmul_precision()
    torch.set_num_threads(1)
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            yield
    finally:
        torch.set_num_threads(threads)
        torch.set_float32_matmul_precision(precision)
