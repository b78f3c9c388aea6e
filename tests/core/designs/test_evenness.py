from collections import Counter

import numpy as np
import pytest

from spark_reservoir.core.designs.evenness import EDGES, is_even

pytestmark = pytest.mark.once


def even(*buckets):
    bins = (Counter(np.searchsorted(EDGES, keys, "right") - 1) for keys in buckets)
    return is_even((b, i, count) for b, found in enumerate(bins) for i, count in found.items())


@pytest.mark.parametrize("size", [0, 1, 3, 50, 5000])
def test_fresh_keys_pass(size):
    rng = np.random.default_rng(size)
    assert all(even(rng.random(size), rng.random(size)) for _ in range(100))


@pytest.mark.parametrize(
    ("low", "high", "others"),
    [(0, 0.5, 200), (0.9, 1, 1000), (0.4, 0.6, 500), (0, 1e-4, 500_000), (1 - 1e-4, 1, 500_000)],
)
def test_200_chosen_keys_show_among_fresh_ones(low, high, others):
    rng = np.random.default_rng(1)
    assert not even(np.concatenate([rng.uniform(low, high, 200), rng.random(others)]))


def test_a_large_group_does_not_hide_a_small_one():
    rng = np.random.default_rng(1)
    small, large = rng.uniform(0, 0.5, 200), rng.random(500_000)
    assert even(np.concatenate([small, large]))
    assert not even(small, large)
