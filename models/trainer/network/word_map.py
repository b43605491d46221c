"""Learning from words' vectors what a frozen network needs of them: their rows of its table, and which are names."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from moodwire.models.intrinsics import WIDTH
from moodwire.models.kinds.network import LARGEST_BYTE, OWN, ROW, Network, Table
from moodwire.models.text.reader import Sequences
from moodwire.models.trainer.network.batches import Drawn, Readings
from moodwire.models.trainer.network.dictionary import Indices
from moodwire.models.trainer.network.module import EMBEDDING, KEEPS, Pool, Recurrence, descend
from moodwire.models.trainer.vectors import Vectors

HIDDEN_UNITS, NAME_UNITS = 512, 128
BATCH = 1024
REGRESSION_STEPS, NAME_STEPS = 400, 600
LEARNING_RATE, WEIGHT_DECAY = 0.003, 0.1
OWN_LEARNING_RATE, OWN_EPSILON = 0.04, 1e-4
"""So large an epsilon keeps the steps of a rare word small."""
NOISE = 0.6
"""Added to the vectors, whose numbers have a spread of one, since a translation's vector is only near the word's."""
OWN_DROPOUT = 0.3
FEWEST_FOR_OWN = 3
MAPPED_SHARE = 0.5
"""How often an English word takes its mapped row in place of its own, which is what teaches the map."""
OWN_ROWS, SHARED_ROWS = 20_000, 4096
CLUSTERED, CLUSTERING_ROUNDS = 60_000, 4
ROWS_A_STEP, NEAREST_A_STEP = 8192, 128


class WordMap(nn.Module):  # type: ignore[misc]
    """A sense's row is tanh(linear(mlp(vector) + own)), where `own` is the sum of its embedding and its stem's.

    In a batch, senses are numbered on from the rows of the frozen network.
    """

    def __init__(self, network: Network, vectors: Vectors, own_rows: Indices) -> None:
        super().__init__()
        self.vectors = torch.from_numpy(vectors)
        self.own_rows = torch.from_numpy(own_rows)
        self.own = nn.Embedding(int(own_rows.max()) + 1, EMBEDDING, padding_idx=0)
        nn.init.zeros_(self.own.weight)
        self.from_vector = nn.Sequential(
            nn.Linear(vectors.shape[1], HIDDEN_UNITS), nn.GELU(), nn.Linear(HIDDEN_UNITS, EMBEDDING)
        )
        self.to_row = nn.Linear(EMBEDDING, ROW)
        self.table = torch.from_numpy(network.table / np.float32(LARGEST_BYTE))
        self.scales = torch.full((ROW,), float(LARGEST_BYTE))
        for start in KEEPS:
            self.scales[start : start + WIDTH] = 1
        layers = network.mixing, network.head, network.head_bias, network.output.weights, network.output.bias
        self.frozen = [torch.tensor(layer) for layer in layers]

    def rows(self, senses: NDArray[np.integer]) -> torch.Tensor:
        """Some senses' rows, from −1 to 1."""
        vectors, own = self.vectors[senses], self.own_rows[senses]
        if self.training:
            vectors = vectors + NOISE * torch.randn_like(vectors)
            own = own * (torch.rand(own.shape) >= OWN_DROPOUT)
        return torch.tanh(self.to_row(self.from_vector(vectors) + self.own(own).sum(1)))

    def forward(self, batch: Drawn) -> torch.Tensor:
        """Each text's log odds."""
        used, words = np.unique(batch.steps, return_inverse=True)
        known = np.searchsorted(used, len(self.table))
        rows = torch.cat([self.table[used[:known]], self.rows(used[known:] - len(self.table))]) * self.scales
        mixing, head, head_bias, output, output_bias = self.frozen
        states = Recurrence.apply(rows[:, :OWN], words, batch.offsets)
        pooled = Pool.apply(states @ mixing, rows[:, OWN:], words, batch.offsets)
        return torch.relu(pooled @ head + head_bias) @ output + output_bias


