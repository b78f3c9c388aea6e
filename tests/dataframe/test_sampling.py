"""Plain samples: sizes, uniformity, seeds, untouched rows and mistakes."""

from datetime import datetime
from decimal import Decimal

import pandas as pd
import pytest
from pyspark.ml.linalg import Vectors, VectorUDT
from pyspark.sql import Row
from pyspark.sql import functions as F
from pyspark.sql import types as T

import spark_reservoir as sr
from tests.dataframe.tables import changeable, ids
from tests.distributions import equally_likely, fits, uniform_subsets


@pytest.mark.once
@pytest.mark.parametrize(("size", "n"), [(100, 7), (3, 2), (3, 10**9), (3, 10**30), (9, 0), (0, 5)])
def test_the_size_is_exact(spark, size, n):
    df = spark.range(0, size, 1, 50 if size == 3 else 2)
    drawn = df.transform(sr.sample, n, seed=1)
    assert len(set(ids(drawn))) == drawn.count() == min(n, size)
    assert drawn.schema == df.schema


@pytest.mark.once
@pytest.mark.parametrize("name", ["one pass", "sort", "cut-offs"])
def test_the_largest_int_is_a_size_like_any_other(spark, use_plan, steps, name):
    step = use_plan(name)
    assert (sr.sample(spark.range(10), 2**31 - 1, id="id").count(), steps) == (10, [step])


@pytest.mark.once
@pytest.mark.parametrize("name", ["one pass", "thresholds"])
def test_empty_input(spark, use_plan, name):
    use_plan(name)
    df = spark.range(9).where("id < 0").selectExpr("id", "id AS g")
    for options in [{"n": 2}, {"n": 2, "by": "g", "weight": "id"}, {"fraction": 0.5, "by": "g"}]:
        assert sr.sample(df, **options).collect() == []


@pytest.mark.once
def test_every_subset_is_equally_likely(spark):
    # Partitions of 3, 0 and 1 rows. Lazy samples have the same rows, and can share one job.
    df = spark.range(0, 9, 1, 3).where("id < 3 OR id = 8").selectExpr("least(id, 3) AS id")
    drawn = [tuple(ids(sr.sample(df, 2, seed=seed, lazy=True))) for seed in range(90)]
    assert fits(drawn, uniform_subsets(4, 2))
    assert not fits([(seed % 3, 3) for seed in range(90)], uniform_subsets(4, 2))


