import pickle
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spark_reservoir as sr
from tests.distributions import equally_likely, fits, scaled_uniform_keys, subset, successive_draws

pytestmark = pytest.mark.once

CASES = [([2, 1], 1), ([100, 10, 10], 2), ([1, 2, 0, 3, 4, 5], 2)]


def draw(weights, k, seed):
    return sr.WeightedReservoir(k, seed).extend(range(len(weights)), weights).samples


@pytest.mark.parametrize(("weights", "k"), CASES)
@pytest.mark.parametrize("scale", [1, 1e-300, 1e300, 5e-324])
def test_subsets_follow_successive_draws(weights, k, scale):
    scaled = [weight * scale for weight in weights]
    outcomes = [subset(draw(scaled, k, seed)) for seed in range(5000)]
    assert fits(outcomes, successive_draws(weights, k))


@pytest.mark.parametrize(("weights", "k"), CASES)
def test_the_check_rejects_a_wrong_key(weights, k):
    outcomes = [subset(scaled_uniform_keys(weights, k, seed)) for seed in range(5000)]
    assert not fits(outcomes, successive_draws(weights, k))


@pytest.mark.parametrize("heavy", [100, 1e300])
def test_light_items_share_the_slot_that_a_heavy_one_leaves(heavy):
    outcomes = [subset(draw([heavy, 1, 1], 2, seed)) for seed in range(2000)]
    assert fits([o for o in outcomes if o != (1, 2)], equally_likely([(0, 1), (0, 2)]))


def test_merging_and_going_on_keeps_the_distribution():
    def merged(seed):
        left = sr.WeightedReservoir(2, 2 * seed).extend([0, 1, 2], [1, 2, 3])
        right = sr.WeightedReservoir(2, 2 * seed + 1).add(3, 4)
        return subset(left.merge(right).add(4, 2).add(5, 5).samples)

    assert fits(map(merged, range(6000)), successive_draws([1, 2, 3, 4, 2, 5], 2))


@given(
    st.lists(st.floats(0, 1e308) | st.just(0), max_size=40),
    st.integers(0, 10),
    st.integers(),
    st.integers(0, 40),
)
def test_size_count_and_pickling(weights, k, seed, cut):
    items = list(range(len(weights)))
    reservoir = sr.WeightedReservoir(k, seed).extend(items[:cut], weights[:cut])
    reservoir = pickle.loads(pickle.dumps(reservoir)).extend(items[cut:], weights[cut:])
    assert reservoir.samples == draw(weights, k, seed)
    assert reservoir.count == len(weights)
    assert len(reservoir.samples) == min(k, sum(weight > 0 for weight in weights))
    assert all(weights[item] > 0 for item in reservoir.samples)


def test_zero_is_never_drawn_and_items_are_never_compared():
    assert draw([1, 0, 0], 2, seed=0) == [0]
    assert len(sr.WeightedReservoir(3).extend([{}] * 9, [Decimal(1)] * 9).samples) == 3


def test_seeded_output_is_pinned():
    assert draw(range(100), 4, seed=0) == [41, 92, 95, 97]


@pytest.mark.parametrize("weight", [-1, float("nan"), float("inf"), None, "3"])
def test_a_bad_weight_is_named_and_earlier_items_stay(weight):
    reservoir = sr.WeightedReservoir(5)
    error = TypeError if weight == "3" else ValueError
    with pytest.raises(error, match=f"got {weight!r} at position 1"):
        reservoir.extend("ab", [1, weight])
    assert (reservoir.samples, reservoir.count) == (["a"], 1)


def test_items_and_weights_must_match_in_length():
    with pytest.raises(ValueError, match="weights ran out at position 1"):
        sr.WeightedReservoir(1).extend("ab", [1])
    with pytest.raises(ValueError, match="items ran out at position 1"):
        sr.WeightedReservoir(1).extend("a", [1, 1])
