"""sample_parquet beside our own scan and DuckDB."""

from pathlib import Path

import duckdb
import psutil

import spark_reservoir as sr
from benchmarks.timing import read


def run(bench, data):
    spark, duck = data.spark, duckdb.connect(config={"threads": 2})

    def with_times(path):
        data.lineitem().selectExpr("*", "timestamp_seconds(l_orderkey) AS at").write.parquet(path)

    def with_old_dates(path):
        """Arrow cannot read these as Spark does."""
        setting = "spark.sql.parquet.datetimeRebaseModeInWrite"
        spark.conf.set(setting, "LEGACY")
        day = "if(l_linenumber = 7, date'0001-01-01', l_shipdate) AS day"
        data.lineitem().selectExpr("*", day).write.parquet(path)
        spark.conf.unset(setting)

    for rows, path, n, targets in [
        ("450M rows in 200 files", data.linked(25), 10, {"DuckDB": 10}),
        ("450M rows in 200 files", data.linked(25), 1000, {"DuckDB": 5}),
        ("18M rows in 8 files", data.tpch("lineitem", 8), 1000, {"sample": 1 / 1.1, "DuckDB": 1}),
        ("18M rows in 8 files", data.tpch("lineitem", 8), 3, {"sample": 1 / 1.1}),
        ("18M rows with INT96 times", data.made("int96", with_times), 1000, {"sample": 1 / 1.1}),
        (
            "18M rows with legacy dates",
            data.made("legacy", with_old_dates),
            1000,
            {"sample": 1 / 1.1},
        ),
    ]:
        # DuckDB's `using sample reservoir` is far quicker, and far from uniform on Parquet.
        query = "SELECT * FROM read_parquet(?) ORDER BY random() LIMIT ?"
        bench.compare(
            f"sample_parquet, n = {n:,} of {rows}",
            lambda path=path, n=n: read(sr.sample_parquet(spark, path, n)),
            {
                "sample": lambda path=path, n=n: read(sr.sample(spark.read.parquet(path), n)),
                "DuckDB": lambda path=path, n=n, query=query: duck.execute(
                    query, [f"{path}/*.parquet", n]
                ).fetchall(),
            },
            targets,
        )
    if bench.wants(job := "sample_parquet, n = 1,000 of 450M rows, bytes read"):
        # The driver's threads read the files, so this process counts every byte.
        path, before = data.linked(25), psutil.Process().io_counters().read_chars
        read(sr.sample_parquet(spark, path, 1000))
        size = sum(file.stat().st_size for file in Path(path).iterdir())
        share = (psutil.Process().io_counters().read_chars - before) / size
        bench.note(job, f"{share:.1%} of {size / 1e9:.1f} GB")
