"""Ten times the rows, and the sizes that must merely finish. Run with a 2 GB driver."""

import time

from pyspark.sql import functions as F

import spark_reservoir as sr
from benchmarks.stores import heap_mb
from benchmarks.timing import read


def run(bench, data):
    spark = data.spark
    one, ten = data.lineitem(), spark.read.parquet(data.linked(10))
    for name, draw in [
        ("n = 1,000", lambda df: sr.sample(df, 1000)),
        ("1,000 in each of 7 groups", lambda df: sr.sample(df, 1000, by="l_shipmode")),
        ("PPS", lambda df: sr.sample_pps(df, 1000, "l_extendedprice")),
        ("a budget", lambda df: sr.sample_budget(df, 100_000, "l_quantity")),
    ]:
        if bench.wants(job := f"10× the rows, {name}"):
            found = [
                (bench.time(lambda df=df, draw=draw: read(draw(df)))[0], heap_mb(bench))
                for df in (one, ten)
            ]
            (small, before), (large, after) = found
            bench.note(
                job,
                f"{small:.3g} s to {large:.3g} s ({large / small:.1f}×, target 11× at most), "
                f"heap afterwards {before:.0f} MB to {after:.0f} MB",
            )
    rows = spark.range(0, 30_000_000, 1, 8)
    million = rows.selectExpr("id", "id % 1000000 AS g", "1 + id % 7 AS w")
    for job, draw in {
        "Neyman over 1M groups": lambda: sr.sample(
            million, 3_000_000, by="g", allocation=F.stddev("w"), min_per_group=2
        ),
        "PPS, 2 in each of 1M groups": lambda: sr.sample_pps(million, 2, "w", by="g"),
        "a budget in each of 1M groups": lambda: sr.sample_budget(million, 10, "w", by="g"),
    }.items():
        if bench.wants(job := f"{job}, 30M rows"):
            start = time.perf_counter()
            read(draw())
            bench.note(job, f"{time.perf_counter() - start:.3g} s")
    if bench.wants(job := "5 folds by rows over 10M clusters, 30M rows"):
        start, mixed = time.perf_counter(), rows.selectExpr("id div 3 AS c", "pmod(hash(id), 7) g")
        folded = sr.assign_folds(mixed, 5, by="g", cluster="c", unit="rows")
        seconds, cells = time.perf_counter() - start, folded.groupBy("g", "fold").count()
        spread = cells.groupBy("g").agg(F.expr("max(count) - min(count)")).collect()
        bench.note(job, f"{seconds:.3g} s; folds differ by {max(row[1] for row in spread)} rows")
    for job, group, n, expected in [
        ("2 in each of 10M groups, 30M rows", "id % 10000000", 2, 20_000_000),
        ("1M from a group with 99% of 30M rows", "id % 100 > 0", 1_000_000, 1_300_000),
    ]:
        if bench.wants(job):
            start = time.perf_counter()
            assert sr.sample(rows.selectExpr("id", f"{group} AS g"), n, by="g").count() == expected
            bench.note(job, f"{time.perf_counter() - start:.3g} s")
