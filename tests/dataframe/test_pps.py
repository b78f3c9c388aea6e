"""Chances exactly in proportion to weight."""

from collections import Counter
from fractions import Fraction
from itertools import accumulate, pairwise, permutations
from math import factorial

import pytest
from pyspark.sql import functions as F

import spark_reservoir as sr
from tests.dataframe.tables import changeable, ids, outcomes, sizes, trials
from tests.distributions import fits

once = pytest.mark.once


def chances(weights, n):
    """By the usual loop: make the heaviest certain while it would have a chance above 1."""
    weights, certain = [Fraction(weight) for weight in weights], set()
    while True:
        rest = sum(w for i, w in enumerate(weights) if i not in certain)
        found = [
            1 if i in certain else w and w * (n - len(certain)) / rest
            for i, w in enumerate(weights)
        ]
        if max(found) <= 1:
            return found
        certain.add(found.index(max(found)))


def systematic(chance):
    """Every subset's chance, over all orders and all starts."""
    exact = Counter()
    for order in permutations(range(len(chance))):
        ends = [0, *accumulate(chance[i] for i in order)]
        for low, high in pairwise(sorted({1, *(end % 1 for end in ends)})):
            start = Fraction(low + high) / 2
            spans = zip(order, pairwise(ends), strict=True)
            hit = tuple(sorted(i for i, (a, b) in spans if (b - start) // 1 > (a - start) // 1))
            exact[hit] += Fraction(high - low) / factorial(len(chance))
    return dict(exact)


@pytest.mark.parametrize(
    ("weights", "n"), [([1, 2, 0, 4, 4, 90], 3), pytest.param([1, 2, 3, 5], 2, marks=once)], ids=str
)
def test_subsets_are_those_of_systematic_sampling_in_a_random_order(spark, weights, n):
    drawn = sr.sample_pps(trials(spark, 4000, weights), n, "w", by="g", inclusion_col="p", seed=1)
    assert fits(outcomes(drawn), systematic(chances(weights, n)))
    assert not fits(outcomes(drawn), systematic(chances([w and w + 1 for w in weights], n)))
    expected = {i: float(p) for i, p in enumerate(chances(weights, n)) if p}
    assert dict(drawn.select("x", "p").distinct().collect()) == pytest.approx(expected)


@once
def test_any_weights_get_their_exact_chances(spark):
    groups = [
        [2.0**-i for i in range(60)],
        [1e300, 1e-300, 2e-300] * 3,
        [5.0] * 4,
        [3.0, 4.0, 5.0] * 2,
    ]
    rows = ", ".join(
        f"({g}, {x}, {w!r}D)" for g, each in enumerate(groups) for x, w in enumerate(each)
    )
    df = spark.sql(f"SELECT * FROM VALUES {rows} AS t(g, x, w)")
    drawn = sr.sample_pps(df, 5, "w", by="g", inclusion_col="p", seed=1)
    assert sizes(drawn) == {0: 5, 1: 5, 2: 4, 3: 5}
    for g, x, _, p in drawn.collect():
        assert p == pytest.approx(1 if g == 2 else float(chances(groups[g], 5)[x]), rel=1e-9)


def test_ids_give_the_same_rows_on_any_partitioning(spark):
    df = spark.range(0, 5000, 1, 2).selectExpr("id", "1e5D / (id + 1) AS w")
    one, other = (
        sorted(sr.sample_pps(rows, 50, "w", id="id", inclusion_col="p", seed=1).collect())
        for rows in (df, df.repartition(5))
    )
    assert (len(one), one, one[0].p) == (50, other, 1)


@once
def test_dicts_clusters_and_changeable_input(spark):
    df = spark.range(600).selectExpr("id", "id % 3 AS g", "id div 6 * 3 + id % 3 AS c", "id AS w")
    assert sizes(sr.sample_pps(df, {0: 4, 1: 0, 2: 1}, "w", by="g", cluster="c")) == {0: 8, 2: 2}
    assert len(set(ids(sr.sample_pps(changeable(spark, 500), 30, "coin")))) == 30
    assert sr.sample_pps(df, 0, "w", inclusion_col="p").columns == [*df.columns, "p"]


@once
def test_bad_weights_and_ids_are_errors(spark):
    with pytest.raises(ValueError, match=r"holds -1\.0"):
        sr.sample_pps(spark.range(5), 2, F.col("id") - 1)
    with pytest.raises(ValueError, match="divide them all alike"):
        sr.sample_pps(spark.range(5), 2, F.lit(1e308))
    with pytest.raises(ValueError, match="repeats"):
        sr.sample_pps(spark.range(5), 3, F.lit(1), id=F.col("id") % 2)
