"""`sample` on Parquet, where it chooses first and fetches afterwards if that pays."""

from math import inf
from pathlib import Path
from unittest.mock import patch

import pyarrow.parquet as pq
from pyspark.sql import functions as F

import spark_reservoir as sr
from benchmarks.timing import read
from spark_reservoir.dataframe import planner


def run(bench, data):
    large = data.spark.read.parquet(data.partitioned(10))
    for job, n, design, target in [
        ("400 of 180M rows", 400, {}, 2),
        ("the same, weighted", 400, {"weight": "l_extendedprice"}, 1.5),
        ("the same, by id", 400, {"id": ["copy", "l_orderkey", "l_linenumber"]}, 1.5),
        ("the same, 60 in each of 7 groups", 60, {"by": "l_shipmode"}, 1.2),
    ]:
        bench.compare(
            job,
            lambda n=n, design=design: read(sr.sample(large, n, **design)),
            {"df.sample": lambda: read(large.sample(400 / 180e6))},
            {"df.sample": target},
        )
    for name, df, sizes in layouts(data, large):
        for n in sizes:
            bench.compare(
                f"{name}, n = {n:,}",
                lambda df=df, n=n: read(sr.sample(df, n)),
                {"our scan": lambda df=df, n=n: scan(df, n)},
                {"our scan": 1 / 1.1},
            )


def scan(df, n):
    with patch.multiple(planner, FETCH_BYTES=inf, WIDE_FETCH_BYTES=inf):
        read(sr.sample(df, n))


def layouts(data, large):
    spark, lineitem = data.spark, data.lineitem()

    def without_index(path):
        Path(path).mkdir()
        for file in Path(data.tpch("lineitem", 8)).glob("*.parquet"):
            pq.write_table(pq.read_table(file), f"{path}/{file.name}", write_page_index=False)

    def ordered(path):
        lineitem.repartitionByRange(8, "l_orderkey").sortWithinPartitions(
            "l_orderkey"
        ).write.parquet(path)

    small_files = data.made("many", lambda path: lineitem.repartition(1000).write.parquet(path))
    by_key = spark.read.parquet(data.made("ordered", ordered))
    return [
        ("lineitem", lineitem, [1, 100, 400, 3000]),
        ("without an offset index", spark.read.parquet(data.made("bare", without_index)), [3, 100]),
        ("in 1,000 files", spark.read.parquet(small_files), [100, 5000]),
        ("2 of its columns", lineitem.select("l_tax", "l_shipmode"), [10]),
        ("1% of its rows", lineitem.where("l_partkey % 100 = 0"), [100]),
        ("1% of a sorted column", by_key.where(F.col("l_orderkey") < 180_000), [100]),
        ("1 of 10 partitions", large.where("copy = 3"), [3000]),
        ("180M rows", large, [5000, 100_000]),
    ]
