"""SampleStore: one large batch, reading, merging, and many small batches."""

import tempfile
import time
from itertools import count
from pathlib import Path
from statistics import median

from pyspark.sql import functions as F

import spark_reservoir as sr
from benchmarks import peers
from benchmarks.timing import MAX_RUNS, read


def heap_mb(bench):
    bench.collect_garbage()
    time.sleep(2)  # Spark's cleaner frees broadcasts and pins only after a collection
    bench.collect_garbage()
    runtime = bench.spark._jvm.Runtime.getRuntime()
    return (runtime.totalMemory() - runtime.freeMemory()) / 2**20


def _read_and_merge(bench, data, folder):
    spark, df, n = data.spark, data.orders(), 30_000
    reading, merging = "read a store of 30,000", "merge two stores of 30,000"
    if not (bench.wants(reading) or bench.wants(merging)):
        return

    def filled(number):
        store = sr.SampleStore(spark, f"{folder}/store{number}", n)
        store.update(df, number)
        return store

    store, *others = map(filled, range(MAX_RUNS + 1))  # a store can be merged in only once
    saved, outputs = [f"{folder}/keyed{side}" for side in range(2)], count()
    for path in saved:
        peers.sort(df.withColumn("key", F.rand()), n, "key").write.parquet(path)
    bench.compare(
        reading,
        lambda: read(store.sample()),
        {"read Parquet": lambda: read(spark.read.parquet(saved[0]))},
    )
    bench.compare(
        merging,
        lambda: store.merge(others.pop()),
        {
            "union, sort, write": lambda: peers.sort(
                spark.read.parquet(*saved), n, "key"
            ).write.parquet(f"{folder}/merged{next(outputs)}")
        },
    )


def run(bench, data):
    spark, df, batch = data.spark, data.lineitem(), count()
    with tempfile.TemporaryDirectory() as folder:
        store = sr.SampleStore(spark, f"{folder}/large", 1000)
        store.update(df, "warm")
        held = store.sample()
        bench.compare(
            "offer 18M rows to a store of 1,000",
            lambda: store.update(df, next(batch)),
            {
                "union, sort, write": lambda: peers.sort(held.union(df), 1000).write.parquet(
                    f"{folder}/{next(batch)}"
                ),
                "df.sample": lambda: read(df.sample(1000 / 18e6)),
            },
            {"union, sort, write": 2, "df.sample": 1 / 1.5},
        )
        by_id = sr.SampleStore(spark, f"{folder}/ids", 1000, id=["l_orderkey", "l_linenumber"])
        bench.compare(
            "the same with an id",
            lambda: by_id.update(df, next(batch)),
            {"without": lambda: store.update(df, next(batch))},
            {"without": 1 / 1.5},
        )
        bench.compare(
            "delete from a store of 1,000",
            lambda: store.delete(F.col("l_suppkey") % 100 == next(batch) % 100),
            {"an empty update": lambda: store.update(df.limit(0), next(batch))},
            {"an empty update": 1 / 1.25},
        )
        _read_and_merge(bench, data, folder)
        if not bench.wants(job := "200 batches of 5,000 rows"):
            return
        store, times = sr.SampleStore(spark, f"{folder}/small", 1000), []
        for number in range(1, 201):
            start = time.perf_counter()
            store.update(spark.range(5000 * number, 5000 * (number + 1)), number)
            times.append(time.perf_counter() - start)
            if number in (50, 200):
                files = list(Path(store.path).rglob("*"))
                size = sum(file.stat().st_size for file in files if file.is_file())
                heap = heap_mb(bench)
                blocks = spark.sparkContext._jsc.getPersistentRDDs().size()
                bench.note(
                    f"{job}, after {number}",
                    f"{median(times[-25:]):.2f} s an update, heap {heap:.0f} MB, {blocks} cached "
                    f"RDDs, {size / 1000:.0f} kB in {len(files)} files and folders",
                )
