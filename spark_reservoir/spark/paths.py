"""Paths on any file system that Spark reaches, under classic Spark and Connect alike."""

import os
import re

from pyspark.sql import SparkSession

from spark_reservoir.core.checks import describe

PathLike = str | os.PathLike[str]


def check_path(name: str, path: object) -> str:
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(text, str):
        raise TypeError(f"{name} must be a path, got {describe(path)}; use a str or a Path")
    if not text:
        raise ValueError(f"{name} is empty; name a file or folder")
    return text


def escaped(path: str) -> str:
    """Spark's readers take a path as a pattern, where its writers take it as it is."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)


def list_files(spark: SparkSession, pattern: str) -> list[str] | None:
    """The URIs of all files under a pattern, or None if nothing matches. No job runs.

    Spark leaves out files and folders whose names start with a dot or an underscore.
    """
    try:
        reader = spark.read.format("binaryFile").option("recursiveFileLookup", "true")
        # Given one path that is missing or a pattern, Spark 4 logs a stack trace. Given two, none.
        return reader.load([pattern, pattern]).inputFiles()
    except Exception as error:
        if "PATH_NOT_FOUND" in str(error):
            return None
        if unknown := re.search(
            r"No FileSystem for scheme \S+|Class \S+FileSystem not found", str(error)
        ):
            raise ValueError(
                f"Spark cannot reach {pattern} ({unknown[0]}); check the path, or add its connector"
            ) from None
        raise