def learn_rows(network: Network, vectors: Vectors, stems: Indices, twins: Indices, readings: Readings) -> Table:
    """Gives a row for each of `vectors`, by training through the network on `readings`, once over.

    `stems` numbers each sense's stem. `twins` has, for each row of the network's table, the sense with the same word's
    vector, or -1.
    """
    random, first = np.random.default_rng(int(torch.randint(1 << 30, ()))), len(network.table)
    uses = np.bincount(readings.steps, minlength=first + len(vectors))[first:]
    sharing = np.stack([np.arange(len(vectors)), len(vectors) + stems], axis=1)
    has_own = np.bincount(sharing.ravel(), np.repeat(uses, 2)) >= FEWEST_FOR_OWN
    module = WordMap(network, vectors, (np.cumsum(has_own) * has_own)[sharing])
    shared = [*module.from_vector.parameters(), *module.to_row.parameters()]
    english = np.flatnonzero(twins >= 0)

    def regression_losses() -> Iterator[torch.Tensor]:
        for _ in range(REGRESSION_STEPS):
            rows = english[(random.random(BATCH) ** 2 * len(english)).astype(np.intp)]  # the commonest come first
            yield ((module.rows(twins[rows]) - module.table[rows]) / spreads).square().mean()

    def reading_losses() -> Iterator[torch.Tensor]:
        mapped = np.concatenate([np.where(twins < 0, np.arange(first), first + twins), first + np.arange(len(vectors))])
        for batch in readings.batches(BATCH, 1, random):
            steps = np.where(random.random(len(batch.steps)) < MAPPED_SHARE, mapped[batch.steps], batch.steps)
            yield cross_entropy(module(batch._replace(steps=steps)), torch.from_numpy(batch.targets))

    spreads = module.table.std(0) + 1 / LARGEST_BYTE
    _fit([{"params": shared}], regression_losses(), REGRESSION_STEPS)
    own = {"params": [module.own.weight], "lr": OWN_LEARNING_RATE, "eps": OWN_EPSILON}
    _fit([{"params": shared}, own], reading_losses(), readings.batch_count(BATCH))
    module.eval().requires_grad_(False)
    rows = torch.cat([module.rows(senses) for senses in _steps(len(vectors))])
    return np.asarray(np.rint(rows.numpy() * LARGEST_BYTE), np.int8)


def name_log_odds(vectors: Vectors, examples: Indices, is_name: NDArray[np.bool_]) -> Vectors:
    """Gives each word's log odds of being a name, learned from the examples among them."""
    random, inputs, targets = np.random.default_rng(0), torch.from_numpy(vectors), torch.from_numpy(is_name).float()
    module = nn.Sequential(nn.Linear(vectors.shape[1], NAME_UNITS), nn.GELU(), nn.Dropout(), nn.Linear(NAME_UNITS, 1))
    drawn = (random.integers(len(examples), size=BATCH) for _ in range(NAME_STEPS))
    losses = (binary_cross_entropy_with_logits(module(inputs[examples[at]])[:, 0], targets[at]) for at in drawn)
    _fit([{"params": module.parameters()}], losses, NAME_STEPS)
    return np.asarray(module.eval().requires_grad_(False)(inputs)[:, 0].numpy())


def share_rows(network: Network, rows: Table, weights: NDArray[np.float64], posts: Sequences) -> tuple[Table, Indices]:
    """Makes a smaller table, and gives each row's place in it.

    k-means merges rows by what they do to `posts`, since rows with similar numbers can still differ in mood. The rows
    whose merging would cost most, by its error times their weight, are kept as they are.
    """
    if len(rows) <= OWN_ROWS + SHARED_ROWS:
        return rows, np.arange(len(rows))
    effects = _effects(network, rows, posts)
    sample = np.random.default_rng(0).permutation(len(rows))[:CLUSTERED]
    centres = effects[sample[:SHARED_ROWS]]
    for _ in range(CLUSTERING_ROUNDS):
        members, totals = _nearest(effects[sample], centres), np.zeros_like(centres)
        np.add.at(totals, members, effects[sample])
        sizes = np.maximum(np.bincount(members, minlength=len(centres)), 1).astype(np.float32)
        centres = np.asarray(totals / sizes[:, np.newaxis], np.float32)
    chosen = sample[_nearest(centres, effects[sample])]  # a real row stands for each cluster
    errors = np.square(effects - effects[chosen[_nearest(effects, effects[chosen])]]).sum(axis=1)
    chosen = np.union1d(chosen, np.argsort(-weights * errors, kind="stable")[:OWN_ROWS])
    chosen = chosen[np.argsort(-weights[chosen], kind="stable")]  # the rows in most use lie together in the cache
    return rows[chosen], _nearest(effects, effects[chosen])


def _effects(network: Network, rows: Table, posts: Sequences) -> Vectors:
    """For each row, the log odds of some posts when it is put in the middle of each."""
    wider, effects = network.with_table(np.vstack([network.table, rows])), []
    for steps in np.split(posts.steps, posts.offsets[1:-1]):
        texts = np.tile(np.insert(steps, len(steps) // 2, 0), (len(rows), 1))
        texts[:, len(steps) // 2] = len(network.table) + np.arange(len(rows))
        copies = Sequences(texts.ravel(), np.arange(len(rows) + 1) * texts.shape[1], np.zeros(len(rows), np.int16))
        log_odds = wider.output.log_odds(wider.features(copies))
        effects.append(log_odds - log_odds.mean(axis=1, keepdims=True))
    found = np.hstack(effects, dtype=np.float32)
    return np.asarray(found - found.mean(axis=0))


def _nearest(points: Vectors, centres: Vectors) -> Indices:
    halves, parts = np.square(centres).sum(axis=1) / 2, np.array_split(points, len(points) // NEAREST_A_STEP + 1)
    return np.concatenate([(halves - part @ centres.T).argmin(axis=1) for part in parts])


def _steps(count: int) -> list[Indices]:
    return np.array_split(np.arange(count), count // ROWS_A_STEP + 1)


def _fit(groups: list[dict[str, object]], losses: Iterable[torch.Tensor], count: int) -> None:
    descend(torch.optim.AdamW(groups, LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True), losses, count)
