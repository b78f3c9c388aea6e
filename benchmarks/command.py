"""The command, from start to exit."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

PANDAS = """
import sys, pandas
rows = pandas.read_csv(sys.argv[1], dtype=str, keep_default_na=False)
rows.groupby("carrier").sample(20).to_csv(sys.stdout, index=False)
"""
PANDAS_SPLIT = """
import sys, pandas
rows = pandas.read_csv(sys.argv[1], dtype=str, keep_default_na=False)
train = rows.sample(frac=0.8)
train.to_csv(sys.argv[2], index=False)
rows.drop(train.index).to_csv(sys.argv[3], index=False)
"""
PANDAS_JSON = """
import sys, pandas
pandas.read_json(sys.argv[1], lines=True).sample(1000).to_json(sys.stdout, "records", lines=True)
"""
DUCKDB = """
import sys, duckdb
source = {"csv": "read_csv(?, all_varchar = true)", "parquet": "read_parquet(?)"}[sys.argv[1]]
query = f"SELECT * FROM {source} ORDER BY random() LIMIT 1000"
print(duckdb.execute(query, sys.argv[2:]).fetchall())
"""
COMMAND = Path(sys.executable).with_name("spark-reservoir")


def call(*arguments, piped=None):
    """The action returns the process's peak memory in MB."""

    def action():
        feeder = subprocess.Popen(["cat", piped or os.devnull], stdout=subprocess.PIPE)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with feeder, subprocess.Popen(arguments, stdin=feeder.stdout, **quiet) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise subprocess.CalledProcessError(status, arguments)
        return usage.ru_maxrss / 1024

    return action


def script(text, *arguments, piped=None):
    return call(sys.executable, "-c", text, *arguments, piped=piped)


def run(bench, data):
    flights = data.flights_csv()
    per_carrier = [COMMAND, "sample", flights, "-n", "20", "--by", "carrier"]
    bench.compare(
        "20 for each carrier, from the flights CSV",
        call(*per_carrier),
        {"pandas": script(PANDAS, flights), "with Spark": call(*per_carrier, "--engine", "spark")},
        {"pandas": 2, "with Spark": 15},
    )
    with tempfile.TemporaryDirectory() as folder:
        train, test, lines = f"{folder}/a.csv", f"{folder}/b.csv", f"{folder}/flights.jsonl"
        outputs = ["-o", train, "-o", test, "--overwrite"]
        bench.compare(
            "an 80/20 split of the flights CSV",
            call(COMMAND, "split", flights, "--shares", "0.8,0.2", *outputs),
            {"pandas": script(PANDAS_SPLIT, flights, train, test)},
        )
        if bench.wants(job := "1,000 of the flights, in JSON Lines"):
            call(COMMAND, "shuffle", flights, "-o", lines)()
            ours = call(COMMAND, "sample", lines, "-n", "1000")
            bench.compare(job, ours, {"pandas": script(PANDAS_JSON, lines)})
    for how, piped in (("file", False), ("pipe", True)):
        if bench.wants(job := f"1,000 rows of a 2 GB CSV, from a {how}"):
            path = data.lineitem_csv()
            source = {"piped": path if piped else None}
            ours = call(COMMAND, "sample", "-" if piped else path, "-n", "1000", **source)
            theirs = script(DUCKDB, "csv", "/dev/stdin" if piped else path, **source)
            bench.compare(job, ours, {"DuckDB": theirs}, {"DuckDB": 1})
            bench.note(job, f"peak memory {ours():.0f} MB")
    for rows, name in (("18M", "lineitem"), ("450M", "lineitem-x25")):
        if (path := data.folder / name).exists():  # the suite `parquet` writes them
            bench.compare(
                f"1,000 of {rows} rows in Parquet",
                call(COMMAND, "sample", path, "-n", "1000"),
                {"DuckDB": script(DUCKDB, "parquet", f"{path}/*.parquet")},
                {"DuckDB": 5 if rows == "450M" else 1},
            )
