"""Where the command's paths point, and what format their names suggest."""

import glob
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from pyspark.sql import SparkSession

from spark_reservoir.spark.paths import list_files

FORMATS = {
    **{name: name for name in ("csv", "tsv", "jsonl", "parquet", "orc")},
    "tab": "tsv",
    "json": "jsonl",
    "ndjson": "jsonl",
    "pq": "parquet",
}
COMPRESSIONS = ("gz", "bz2", "zip")


def format_of(name: str) -> str | None:
    extensions = name.rpartition("/")[2].lower().split(".")[1:]
    if extensions and extensions[-1] in COMPRESSIONS:
        extensions.pop()
    return FORMATS.get(extensions[-1]) if extensions else None


def local_path(spark: Any, path: str) -> Path | None:
    """The path on this machine, or None if it is on another file system."""
    if path.startswith("file:"):
        return Path(unquote(urlsplit(path).path))
    default = spark._jsc.hadoopConfiguration().get("fs.defaultFS")
    if re.match(r"\w[\w+.-]+:/", path) or not default.startswith("file:"):
        return None
    return Path(path).expanduser()


def local_roots(pattern: Path) -> list[Path]:
    """The files and folders that a path names. One that exists is never read as a pattern."""
    if pattern.exists():
        return [pattern]
    return sorted(map(Path, glob.glob(str(pattern), recursive=True)))


def local_files(root: Path) -> list[Path]:
    """The data files at a root. As in Spark, names that start with . or _ are not data."""
    if not root.is_dir():
        return [root]
    found = []
    for folder, folders, names in os.walk(root, onerror=_raise, followlinks=True):
        folders[:] = filter(_is_data, folders)
        found += [Path(folder, name) for name in filter(_is_data, names)]
    return sorted(found)


def file_names(spark: SparkSession, path: str) -> list[str]:
    local = local_path(spark, path)
    if local is None:
        names = list_files(spark, path)
    else:
        roots = local_roots(local)
        names = [str(file) for root in roots for file in local_files(root)] if roots else None
        for name in names or []:
            if not os.path.isfile(name):
                raise ValueError(f"{name} is not a regular file; save the data to one first")
    if not names:
        raise ValueError(f"{path} {'does not exist' if names is None else 'holds no data files'}")
    return names


def _is_data(name: str) -> bool:
    return not name.startswith(".") and (not name.startswith("_") or "=" in name)


def _raise(error: OSError) -> None:
    raise error