@pytest.mark.once
@pytest.mark.parametrize("n", [2000, 30_000])
@pytest.mark.compiled
def test_positions_in_long_uneven_partitions_are_uniform(spark, n):
    df = spark.range(0, 900_000, 1, 1).union(spark.range(900_000, 1_000_000, 1, 4))
    assert fits([i // 50_000 for i in ids(sr.sample(df, n, seed=0))], equally_likely(range(20)))


@pytest.mark.once
@pytest.mark.parametrize(("fraction", "rows"), [(0.15, 2), (0.25, 3), (0.04, 0), (1, 10)])
def test_a_fraction_is_a_decimal_rounded_half_up(spark, fraction, rows):
    assert sr.sample(spark.range(10), fraction=fraction).count() == rows


def test_seeds(spark):
    df = spark.range(0, 2000, 1, 2)
    first = ids(sr.sample(df, 4, seed=0))
    assert first == ids(sr.sample(df, 4, seed=0)) == [392, 971, 1318, 1714]
    long = spark.range(0, 2_000_000, 1, 2)
    drawn = [ids(sr.sample(long, 4, seed=seed)) for seed in (0, 1, -1, 2**70)]
    # Spark's rand(1) would replay rand(0) one partition over.
    assert len({i % 1_000_000 for rows in drawn for i in rows}) == 16
    assert ids(sr.sample(long, 4)) != ids(sr.sample(long, 4))


@pytest.mark.once
@pytest.mark.parametrize(("first", "second"), [({"n": 2000}, {"n": 1000}), [{"fraction": 0.5}] * 2])
def test_a_sample_of_a_sample_may_reuse_the_seed(spark, first, second):
    half = sr.sample(spark.range(0, 4000, 1, 1), seed=1, **first)
    kept = ids(half)
    again = ids(sr.sample(half.orderBy("id").coalesce(1), seed=1, **second))
    # With the same keys, the second step would keep only positions that the first did.
    assert 400 < len({kept.index(i) for i in again} - set(kept)) < 600


def test_a_result_holds_still(spark, tmp_path):
    drawn = sr.sample(changeable(spark, 500), 20)
    assert sorted(drawn.collect()) == sorted(drawn.collect())
    path = str(tmp_path / "t")
    spark.range(100).write.parquet(path)
    drawn = sr.sample(spark.read.parquet(path), 5)
    spark.range(100, 200).write.mode("overwrite").parquet(path)
    assert [i < 100 for i in ids(drawn)] == [True] * 5


@pytest.fixture(scope="module")
def awkward(spark):
    schema = T.StructType(
        [
            T.StructField("id", T.LongType(), False, {"comment": "kept"}),
            T.StructField("a.b", T.DecimalType(38, 18)),
            T.StructField("x", T.TimestampType()),
            T.StructField("big", T.LongType()),
            T.StructField("key", T.MapType(T.StringType(), T.DoubleType())),
            T.StructField("back`tick", T.StructType().add("in", T.ArrayType(T.StringType()))),
            T.StructField("vector", VectorUDT()),
        ]
    )
    rows = [
        (
            i,
            Decimal("12345678901234567890.123456789012345678"),
            datetime(2020, 1, 1, 1, 2, 3, i),
            None if i % 2 else 2**62 + i,
            {"k": i / 3},
            Row(["é", None]),
            Vectors.sparse(5, {i % 5: 1.0}),
        )
        for i in range(200)
    ]
    df = spark.createDataFrame(rows, schema).localCheckpoint()
    return df.select("*", F.lit("twin").alias("X"), F.lit(7).alias("x"))


@pytest.mark.parametrize(
    "draw",
    [
        lambda df: sr.sample(df, 5),
        lambda df: sr.sample(df, 5, by=F.col("id") % 2, weight="a.b", id="id"),
        lambda df: sr.sample(df, 5, replace=True),
        lambda df: sr.sample(df, 5, cluster="big"),
        lambda df: sr.split(df, [1, 9], by="`back``tick`.in")[0],
    ],
)
def test_rows_come_back_untouched(awkward, use_plan, draw):
    use_plan("thresholds, trimmed")
    drawn = draw(awkward)
    assert drawn.schema == awkward.schema
    rows, source = drawn.collect(), awkward.collect()
    assert rows
    assert all(row == source[row[0]] for row in rows)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"n": -1}, ValueError, "n must be 0 or more, got -1"),
        ({"n": 0.5}, TypeError, "n must be an int, got 0.5; .* fraction"),
        ({"n": True}, TypeError, "n must be an int, got True"),
        ({"n": "3"}, TypeError, "n must be an int, got '3'"),
        ({}, ValueError, "either n or fraction"),
        ({"n": 1, "fraction": 0.1}, ValueError, "either n or fraction"),
        ({"fraction": 1.5}, ValueError, "fraction is 1.5, above 1; .* replace=True"),
        ({"fraction": float("nan")}, ValueError, "fraction must be finite"),
        ({"n": 1, "seed": "x"}, TypeError, "seed must be an int"),
        ({"n": 1, "replace": "no"}, TypeError, "replace must be True or False"),
        ({"n": 1, "by": "nope"}, ValueError, "by='nope' is not a column; use one of: id, m"),
        ({"n": 1, "by": "id.x"}, ValueError, "by='id.x' .* is not a column"),
        ({"n": 1, "by": []}, ValueError, "by is an empty list"),
        ({"n": 1, "by": 3}, TypeError, "by must be a column name or a Column, got 3"),
        ({"n": 1, "by": "m"}, TypeError, "by column 'm' is a map<int,int>"),
        ({"n": 1, "id": "twin"}, ValueError, "id='twin' matches 2 columns"),
        ({"n": 1, "weight": "m"}, TypeError, "weight column 'm' is a map"),
        ({"n": 1, "inclusion_col": "ID"}, ValueError, "'ID' is already a column"),
        ({"n": {1: 1}}, ValueError, "by is missing"),
        ({"n": 1, "allocation": "even"}, ValueError, "'each', 'proportional'"),
        ({"n": 1, "allocation": "proportional"}, ValueError, "add by"),
        ({"n": {1: 1}, "by": "id", "allocation": "proportional"}, ValueError, "make n a number"),
        ({"n": 1, "id": "id", "cluster": "id"}, ValueError, "id cannot be combined with cluster"),
        ({"n": 1, "replace": True, "id": "id"}, ValueError, "replace cannot be combined with id"),
        ({"n": 1, "replace": True, "inclusion_col": "p"}, ValueError, "with inclusion_col"),
        ({"n": 10**12, "replace": True}, ValueError, "ask for at most"),
    ],
    ids=str,
)
def test_mistakes_are_named(spark, options, error, message):
    df = spark.range(3).selectExpr("id", "map(1, 2) AS m", "1 AS twin", "2 AS TWIN")
    with pytest.raises(error, match=message):
        sr.sample(df, **options)


def test_the_wrong_kind_of_input_is_pointed_elsewhere(spark):
    with pytest.raises(ValueError, match=r"streaming .* SampleStore"):
        sr.sample(spark.readStream.format("rate").load(), 1)
    with pytest.raises(TypeError, match=r"got a pandas.* sample_batches"):
        sr.sample(pd.Series([1]), 1)
    with pytest.raises(ValueError, match="is not a column"):
        sr.sample(spark.range(1), 1, weight=F.col("nope") + 1)
    with pytest.raises(ValueError, match="is not a column"):
        sr.sample(spark.range(1), 1, by=F.max("id"))
