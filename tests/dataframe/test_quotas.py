"""Quotas from scores and aggregates, oversampling, weighted clusters and the cluster bootstrap."""

from collections import Counter

import pytest
from pyspark.sql import functions as F

import spark_reservoir as sr
from tests.dataframe.tables import grouped, ids, outcomes, sizes, trials
from tests.distributions import fits, independent_draws, successive_draws, uniform_subsets

once = pytest.mark.once


@pytest.fixture(scope="module")
def df(spark):
    return grouped(spark, [400, 100, 4]).withColumn("x", F.expr("id % 2 * (g + 1)"))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"n": 32, "allocation": "root"}, [20, 10, 2]),
        pytest.param({"n": 30, "allocation": "equal"}, [13, 13, 4], marks=once),
        pytest.param(
            {"fraction": 0.25, "min_per_group": 30, "max_per_group": 92}, [92, 30, 4], marks=once
        ),
        pytest.param({"n": 32, "allocation": "root", "cluster": "id"}, [20, 10, 2], marks=once),
        pytest.param({"n": 30, "allocation": "equal", "replace": True}, [10, 10, 10], marks=once),
        pytest.param({"n": "own"}, [3, 4, 4], marks=once),
    ],
    ids=str,
)
def test_each_group_gets_its_quota(df, options, expected):
    aggregates = {"root": F.sqrt(F.count("*")), "own": F.first("g") + 3}
    drawn = sr.sample(df, by="g", **{k: aggregates.get(v, v) for k, v in options.items()})
    assert sizes(drawn) == dict(enumerate(expected))


@once
def test_neyman_s_allocation_gives_the_same_rows_on_any_partitioning(df):
    options = {
        "allocation": F.count("*") * F.stddev("x"),
        "min_per_group": 2,
        "id": "id",
        "seed": 1,
    }
    drawn = sr.sample(df, 62, by="g", inclusion_col="p", **options)
    assert sizes(drawn) == {0: 40, 1: 20, 2: 2}
    assert {(row.g, row.p) for row in drawn.collect()} == {(0, 0.1), (1, 0.2), (2, 0.5)}
    assert ids(sr.sample(df.repartition(5), 62, by="g", **options)) == ids(drawn)


@once
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        (
            {"n": 9, "allocation": "-max(g)"},
            ValueError,
            "allocation gives -[12] for the group [12]",
        ),
        ({"n": 9, "allocation": "nullif(max(g), 0)"}, ValueError, "group 0 a score of 0 or null"),
        ({"n": 9, "allocation": "x"}, ValueError, "allocation must be an aggregate"),
        ({"n": 9, "allocation": "max('a')"}, TypeError, "cast it to a number"),
        ({"n": "max(g) / 2"}, ValueError, "n gives 0.5 for the group 1; .* whole numbers"),
    ],
)
def test_bad_aggregates_are_named(df, options, error, message):
    given = {
        key: F.expr(value) if isinstance(value, str) else value for key, value in options.items()
    }
    with pytest.raises(error, match=message):
        sr.sample(df, by="g", **given)


@once
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_per_group": 1}, "bound the groups' shares of one total"),
        ({"allocation": "equal", "min_per_group": 3, "max_per_group": 2}, "above max_per_group"),
        ({"oversample": True, "replace": True}, "oversample cannot be combined with replace"),
        ({"oversample": True, "weight": "x"}, "oversample cannot be combined with weight"),
        ({"draw_col": "draw"}, "add replace=True"),
    ],
)
def test_combinations_that_cannot_be_right_are_refused(df, options, message):
    with pytest.raises(ValueError, match=message):
        sr.sample(df, 9, by="g", **options)


def test_balance_grows_each_class_by_whole_copies(df):
    grown = sr.balance(df, "g", ratio=1.5, oversample=True, id="id", inclusion_col="p", seed=1)
    rows = grown.collect()
    copies = Counter((row.g, row.id) for row in rows)
    assert (len(copies), grown.drop("p").schema) == (504, df.schema)
    assert Counter((g, n) for (g, _), n in copies.items()) == {
        (0, 1): 400, (1, 2): 33, (1, 3): 67, (2, 66): 1, (2, 67): 3,
    }  # fmt: skip
    assert {(row.g, row.p) for row in rows} == {(0, 1), (1, 2.67), (2, 66.75)}


@once
def test_the_extra_copies_are_a_uniform_subset(spark):
    drawn = outcomes(sr.sample(trials(spark, 1000, [1] * 4), 6, by="g", oversample=True, seed=1))
    extra = [tuple(x for x in range(4) if items.count(x) == 2) for items in drawn]
    assert fits(extra, uniform_subsets(4, 2))
    assert not fits(extra, successive_draws([1, 1, 1, 2], 2))
    assert sizes(sr.sample(spark.range(2), 10_001, oversample=True), "id").total() == 10_001


@once
def test_a_cluster_weighs_as_much_as_its_rows(spark):
    df = trials(spark, 2000, [1, 2, 0, 4, 1, 0]).withColumn("x", F.expr("x div 2"))
    drawn = outcomes(sr.sample(df, 2, by="g", cluster=["g", "x"], weight="w", seed=1))
    assert fits([items[::2] for items in drawn], successive_draws([3, 4, 1], 2))
    assert not fits([items[::2] for items in drawn], uniform_subsets(3, 2))
    with pytest.raises(ValueError, match=r"holds -1\.0"):
        sr.sample(df.limit(6000), 1, cluster="g", weight=F.col("w") - 1)


def test_the_cluster_bootstrap_numbers_its_draws(spark):
    df = trials(spark, 1000, [1] * 6).withColumn("x", F.expr("x div 2"))
    options = {"by": "g", "cluster": ["g", "x"], "replace": True, "draw_col": "draw", "seed": 1}
    drawn = sr.sample(df, 2, **options)
    assert fits([items[::2] for items in outcomes(drawn)], independent_draws([1, 1, 1], 2))
    assert set(Counter(drawn.select("g", "draw").collect()).values()) == {2}
    for draw in (0, 1):
        assert fits([i[:1] for i in outcomes(drawn.where(f"draw = {draw}"))], uniform_subsets(3, 1))
    assert sorted(sr.sample(df.repartition(2), 2, **options).collect()) == sorted(drawn.collect())
