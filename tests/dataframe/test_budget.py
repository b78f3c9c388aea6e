"""Rows in random order, up to a budget."""

from collections import Counter
from fractions import Fraction
from itertools import accumulate, permutations

import pytest
from pyspark.sql import functions as F

import spark_reservoir as sr
from tests.dataframe.tables import changeable, ids, outcomes, sizes, trials
from tests.distributions import fits, subset

once = pytest.mark.once


def prefixes(costs, budget, skipping=False):
    """`skipping` goes on past a row that does not fit, which favours cheap rows."""
    orders, exact = list(permutations(range(len(costs)))), Counter()
    for order in orders:
        taken = [
            i
            for i, t in zip(order, accumulate(costs[i] for i in order), strict=True)
            if t <= budget
        ]
        for i in order[len(taken) :] if skipping else ():
            taken += [i] * (sum(costs[j] for j in taken) + costs[i] <= budget)
        exact[subset(taken)] += Fraction(1, len(orders))
    return dict(exact)


@pytest.mark.once
def test_it_stops_before_the_first_row_that_does_not_fit(spark):
    costs = [0, 1, 2, 3]
    drawn = outcomes(sr.sample_budget(trials(spark, 2000, costs), 3, "w", by="g", seed=1))
    assert fits(drawn, prefixes(costs, 3))
    assert not fits(drawn, prefixes(costs, 3, skipping=True))


def test_a_smaller_budget_gives_a_subset_on_any_partitioning(spark):
    df = spark.range(0, 3000, 1, 2).selectExpr("id", "id % 10 / 10 AS cost")
    options = {"id": "id", "inclusion_col": "p", "seed": 1}
    larger = sr.sample_budget(df, 200, "cost", **options).collect()
    smaller = sr.sample_budget(df.repartition(3), 50, "cost", **options).collect()
    assert {row.id for row in smaller} < {row.id for row in larger}
    assert 199.1 < sum(row.cost for row in larger) <= 200 + 1e-9
    assert {row.p for row in larger} == {larger[0].p} and larger[0].p == pytest.approx(
        0.148, abs=0.02
    )


@once
def test_decimal_costs_fit_exactly_and_a_dict_gives_each_group_its_own(spark):
    df = spark.range(40).selectExpr("id % 4 AS g", "0.1D AS cost")
    drawn = sr.sample_budget(df, {0: 0.3, 1: 1e300, 2: 0}, "cost", by="g", inclusion_col="p")
    assert (sizes(drawn), drawn.where("g = 1").first().p) == ({0: 3, 1: 10}, 1)


@once
def test_oversampling_takes_whole_passes_first(spark):
    df = spark.range(20).selectExpr("id", "id % 2 AS g", "2 AS cost")
    drawn = sr.sample_budget(df, {0: 47, 1: 6}, "cost", by="g", oversample=True)
    assert Counter((i % 2, n) for i, n in sizes(drawn, "id").items()) == {
        (0, 2): 7,
        (0, 3): 3,
        (1, 1): 3,
    }


@once
def test_changeable_and_empty_input(spark):
    drawn = sr.sample_budget(changeable(spark, 500), 20, "coin")
    assert 19 < drawn.agg(F.sum("coin")).first()[0] <= 20
    assert ids(sr.sample_budget(spark.range(0), 1, "id", inclusion_col="p")) == []
    assert ids(sr.sample_budget(spark.range(3), 99, "id")) == [0, 1, 2]


@once
@pytest.mark.parametrize(
    ("cost", "options", "message"),
    [
        ("id * 10", {"by": "g"}, "holds 20 in the group 0, more than the whole budget of 15"),
        ("nullif(id, 1)", {}, "cost column 'c' holds null"),
        ("id - 1", {"by": "g"}, r"cost column 'c' holds -1\.0"),
        ("g", {"by": "g", "oversample": True}, "is 0 in all rows in the group 0"),
        ("id", {"oversample": True, "inclusion_col": "p"}, "cannot be combined with inclusion_col"),
    ],
)
def test_bad_costs_are_named(spark, cost, options, message):
    df = spark.range(3).withColumn("g", F.col("id") % 2).withColumn("c", F.expr(cost))
    with pytest.raises(ValueError, match=message):
        sr.sample_budget(df, 15, "c", **options)
