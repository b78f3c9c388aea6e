"""Tells plain Parquet from a table format, whose files also hold deleted and replaced rows."""

import re

from pyspark.sql import SparkSession

from spark_reservoir.spark.paths import list_files

_MARKERS = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}
# The last step of a path that may lie inside a table: a partition, a pattern, a file or `data`.
_INSIDE = re.compile(r"/(data|[^/]*([=*?\[{][^/]*|\.parquet))$")


def check_plain_parquet(spark: SparkSession, paths: list[str]) -> None:
    folders = set()
    for path in paths:
        folder = path.rstrip("/")
        while True:
            folders.add(folder)
            if not (inside := _INSIDE.search(folder)) or not inside.start():
                break
            folder = folder[: inside.start()]
    if len(paths) > 1:
        folders -= {path for path in paths if path.endswith(".parquet")}
    any_marker = "{" + ",".join(_MARKERS.values()) + "}"
    for folder in sorted(folders):
        if list_files(spark, f"{folder}/{any_marker}") is None:
            continue
        name = next(
            n for n, m in _MARKERS.items() if list_files(spark, f"{folder}/{m}") is not None
        )
        raise ValueError(
            f"{folder} is a table in {name} format, whose files include deleted rows; "
            f"use sample(spark.read.format({name.lower()!r}).load(path), n)"
        )
