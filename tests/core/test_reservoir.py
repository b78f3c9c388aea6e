import pickle
import random
import subprocess
import sys
import tracemalloc
from functools import reduce
from itertools import repeat

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spark_reservoir as sr
from spark_reservoir.core.reservoir import _gap
from tests.distributions import equally_likely, fits, off_by_one_reservoir, subset, uniform_subsets

pytestmark = pytest.mark.once


def by_iterator(items, k, seed):
    return sr.reservoir_sample_and_count(iter(items), k, seed)


def one_at_a_time(items, k, seed):
    reservoir = reduce(sr.Reservoir.add, items, sr.Reservoir(k, seed))
    return reservoir.samples, reservoir.count


def subsets(sampler, size, k):
    return [subset(sampler(range(size), k, seed)[0]) for seed in range(4000)]


@pytest.mark.parametrize("sampler", [sr.reservoir_sample_and_count, by_iterator, one_at_a_time])
@pytest.mark.parametrize(("size", "k"), [(2, 1), (3, 1), (4, 3), (7, 3)])
def test_every_subset_is_equally_likely(sampler, size, k):
    assert fits(subsets(sampler, size, k), uniform_subsets(size, k))


@pytest.mark.parametrize(("size", "k"), [(2, 1), (3, 1), (4, 3), (7, 3)])
def test_the_check_rejects_an_off_by_one_reservoir(size, k):
    assert not fits(subsets(off_by_one_reservoir, size, k), uniform_subsets(size, k))


def test_positions_in_a_long_input_are_uniform():
    picks = [
        item // 10**11
        for seed in range(300)
        for item in sr.reservoir_sample_and_count(range(2 * 10**12), 10, seed)[0]
    ]
    assert fits(picks, equally_likely(range(20)))


@given(st.integers(0, 300), st.integers(0, 20), st.integers(), st.integers(0, 300))
def test_the_sample_does_not_depend_on_how_items_arrive(size, k, seed, cut):
    items = list(range(size))
    samples, count = sr.reservoir_sample_and_count(items, k, seed)
    assert (len(set(samples)), count) == (min(k, size), size)
    assert by_iterator(items, k, seed) == one_at_a_time(items, k, seed) == (samples, count)
    resumed = pickle.loads(pickle.dumps(sr.Reservoir(k, seed).extend(iter(items[:cut]))))
    assert resumed.extend(items[cut:]).samples == samples


def test_short_input_comes_back_whole_and_in_order():
    assert sr.reservoir_sample_and_count("cab", 10**30) == (["c", "a", "b"], 3)
    assert sr.reservoir_sample_and_count([], 5) == ([], 0)
    assert sr.reservoir_sample_and_count(iter("abc"), 0) == ([], 3)


def test_seeded_output_is_pinned():
    assert sr.reservoir_sample_and_count(range(100), 4, seed=0)[0] == [78, 41, 31, 71]


def test_seeds_that_differ_in_sign_or_high_bits_are_unrelated():
    samples = {subset(by_iterator(range(999), 5, seed)[0]) for seed in (0, 1, -1, 2**64 + 1, None)}
    assert len(samples) == 5


def test_global_generators_are_left_alone():
    before = random.getstate(), np.random.get_state()[1].tolist()
    sr.Reservoir(3).extend(range(99)).merge(sr.Reservoir(3).extend(range(9)))
    sr.WeightedReservoir(3).extend(range(9), range(9))
    sr.sample_batches([pd.DataFrame({"x": range(9)})], 3)
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before


def test_merged_reservoirs_stay_uniform_as_more_items_arrive():
    def merged(seed):
        left = sr.Reservoir(2, 2 * seed).extend([0, 1, 2])
        left.merge(sr.Reservoir(2, 2 * seed + 1).add(3)).merge(sr.Reservoir(2))
        return subset(left.extend([4, 5, 6]).samples)

    assert fits(map(merged, range(6000)), uniform_subsets(7, 2))


@pytest.mark.parametrize("kind", [sr.Reservoir, sr.WeightedReservoir])
def test_merges_that_would_be_biased_are_refused(kind):
    with pytest.raises(ValueError, match="both reservoirs used seed 7"):
        kind(2, seed=7).merge(kind(2, seed=7))
    with pytest.raises(ValueError, match="k=3, not k=2"):
        kind(2).merge(kind(3))
    with pytest.raises(TypeError, match="merge_samples"):
        kind(2).merge(([1], 1))


def test_a_reservoir_cannot_be_folded_in_twice():
    total, part = sr.Reservoir(2).add(0), sr.Reservoir(2).add(1)
    total.merge(part)
    with pytest.raises(ValueError, match="both reservoirs used seed"):
        total.merge(part)
    assert (total.samples, total.count, part.count) == ([0, 1], 2, 1)


@pytest.mark.parametrize("good", [2, 500])
def test_a_failing_iterator_loses_nothing(good):
    def failing():
        yield from range(good)
        raise OSError("disk")

    reservoir = sr.Reservoir(5, seed=1)
    with pytest.raises(OSError, match="disk"):
        reservoir.extend(failing())
    reservoir.extend(range(good, 1000))
    assert (reservoir.samples, reservoir.count) == by_iterator(range(1000), 5, 1)


def test_memory_does_not_grow_with_the_input():
    tracemalloc.start()
    _, count = sr.reservoir_sample_and_count(repeat(None, 10**8), 100, seed=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 10**8
    assert peak < 100_000


def test_gaps_are_defined_at_the_ends_of_their_range():
    assert _gap(1.0, 0.5) == _gap(0.5, 0.0) == 0
    assert _gap(0.0, 0.5) == 2**62


@pytest.mark.parametrize(
    ("k", "error"), [(-1, ValueError), (2.5, TypeError), (True, TypeError), ("3", TypeError)]
)
def test_a_bad_k_is_named(k, error):
    with pytest.raises(error, match=f"k must be .* got {k!r}; use a whole number"):
        sr.reservoir_sample_and_count([1], k)


def test_bad_input_and_seeds_are_named():
    with pytest.raises(TypeError, match="must be iterable, got 5"):
        sr.reservoir_sample_and_count(5, 1)
    with pytest.raises(TypeError, match="sample_batches"):
        sr.reservoir_sample_and_count(pd.DataFrame({"x": [1]}), 1)
    with pytest.raises(TypeError, match=r"seed must be an int, got 1\.5"):
        sr.Reservoir(1, seed=1.5)
    assert by_iterator(range(9), np.int64(2), np.int64(1)) == by_iterator(range(9), 2, 1)


def test_plain_python_does_not_import_pyspark():
    program = (
        "import sys, spark_reservoir as sr\n"
        "sr.merge_samples([sr.reservoir_sample_and_count('abc', 2)], 2)\n"
        "sr.WeightedReservoir(1).add('a', 1), sr.sample_batches([], 1)\n"
        "print('pyspark' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
