"""`estimate`, against the textbook's formulas and over every sample of a tiny population."""

from itertools import combinations, product
from math import hypot, sqrt
from statistics import mean, variance

import pytest
from pyspark.sql import functions as F
from scipy.stats import t

import spark_reservoir as sr

once = pytest.mark.once


def table(spark, rows, columns):
    values = ", ".join(
        f"({', '.join('NULL' if v is None else f'{v!r}D' for v in r)})" for r in rows
    )
    return spark.sql(f"SELECT * FROM VALUES {values} AS t({columns})")


def test_a_sample_carries_its_design_through_parquet(spark, tmp_path):
    df = spark.range(1000).selectExpr(
        "id % 2 = 0 AS g", "1e9D + id % 7 AS `a.b`", "id < 300 AS low_id"
    )
    sr.sample(df, {True: 20, False: 50}, by=df.g, inclusion_col="p", seed=1).write.parquet(
        path := str(tmp_path / "t")
    )
    drawn = spark.read.parquet(path).withColumnRenamed("p", "chance")
    found = sr.estimate(drawn, total="a.b", mean=["a.b", "low_id"], confidence=0.9)
    assert found.columns == ["statistic", "estimate", "se", "low", "high", "rows"]
    total, average, share = found.collect()

    strata = [[row[1] for row in drawn.collect() if row.g == g] for g in (True, False)]
    parts = [500**2 * (1 - len(y) / 500) * variance(y) / len(y) for y in strata]
    expected, se = 500 * sum(map(mean, strata)), sqrt(sum(parts))
    freedom = sum(parts) ** 2 / (parts[0] ** 2 / 19 + parts[1] ** 2 / 49)
    assert (total.statistic, total.rows, share.statistic) == ("total(a.b)", 70, "mean(low_id)")
    assert (total.estimate, total.se) == pytest.approx((expected, se), rel=1e-9)
    assert total.high - total.estimate == pytest.approx(t.ppf(0.95, freedom) * se, rel=1e-5)
    assert (average.estimate - 1e9, average.se) == pytest.approx((expected / 1000 - 1e9, se / 1000))
    assert share.estimate == pytest.approx(sum(r.low_id / r.chance for r in drawn.collect()) / 1000)


@once
@pytest.mark.parametrize("cluster", [None, "c"])
def test_over_all_samples_the_total_and_its_variance_are_unbiased(spark, cluster):
    """Two strata of 4 and 3 units give 2 each. Each sample is a domain, with strata of its own."""
    units = [[[1, 5], [2], [7, None, 1], [3]], [[10], [4, 4], [0]]]
    units = units if cluster else [[[sum(filter(None, unit))] for unit in each] for each in units]
    samples = list(product(*(combinations(range(len(each)), 2) for each in units)))
    rows = [
        (number, h, c, 2 / len(units[h]), y, place % 2)
        for number, chosen in enumerate(samples)
        for h in range(2)
        for c in chosen[h]
        for place, y in enumerate(units[h][c], c)
    ]
    drawn = table(spark, rows, "sample, h, c, p, y, d")
    described = {"inclusion_col": "p", "strata": ["sample", "h"], "cluster": cluster}
    found = sr.estimate(drawn, total="y", by=["sample", "d"], **described).collect()
    for domain in (0, 1):
        truth = sum(
            y or 0
            for each in units
            for c, unit in enumerate(each)
            for place, y in enumerate(unit, c)
            if place % 2 == domain
        )
        own = [row for row in found if row.d == domain]
        errors = [row.estimate - truth for row in own] + [-truth] * (len(samples) - len(own))
        assert sum(errors) == pytest.approx(0, abs=1e-9)
        assert sum((row.se or 0) ** 2 for row in own) == pytest.approx(sum(e * e for e in errors))


@once
def test_a_ratio_s_error_is_that_of_its_residuals(spark):
    rows = [(0.1, 3, 1), (0.1, 9, 2), (0.1, 4, 3), (0.1, 20, 5), (0.1, None, 7)]
    (found,) = sr.estimate(
        table(spark, rows, "p, y, x"), ratio=("y", "x"), inclusion_col="p"
    ).collect()
    residuals = [(y - 36 / 11 * x) / 11 if y else 0 for _, y, x in rows]
    assert found[:3] == (
        "ratio(y, x)",
        pytest.approx(36 / 11),
        pytest.approx(sqrt(0.9 * 5 * variance(residuals))),
    )
    assert found.rows == 4


