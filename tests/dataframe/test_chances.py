"""Every row has a chance, so the sum of x / p is the total on average, in every design."""

from math import sqrt
from statistics import mean, stdev

import pytest
from pyspark.sql import functions as F

import spark_reservoir as sr

pytestmark = pytest.mark.once

# One trial has groups of these sizes. A job runs many trials, each with groups of its own.
SIZES, TRIALS = [1, 1, 2, 3, 5, 8, 20], 400


@pytest.fixture(scope="module")
def df(spark):
    """Rows of small groups have a large x, so that missing them shows."""
    groups = spark.range(TRIALS).selectExpr("id AS trial", f"posexplode(array{tuple(SIZES)})")
    rows = groups.selectExpr("*", "trial * 10 + pos AS g", "explode(sequence(1, col)) AS i")
    return rows.selectExpr(
        "trial",
        "g",
        "g * 100 + i AS id",
        "g * 100 + i div 2 AS pair",
        "100 div (col * col) + i % 2 AS x",
        "1 + i % 3 AS w",
    )


def errors(df, drawn):
    """How far the trials' mean estimate is from the truth, in standard errors."""
    estimates = dict(drawn.groupBy("trial").agg(F.sum(F.col("x") / F.col("p"))).collect())
    totals = [estimates.get(trial, 0) for trial in range(TRIALS)]
    truth = df.selectExpr("sum(x)").first()[0] / TRIALS
    return abs(mean(totals) - truth) / (stdev(totals) / sqrt(TRIALS))


LISTED = {trial * 10 + group: 0.1 for trial in range(TRIALS) for group in range(len(SIZES))}
DESIGNS = {
    "plain": {"n": 2000},
    "each": {"n": 2, "by": "g"},
    "fraction": {"fraction": 0.1, "by": "g"},
    "proportional": {"n": 2000, "by": "g", "allocation": "proportional", "id": "id"},
    "listed": {"fraction": LISTED, "by": "g"},
    "clusters": {"fraction": 0.1, "by": "g", "cluster": "pair"},
    "weighted": {"n": 2000, "weight": "w"},
    "weighted, one each": {"n": 1, "by": "g", "weight": "w"},
    "weighted fraction": {"fraction": 0.2, "by": "g", "weight": "w"},
    "scored": {"n": 2000, "by": "g", "allocation": "equal", "max_per_group": 3},
    "weighted clusters": {"n": 2, "by": "g", "cluster": "pair", "weight": "w"},
    "oversampled": {"n": 4, "by": "g", "oversample": True},
    "weighted, listed": {"fraction": LISTED, "by": "g", "weight": "w"},
}


@pytest.mark.parametrize("design", DESIGNS)
def test_the_estimate_is_unbiased_with_many_tiny_groups(df, design):
    assert errors(df, sr.sample(df, inclusion_col="p", seed=1, **DESIGNS[design])) < 4.5


def test_balance_is_unbiased_too(df):
    assert errors(df, sr.balance(df, "g", ratio=2, inclusion_col="p", seed=1)) < 4.5


def test_pps_and_budgets_are_unbiased_too(df):
    options = {"by": "g", "inclusion_col": "p", "seed": 1}
    assert errors(df, sr.sample_pps(df, 2, "w", **options)) < 4.5
    assert errors(df, sr.sample_budget(df, 7, "w", **options)) < 4.5


def test_the_check_rejects_a_sample_that_never_draws_tiny_groups(df):
    assert errors(df, sr.sample(df.where("g % 10 > 1"), 2, by="g", inclusion_col="p", seed=1)) > 20


def test_p_is_the_chance_given_the_quota_times_the_chance_of_a_quota(spark):
    df = spark.range(400).selectExpr("if(id < 200, id div 2, -1) AS g", "1 + 2 * (id % 2) AS w")
    options = {"fraction": 0.1, "by": "g", "inclusion_col": "p", "seed": 1}
    assert {row.p for row in sr.sample(df, **options).collect()} == {0.1}
    tiny = sr.sample(df, weight="w", **options).where("g >= 0").collect()
    assert {(row.w, round(row.p, 12)) for row in tiny} == {(1, 0.05), (3, 0.15)}
    (row,) = sr.sample(df, 1, weight="w", inclusion_col="p", seed=1).collect()
    assert row.p == row.w / 800


@pytest.mark.slow
def test_the_flights_are_estimated_from_one_percent_of_each_plane(spark, flights_csv):
    flights = spark.read.csv(str(flights_csv), header=True).select("tailnum").localCheckpoint()
    options = {"fraction": 0.01, "by": "tailnum", "inclusion_col": "p"}
    for seed in range(5):
        total = sr.sample(flights, seed=seed, **options).selectExpr("sum(1 / p)").first()[0]
        assert total == pytest.approx(336_776, rel=0.001)
