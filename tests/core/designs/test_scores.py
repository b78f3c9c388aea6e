"""Sharing a total by scores, within bounds. No Spark runs here."""

from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_reservoir.core.designs.allocation import Rows, Scored
from spark_reservoir.core.designs.scores import bounded_shares, quotas_for, round_at_random
from tests.distributions import fits

pytestmark = pytest.mark.once


def quotas(total, sizes, scores, least=0, most=None, repeats=False, seed=0):
    asked = Scored(Rows(total), None, least, most)
    return quotas_for(asked, np.array(sizes), np.array(scores, float), repeats, Random(seed), str)


@given(
    st.lists(st.tuples(st.integers(1, 50), st.floats(1e-200, 1e200)), min_size=1, max_size=8),
    st.integers(0, 3),
    st.integers(3, 60),
    st.floats(0, 1),
)
def test_one_factor_gives_the_exact_total_within_the_bounds(groups, least, most, fullness):
    sizes, scores = map(np.array, zip(*groups, strict=True))
    low, high = np.minimum(least, sizes), np.minimum(most, sizes)
    total = int(low.sum() + fullness * (high.sum() - low.sum()))
    shares, (found, _) = (
        bounded_shares(total, scores, low, high),
        quotas(total, sizes, scores, least, most),
    )
    assert (found.sum(), shares.sum()) == (total, pytest.approx(total))
    assert all((low <= found) & (found <= high) & (abs(found - shares) < 1))
    # No group that could give up a row has more for its score than one that could take another.
    factors = shares / np.maximum(scores, scores.max() * 1e-280)
    assert max(factors[shares > low + 1e-9], default=0) <= 1.000001 * min(
        factors[shares < high - 1e-9], default=np.inf
    )


def test_each_share_is_its_quota_s_expectation():
    shares, rng = np.array([2.5, 0.2, 0.3, 1.0]), Random(1)
    exact = {(3, 0, 0, 1): 0.5, (2, 1, 0, 1): 0.2, (2, 0, 1, 1): 0.3}
    assert fits((tuple(round_at_random(shares, 4, rng)) for _ in range(2000)), exact)
    assert not fits([(3, 0, 0, 1)] * 2000, exact)


def test_groups_without_a_score_rise_only_when_the_others_are_full():
    assert list(quotas(10, [20, 9, 9], [1, 0, 0], least=1)[0]) == [8, 1, 1]
    assert list(quotas(30, [20, 9, 9], [1, 0, 0], least=1)[0]) == [20, 5, 5]
    with pytest.raises(ValueError, match=r"group 1 a score of 0 or null.*set min_per_group"):
        quotas(10, [20, 9, 9], [1, 0, 0])


def test_sizes_cap_the_bounds_unless_rows_repeat():
    assert list(quotas(99, [2, 5], [1, 1], least=4)[0]) == [2, 5]
    assert list(quotas(12, [2, 5], [1, 2], least=5, repeats=True)[0]) == [5, 7]
    for total in (5, 9):
        with pytest.raises(ValueError, match=f"total is {total} rows, .* allow 6 to 8;"):
            quotas(total, [2, 50], [1, 1], least=4, most=6)
