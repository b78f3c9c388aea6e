import pytest
from hypothesis import given
from hypothesis import strategies as st

import spark_reservoir as sr
from tests.distributions import coin_flip_merge, fits, subset, uniform_subsets

pytestmark = pytest.mark.once

LAYOUTS = [([2, 2], 2), ([3, 3, 3, 1], 8), ([4, 0, 1, 2], 3)]


def merged_subsets(merge, sizes, k):
    for seed in range(5000):
        items = iter(range(sum(sizes)))
        pairs = [
            sr.reservoir_sample_and_count([next(items) for _ in range(size)], k, seed * 10 + index)
            for index, size in enumerate(sizes)
        ]
        yield subset(merge(pairs, k, seed)[0])


@pytest.mark.parametrize(("sizes", "k"), LAYOUTS)
def test_every_subset_of_the_union_is_equally_likely(sizes, k):
    assert fits(merged_subsets(sr.merge_samples, sizes, k), uniform_subsets(sum(sizes), k))


@pytest.mark.parametrize(("sizes", "k"), LAYOUTS)
def test_the_check_rejects_a_coin_flip_merge(sizes, k):
    assert not fits(merged_subsets(coin_flip_merge, sizes, k), uniform_subsets(sum(sizes), k))


@pytest.mark.parametrize("unit", [10**9, 2 * 10**18])
def test_huge_counts_weigh_the_merge(unit):
    results = [sr.merge_samples([(["a"], 3 * unit), (["b"], unit)], 1, s) for s in range(2000)]
    assert {count for _, count in results} == {4 * unit}
    assert fits([samples[0] for samples, _ in results], {"a": 0.75, "b": 0.25})


@given(st.lists(st.integers(0, 30), max_size=8), st.integers(0, 40), st.integers())
def test_size_and_count_are_exact(sizes, k, seed):
    pairs = [([(i, j) for j in range(min(size, k))], size) for i, size in enumerate(sizes)]
    samples, count = sr.merge_samples(iter(pairs), k, seed)
    assert (len(set(samples)), len(samples), count) == (min(k, count), min(k, count), sum(sizes))


def test_a_short_union_comes_back_in_order():
    assert sr.merge_samples([("ba", 2), ([], 0), ("c", 1)], 10**20) == (["b", "a", "c"], 3)


def test_seeded_output_is_pinned():
    assert sr.merge_samples([("abc", 30), ("def", 40)], 3, seed=0)[0] == ["c", "e", "f"]


@pytest.mark.parametrize(
    ("pairs", "error", "message"),
    [
        ([([1], 5)], ValueError, "holds 1 samples of 5 items, too few for k=2"),
        ([([1, 2], 1)], ValueError, "holds 2 samples but a count of 1"),
        ([([], -1)], ValueError, "count of pairs.0. must be 0 or more"),
        ([1, 2], TypeError, r"pairs.0. must be \(samples, count\)"),
        ([([1, 2], 2**62)] * 2, ValueError, r"fewer than 2\*\*63"),
    ],
)
def test_bad_pairs_are_named(pairs, error, message):
    with pytest.raises(error, match=message):
        sr.merge_samples(pairs, 2)
