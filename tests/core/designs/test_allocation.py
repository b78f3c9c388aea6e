from fractions import Fraction
from math import ceil, floor
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_reservoir.core.designs.allocation import Rows, Share, listed_quota, share_out
from spark_reservoir.core.designs.rounding import largest_remainder
from tests.distributions import fits

pytestmark = pytest.mark.once


@given(
    st.dictionaries(st.integers(1, 30) | st.integers(1, 10**15), st.integers(1, 50), min_size=1),
    st.integers(0, 10**6),
    st.integers(),
)
def test_the_total_is_exact_and_each_share_is_rounded_up_or_down(sizes, total, seed):
    rows = sum(size * groups for size, groups in sizes.items())
    given = dict(zip(sizes, share_out(total, sizes, Random(seed)), strict=True))
    assert sum(given.values()) == total
    shares = {size: Fraction(total * size * groups, rows) for size, groups in sizes.items()}
    assert all(floor(share) <= given[size] <= ceil(share) for size, share in shares.items())
    small = [size for size in sizes if total * size < rows]
    assert abs(sum(given[size] - shares[size] for size in small)) < 1


def test_groups_that_may_get_nothing_have_a_nearly_fixed_total():
    sizes = dict.fromkeys([*range(1, 20), *range(101, 140, 2)], 1)
    totals = {sum(share_out(30, sizes, Random(seed))[:19]) for seed in range(200)}
    assert totals == {2, 3}  # their shares add up to 2.2


def test_each_expected_quota_is_its_share():
    sizes, exact = {1: 1, 2: 1, 17: 1}, {(0, 0, 2): 0.7, (1, 0, 1): 0.1, (0, 1, 1): 0.2}
    assert fits([tuple(share_out(2, sizes, Random(seed))) for seed in range(2000)], exact)
    shares = [Fraction(size, 10) for size in sizes]
    fixed = [tuple(largest_remainder(shares, [1] * 3, Random(seed))) for seed in range(2000)]
    assert not fits(fixed, exact)


def test_a_listed_share_under_half_a_row_is_the_chance_of_one():
    tenth = Share(Fraction(1, 10))
    drawn = [listed_quota(tenth, 3, False, Random(seed)) for seed in range(2000)]
    assert fits(drawn, {(0, 0.3): 0.7, (1, 0.3): 0.3})
    assert listed_quota(tenth, 5, False, Random(0)) == (1, 1.0)
    assert listed_quota(Share(Fraction(0)), 5, False, Random(0))[0] == 0
    assert listed_quota(Rows(0), 5, False, Random(0))[0] == 0