@once
def test_certain_units_add_no_error_and_a_lone_uncertain_one_an_unknown_error(spark):
    def se(*rows):
        drawn = table(spark, rows, "h, p, y")
        return sr.estimate(drawn, total="y", inclusion_col="p", strata="h").first().se

    assert se((0, 1, 5), (0, 1, 9)) == 0
    assert se((0, 1, 5), (0, 0.5, 9)) is None
    assert se((0, 0.5, 1), (0, 0.5, 1), (1, 0.5, 9)) == pytest.approx(sqrt(0.5) * 18)
    assert se((0, 0.5, 1), (1, 0.5, 3)) == se((0, 0.5, 1), (0, 0.5, 3)) == pytest.approx(sqrt(8))


@once
def test_an_empty_sample_has_no_errors(spark):
    drawn = sr.sample(spark.range(0), 5, inclusion_col="p")
    assert sr.estimate(drawn, mean="id").collect() == [("mean(id)", None, None, None, None, 0)]
    assert sr.estimate(drawn, mean="id", by="id").collect() == []


@once
def test_it_never_guesses_and_its_remedies_work(spark):
    def refused(message, drawn, error=ValueError, **options):
        with pytest.raises(error, match=message):
            sr.estimate(drawn, **{"mean": "id", **options})

    df = spark.range(100).selectExpr("id", "id div 2 AS c", "string(id) AS text", "0 AS rows")
    drawn = sr.sample(df, 10, cluster="c", by=F.col("c") % 2, inclusion_col="p", seed=1)
    odd = {"strata": F.col("c") % 2}
    refused("no record of how it was drawn", drawn.drop("p"))
    refused("strata from an expression", drawn)
    refused(r"cluster from the columns \['c'\]", drawn.withColumnRenamed("c", "k"), strata="rows")
    refused("has 20 rows, but 40 were drawn", drawn.where("id % 2 = 0"), **odd)
    refused("has 80 rows", drawn.union(drawn), **odd)
    refused("repeats rows", sr.sample(df, 9, oversample=True, inclusion_col="p", lazy=True))
    refused("each record a draw", sr.sample(drawn, 5, inclusion_col="q"))
    refused("holds 99.0, which is no chance", df.where("id > 0"), inclusion_col="id")
    refused("differs within a cluster", df, inclusion_col=(F.col("id") + 1) / 200, cluster="c")
    refused("cast it to a number", drawn, TypeError, mean="text", **odd)
    refused("name of a result column", drawn, by="rows", **odd)
    refused("nothing to estimate", drawn, mean=None)
    refused("confidence is 95", drawn, confidence=95)
    assert sr.estimate(drawn, mean="id", by=F.col("id") % 2, **odd).count() == 2


@once
@pytest.mark.parametrize("large", ["1.7e12 + id % 10", "1.7e12"])
def test_large_values_in_one_group_spoil_no_group_s_error(spark, large):
    rows = spark.range(40).selectExpr(
        "id div 20 AS g", "0.5D AS p", f"if(id < 20, {large}, id % 10) AS y"
    )
    each = sqrt(0.5 * variance(list(range(10)) * 2) / 20)
    wanted = [each * ("id" in large), each]
    design = {"mean": "y", "inclusion_col": "p", "strata": "g"}
    found = sr.estimate(rows, by="g", **design).collect()
    assert [row.se for row in found] == pytest.approx(wanted)
    assert sr.estimate(rows, **design).first().se == pytest.approx(hypot(*wanted) / 2)


@once
def test_a_sample_without_one_error_still_has_an_upper_limit(spark):
    rows = spark.range(100).selectExpr("1e-6D AS p", "false AS wrong", "true AS right")
    found = sr.estimate(rows, total="wrong", mean=["wrong", "right"], inclusion_col="p").collect()
    limit = pytest.approx(0.0362, rel=1e-3)  # as in tables of the binomial, for 0 of 100
    assert [found[0].high / 1e8, found[1].high, 1 - found[2].low] == [limit] * 3
    assert (found[1].low, found[2].high) == (0, 1)


def test_nan_a_resample_and_a_cluster_with_two_chances_are_refused(spark):
    drawn = sr.sample(spark.range(99), 9, inclusion_col="p", seed=1)
    with pytest.raises(ValueError, match="meets NaN or infinity"):
        sr.estimate(drawn.withColumn("x", F.lit(float("nan"))), mean="x")
    with pytest.raises(ValueError, match="repeats rows"):
        sr.estimate(sr.sample(drawn, 9, replace=True, seed=1), mean="id")
    mixed = table(spark, [(1, 0, 0.5), (1, 1, 0.2)], "c, d, p")
    with pytest.raises(ValueError, match="differs within a cluster"):
        sr.estimate(mixed, total="d", by="d", inclusion_col="p", cluster="c")
