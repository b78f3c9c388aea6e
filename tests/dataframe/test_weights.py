from math import sqrt
from statistics import mean, stdev

import pytest
from pyspark.sql import functions as F

import spark_reservoir as sr
from tests.dataframe.tables import ids, outcomes, trials
from tests.distributions import equally_likely, fits, successive_draws


@pytest.mark.once
@pytest.mark.parametrize(
    ("weights", "n", "options"),
    [
        ([2, 1], 1, {}),
        ([1, 2, 0, 3, 4], 2, {}),
        ([1e-300, 2e-300, 3e-300, 4e-300], 2, {"id": "id"}),
        ([1e300, 2e300, 3e300, 4e300], 2, {}),
    ],
)
def test_subsets_follow_successive_draws(spark, weights, n, options):
    drawn = outcomes(
        sr.sample(trials(spark, 3000, weights), n, by="g", weight="w", seed=1, **options)
    )
    assert fits(drawn, successive_draws(weights, n))
    assert not fits(drawn, successive_draws([bool(w) for w in weights], n))


@pytest.mark.once
@pytest.mark.parametrize("weights", [[100, 1, 1], [1e300, 1e-300, 1e-300]])
def test_light_rows_share_the_slot_that_a_heavy_one_leaves(spark, weights):
    drawn = outcomes(sr.sample(trials(spark, 1000, weights), 2, by="g", weight="w", seed=1))
    assert len(drawn) - drawn.count((1, 2)) > 995
    assert fits([pair for pair in drawn if pair != (1, 2)], equally_likely([(0, 1), (0, 2)]))


@pytest.mark.once
def test_the_population_is_the_rows_with_positive_weight(spark):
    assert ids(sr.sample(trials(spark, 1, [1, 0, 0]), 2, weight="w")) == [0]
    assert sr.sample(trials(spark, 10, [1, 0, 0]), fraction=0.5, weight="w").count() == 5
    by_item = {"by": "x", "weight": "w"}
    with pytest.warns(UserWarning, match="1 groups give no rows"):
        assert sr.sample(trials(spark, 10, [1, 0]), 3, replace=True, **by_item).count() == 3
    assert (
        sr.sample(trials(spark, 10, [1, 0]), 3, allocation="proportional", **by_item).count() == 3
    )


@pytest.mark.once
def test_inclusion_gives_unbiased_totals(spark):
    df = trials(spark, 4000, [1, 2, 3, 4, 10, 20])
    drawn = sr.sample(df, 3, by="g", weight="w", inclusion_col="p", seed=1)
    totals = [row[1] for row in drawn.groupBy("g").agg(F.sum(F.col("x") / F.col("p"))).collect()]
    error = stdev(totals) / sqrt(len(totals))
    assert abs(mean(totals) - 15) < 5 * error
    # Treating the rows as a uniform half is far off.
    assert abs(drawn.agg(F.sum("x")).first()[0] * 2 / 4000 - 15) > 20 * error


def test_inclusion_is_the_same_under_every_plan(spark, use_plan):
    df = spark.range(5000).selectExpr("id", "id < 3 AS g", "1 + id % 3 AS w")
    results = []
    for plan in ("one pass", "thresholds, trimmed"):
        use_plan(plan)
        results.append(
            sorted(sr.sample(df, 9, by="g", weight="w", inclusion_col="p", seed=1).collect())
        )
    assert results[0] == results[1]
    assert [row.p == 1 for row in results[0]] == [True] * 3 + [False] * 9


@pytest.mark.once
@pytest.mark.parametrize(
    ("bad", "shown"), [(-2.5, "-2.5"), (None, "null"), (float("nan"), "nan"), (float("inf"), "inf")]
)
def test_a_bad_weight_is_shown(spark, use_plan, bad, shown):
    df = spark.range(1000).withColumn("w", F.when(F.col("id") == 777, bad).otherwise(1.0))
    for plan in ("one pass", "thresholds"):
        use_plan(plan)
        with pytest.raises(ValueError, match=f"weight column 'w' holds {shown};"):
            sr.sample(df, 2, weight="w")


def test_a_lazy_sample_fails_at_its_action(spark):
    drawn = sr.sample(spark.range(-1, 99), 2, weight="id", lazy=True)
    with pytest.raises(Exception, match=r"weight column 'id' holds -1\.0"):
        drawn.count()
