"""How often a 95% interval holds the truth, in each design. One job draws all of its samples."""

import pytest
from pyspark.sql import functions as F

import spark_reservoir as sr

pytestmark = pytest.mark.once

ROWS = 600
EACH = {"by": "trial", "inclusion_col": "p", "seed": 1}
STRATA = {**EACH, "by": ["trial", "h"]}
DESIGNS = {
    "simple": lambda df, trials: sr.sample(df, 60, **EACH),
    "stratified": lambda df, trials: sr.sample(df, 20, **STRATA),
    "weighted": lambda df, trials: sr.sample(df, 60, weight="w", **EACH),
    "pps": lambda df, trials: sr.sample_pps(df, 60, "w", **EACH),
    "budget": lambda df, trials: sr.sample_budget(df, 500, "w", **EACH),
    "clusters": lambda df, trials: sr.sample(df, 30, cluster=["trial", "c"], **EACH),
    "neyman": lambda df, trials: sr.sample(
        df, 60 * trials, allocation=F.count("*") * F.stddev("y"), min_per_group=2, **STRATA
    ),
    "pps, mostly certain": lambda df, trials: sr.sample_pps(df, 520, "w", **EACH),
    "pps of clusters": lambda df, trials: sr.sample_pps(
        df, 30, "w", cluster=["trial", "c"], **EACH
    ),
}


def coverage(spark, design, trials):
    """For the total, the mean and a ratio, of all rows and of a domain."""
    rows = spark.range(ROWS).selectExpr("id % 3 AS h", "id div 4 AS c", "id % 5 < 2 AS d")
    rows = rows.selectExpr("*", "4 + rand(1) * 6 + h AS w")
    rows = rows.selectExpr("*", "3 * w + c % 7 + randn(2) * 3 * (h + 1) AS y").localCheckpoint()
    rows = rows.withColumn("part", F.expr("if(d, y, NULL)"))
    statistics = {"total": ["y", "part"], "mean": ["y", "part"], "ratio": ("y", "w")}
    truths = rows.selectExpr(
        "sum(y)", "sum(part)", "avg(y)", "avg(part)", "sum(y) / sum(w)"
    ).first()
    copies = spark.range(trials).withColumnRenamed("id", "trial").crossJoin(rows.hint("broadcast"))
    found = sr.estimate(DESIGNS[design](copies, trials), by="trial", **statistics).collect()
    return [
        sum(row.low <= truth <= row.high for row in found[index::5]) / trials
        for index, truth in enumerate(truths)
    ]


@pytest.mark.parametrize("design", ["weighted", "pps", "budget"])
@pytest.mark.compiled
def test_intervals_cover_about_as_often_as_they_say(spark, design):
    assert all(0.9 < share < 0.99 for share in coverage(spark, design, 400))


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS)
def test_intervals_cover_92_per_cent_of_the_time_in_every_design(spark, design):
    found = coverage(spark, design, 4000)
    print(design, found)  # shown with -s
    assert all(0.92 < share < 0.97 for share in found)
