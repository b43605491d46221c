"""Keeps the fuzz targets working between runs of the fuzzer."""

import pytest
from fuzz.targets import TARGETS, survive


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_survives_its_seeds_whole_and_cut_short(name):
    seeds = TARGETS[name].seeds()
    assert seeds
    for seed in seeds:
        survive(TARGETS[name].run, seed)
        survive(TARGETS[name].run, seed[: len(seed) // 2])
