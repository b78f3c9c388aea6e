"""Ten times the rows, and the sizes that must merely finish. Run with a 2 GB driver."""

import time

from pyspark.sql import functions as F

import spark_reservoir as sr
from benchmarks.stores import heap_mb
from benchmarks.timing import read


def run(bench, data):
    spark = data.spark
    one, ten = data.lineitem(), spark.read.parquet(data.linked(10))
    for name, options in [
        ("n = 1,000", {"n": 1000}),
        ("1,000 in each of 7 groups", {"n": 1000, "by": "l_shipmode"}),
    ]:
        if bench.wants(job := f"10× the rows, {name}"):
            found = [
                (
                    bench.time(lambda df=df, options=options: read(sr.sample(df, **options)))[0],
                    heap_mb(bench),
                )
                for df in (one, ten)
            ]
            (small, before), (large, after) = found
            bench.note(
                job,
                f"{small:.3g} s to {large:.3g} s ({large / small:.1f}×, target 11× at most), "
                f"heap afterwards {before:.0f} MB to {after:.0f} MB",
            )
    rows = spark.range(0, 30_000_000, 1, 8)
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
