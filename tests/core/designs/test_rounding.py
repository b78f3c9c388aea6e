import time
from fractions import Fraction
from hashlib import sha256
from math import ceil, floor
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_reservoir.core.designs.rounding import controlled_rounding, largest_remainder
from tests.distributions import fits

pytestmark = pytest.mark.once

parts = st.lists(st.integers(0, 50), min_size=1, max_size=7).filter(any)


@given(st.lists(st.integers(0, 10**12) | st.integers(0, 9), max_size=25), parts, st.integers())
def test_controlled_rounding_keeps_cells_and_totals_within_one(sizes, weights, seed):
    shares = [Fraction(weight, sum(weights)) for weight in weights]
    table = controlled_rounding(sizes, shares, Random(seed))
    assert [sum(row) for row in table] == sizes
    totals = [sum(row[j] for row in table) for j in range(len(shares))]
    for size, row in [*zip(sizes, table, strict=True), (sum(sizes), totals)]:
        for share, cell in zip(shares, row, strict=True):
            assert floor(size * share) <= cell <= ceil(size * share)


def test_controlled_rounding_is_unbiased():
    shares = [Fraction(1, 2), Fraction(3, 10), Fraction(1, 5)]
    tables = [controlled_rounding([1, 3, 1, 7], shares, Random(seed)) for seed in range(3000)]
    assert fits([table[0].index(1) for table in tables], dict(enumerate(shares)))
    assert fits([table[3][1] for table in tables], {2: 0.9, 3: 0.1})


def test_seeded_tables_are_pinned():
    # A split's rows follow from its table, so these values must never change.
    shares = [Fraction(1, 2), Fraction(3, 10), Fraction(1, 5)]
    small = controlled_rounding([1, 3, 1, 7], shares, Random(0))
    assert small == [[0, 1, 0], [1, 1, 1], [1, 0, 0], [4, 2, 1]]
    sizes = [37 * i * i + 1 for i in range(30)]
    large = controlled_rounding(sizes, [Fraction(1, 100)] * 100, Random(2))
    assert sha256(repr(large).encode()).hexdigest()[:16] == "fa70c0a22c164a4a"


def test_a_thousand_folds_are_rounded_quickly():
    sizes, start = Random(0).sample(range(100_000), 30), time.process_time()
    table = controlled_rounding(sizes, [Fraction(1, 1000)] * 1000, Random(0))
    assert time.process_time() - start < 3
    assert [sum(row) for row in table] == sizes


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(1, 4)), min_size=1), st.integers(0, 99))
def test_largest_remainders_get_the_spare_rows(claims, total):
    whole = sum(size * many for size, many in claims)
    shares = [Fraction(total * size, whole) for size, _ in claims]
    copies = [many for _, many in claims]
    totals = largest_remainder(shares, copies, Random(total))
    assert sum(totals) == total
    rows = list(zip(shares, copies, totals, strict=True))
    raised = [share % 1 for share, many, got in rows if got > floor(share) * many]
    passed_over = [share % 1 for share, many, got in rows if got < ceil(share) * many]
    assert min(raised, default=1) >= max(passed_over, default=0)


def test_ties_are_settled_per_claimant():
    shares = [Fraction(1, 4), Fraction(5, 4)]
    firsts = [largest_remainder(shares, [3, 1], Random(seed))[0] for seed in range(2000)]
    assert fits(firsts, {1: 0.75, 0: 0.25})
