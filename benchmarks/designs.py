"""Budgets, PPS, scored quotas, oversampling, shuffles and estimates, on lineitem."""

import tempfile
from functools import reduce

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

import spark_reservoir as sr
from benchmarks import peers
from benchmarks.dataframes import ID
from benchmarks.timing import read

NEYMAN = "count(*) * stddev(l_extendedprice)"


def running_sum(df):
    window = Window.orderBy("key").rowsBetween(Window.unboundedPreceding, 0)
    rows = df.withColumn("key", F.rand()).withColumn("sum", F.sum("l_quantity").over(window))
    return rows.where("sum <= 100000")


def neyman_by_window(df):
    scores = dict(df.groupBy("l_shipmode").agg(F.expr(NEYMAN)).collect())
    quotas = [(mode, round(7000 * score / sum(scores.values()))) for mode, score in scores.items()]
    quota = F.create_map(*(F.lit(value) for pair in quotas for value in pair))[F.col("l_shipmode")]
    rank = F.row_number().over(Window.partitionBy("l_shipmode").orderBy(F.rand()))
    return df.withColumn("rank", rank).where(F.col("rank") <= quota)


def resampled_classes(df):
    sizes = dict(df.groupBy("l_returnflag").count().collect())
    largest, flag = max(sizes.values()), F.col("l_returnflag")
    parts = (
        df.where(flag == name)
        if size == largest
        else df.where(flag == name).sample(True, largest / size)
        for name, size in sizes.items()
    )
    return reduce(DataFrame.union, parts)


def run(bench, data):
    df = data.lineitem()
    read(df.sample(0.001))
    by_weight = peers.weighted_key(F.col("l_extendedprice"))
    for job, ours, peer, theirs, target in [
        (
            "a budget of 100,000 in l_quantity",
            lambda: sr.sample_budget(df, 100_000, "l_quantity"),
            "running sum",
            lambda: running_sum(df),
            12,
        ),
        (
            "PPS, n = 1,000",
            lambda: sr.sample_pps(df, 1000, "l_extendedprice"),
            "weighted sort",
            lambda: peers.sort(df, 1000, by_weight),
            1,
        ),
        (
            "Neyman, 7,000 over 7 groups",
            lambda: sr.sample(df, 7000, by="l_shipmode", allocation=F.expr(NEYMAN)),
            "statistics, window",
            lambda: neyman_by_window(df),
            8,
        ),
        (
            "oversampling 3 classes",
            lambda: sr.balance(df, "l_returnflag", oversample=True),
            "inexact resample",
            lambda: resampled_classes(df),
            1,
        ),
    ]:
        others = {peer: lambda theirs=theirs: read(theirs())}
        bench.compare(job, lambda ours=ours: read(ours()), others, {peer: target})

    with tempfile.TemporaryDirectory() as folder:

        def write(rows):
            rows.write.mode("overwrite").parquet(folder)

        for name, identity in [("by id", ID), ("no id", None)]:
            bench.compare(
                f"shuffle, written out, {name}",
                lambda identity=identity: write(sr.shuffle(df, id=identity)),
                {"orderBy(rand())": lambda: write(df.orderBy(F.rand()))},
                {"orderBy(rand())": 0.9},
            )
    if bench.wants(job := "estimate, 1M rows and 1,000 domains"):
        path = data.made(
            "drawn", lambda p: sr.sample(df, 10**6, inclusion_col="p").write.parquet(p)
        )
        drawn = data.spark.read.parquet(path).withColumn("d", F.col("l_suppkey") % 1000)
        bench.compare(
            job,
            lambda: read(sr.estimate(drawn, mean="l_extendedprice", by="d")),
            {"groupBy.avg": lambda: read(drawn.groupBy("d").avg("l_extendedprice"))},
            {"groupBy.avg": 1 / 5},
        )
