"""Run by test_rdd.py on real executors, with a driver too small for k items per partition."""

from importlib.util import find_spec

import psutil
from pyspark.sql import SparkSession

import spark_reservoir as sr

spark = (
    SparkSession.builder.master("local-cluster[2,1,1024]")
    .config("spark.driver.maxResultSize", "4m")
    .config("spark.ui.enabled", "false")
    .getOrCreate()
)
sc = spark.sparkContext
print(
    "package on executors:", sc.range(1).map(lambda _: bool(find_spec("spark_reservoir"))).first()
)

samples, count = sr.sample_rdd(sc.range(10**9, 10**9 + 4_000_000, numSlices=40), 100_000, seed=1)
print(f"uniform: {len(set(samples))} of {count}")

table = sc.broadcast([1, 2])
texts = sc.range(400_000, numSlices=20).map(lambda x: f"{x:050}")
samples, count = sr.sample_rdd(texts, 20_000, weight=lambda x: table.value[int(x) % 2], seed=1)
print(f"weighted: {len(set(samples))} of {count}")

by_key = sr.sample_rdd_by_key(sc.range(100).keyBy(lambda x: x % 2), 2, seed=1).collect()
print("by key:", sorted((key, len(samples), count) for key, (samples, count) in by_key))
print("DataFrame:", sr.sample(spark.range(10_000), 100, weight="id").count())

# Small results must outlive every executor. The cluster then starts new ones.
df = spark.range(0, 40_000, 1, 4).selectExpr("id", "id % 2 AS g", "sha2(string(id), 512) AS text")
results = [
    sr.sample(df, 10_000),
    sr.sample(df, 5000, by="g", inclusion_col="p"),
    sr.split(df, [3, 1])[1],
]
before = [sorted(result.collect()) for result in results]
children = psutil.Process().children(recursive=True)
executors = [
    process
    for process in psutil.process_iter(["cmdline"])  # which skips those that end meanwhile
    if process in children and "ExecutorBackend" in " ".join(process.info["cmdline"] or [])
]
assert len(executors) == 2
for executor in executors:
    executor.kill()
psutil.wait_procs(executors, timeout=30)
assert [len(rows) for rows in before] == [10_000] * 3
assert [sorted(result.collect()) for result in results] == before
spark.stop()
