"""Run benchmarks and print Markdown rows: python -m benchmarks [SUITE...]"""

import argparse
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.data import Data
from benchmarks.timing import Bench

SUITES = [
    "dataframes",
    "designs",
    "objects",
    "features",
    "pipelines",
    "stores",
    "parquet",
    "fetching",
    "wide",
    "scale",
    "connect",
    "command",
    "frames",
]
# Sorting for a million rows runs out of memory in the default heap of 1 GB.
HEAPS = {"dataframes": "4g", "designs": "4g", "scale": "2g"}


def start_spark(suite):
    """Spark's default settings, apart from the network, the log and some suites' heaps."""
    from pyspark.sql import SparkSession

    builder = SparkSession.builder
    builder = builder.remote("local[2]") if suite == "connect" else builder.master("local[2]")
    if suite in HEAPS:
        builder = builder.config("spark.driver.memory", HEAPS[suite])
    return (
        builder.config("spark.connect.grpc.binding.address", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.log.level", "ERROR")
        .getOrCreate()
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--only", default="", help="a pattern for the jobs to run")
    parser.add_argument("--data", default="data", type=Path, help="where inputs are kept (12 GB)")
    parser.add_argument("--chart", help="draw the dataframes suite to this PNG")
    arguments = parser.parse_args()
    suites = arguments.suites or SUITES
    if unknown := set(suites) - set(SUITES):
        parser.error(f"unknown suite: {', '.join(unknown)}")
    if len(suites) > 1:
        shared = ["--only", arguments.only, "--data", arguments.data]
        shared += ["--chart", arguments.chart] if arguments.chart else []
        for suite in suites:  # each in a JVM of its own
            subprocess.run([sys.executable, "-m", "benchmarks", suite, *shared], check=True)
        return
    (suite,) = suites
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    arguments.data.mkdir(parents=True, exist_ok=True)
    spark = None if suite in ("command", "frames") else start_spark(suite)
    bench = Bench(arguments.only, spark)
    print(f"\n| {suite} | ours | peers (their time ÷ ours) |\n|---|---|---|", flush=True)
    import_module(f"benchmarks.{suite}").run(bench, Data(arguments.data.resolve(), spark))
    if arguments.chart and suite == "dataframes":
        import_module("benchmarks.chart").draw(bench.results, arguments.chart)


main()
