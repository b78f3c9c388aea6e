"""Tells plain Parquet from a table format, whose files also hold deleted and replaced rows."""

import glob
import os
import re
from collections.abc import Iterable
from fnmatch import fnmatch
from typing import Any

_MARKERS = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}
# The last step of a path that may lie inside a table: a partition, a pattern, a file or `data`.
_INSIDE = re.compile(r"/(data|[^/]*([=*?\[{][^/]*|\.parquet))$")


class TableFormatError(ValueError):
    def __init__(self, folder: str, name: str) -> None:
        super().__init__(folder, name)
        self.problem = f"{folder} is a table in {name} format, whose files include deleted rows"
        self.source = name.lower()

    def __str__(self) -> str:
        return f"{self.problem}; use sample(spark.read.format({self.source!r}).load(path), n)"


def check_plain_parquet(spark: Any, paths: list[str]) -> None:
    from spark_reservoir.spark.paths import list_files  # the local check must not load PySpark

    folders = _possible_tables(paths)
    if len(paths) > 1:
        folders -= {path for path in paths if path.endswith(".parquet")}
    any_marker = "{" + ",".join(_MARKERS.values()) + "}"
    for folder in sorted(folders):
        # One pattern asks for all the markers at once, but Hadoop's patterns allow no colon.
        has_colon = ":" in re.sub(r"^\w+:(//[^/]*)?", "", folder)
        if not has_colon and list_files(spark, f"{folder}/{any_marker}") is None:
            continue
        for name, marker in _MARKERS.items():
            top, _, inside = marker.partition("/")
            files = list_files(spark, f"{folder}/{top}")
            if files is not None and (not inside or any(fnmatch(f, f"*/{marker}") for f in files)):
                raise TableFormatError(folder, name)


def check_plain_local_parquet(roots: list[str], hidden: Iterable[str] = ()) -> None:
    """The same on this machine. Hidden folders of a listing show tables that lie further down."""
    folders = _possible_tables([*map(os.path.abspath, roots), *map(os.path.realpath, roots)])
    folders |= {os.path.dirname(p) for p in hidden if os.path.basename(p) in _MARKERS.values()}
    for folder in sorted(filter(os.path.isdir, folders)):
        for name, marker in _MARKERS.items():
            if glob.glob(marker, root_dir=folder):
                raise TableFormatError(folder, name)


def _possible_tables(paths: list[str]) -> set[str]:
    folders = set()
    for path in paths:
        folder = path.rstrip("/")
        folders.add(folder)
        while (inside := _INSIDE.search(folder)) and inside.start():
            folder = folder[: inside.start()]
            folders.add(folder)
    return folders
