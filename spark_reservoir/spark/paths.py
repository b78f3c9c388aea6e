"""Paths on any file system that Spark reaches, under classic Spark and Connect alike."""

import os
import re
from typing import Any

from pyspark.sql import SparkSession

from spark_reservoir.core.checks import describe
from spark_reservoir.spark.errors import conditions
from spark_reservoir.spark.session import is_connect

PathLike = str | os.PathLike[str]


def check_path(name: str, path: object) -> str:
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(text, str):
        raise TypeError(f"{name} must be a path, got {describe(path)}; use a str or a Path")
    if not text:
        raise ValueError(f"{name} is empty; name a file or folder")
    return text


def list_files(spark: SparkSession, pattern: str) -> list[str] | None:
    """The URIs of all files under a pattern, or None if nothing matches. No job runs.

    Spark leaves out files and folders whose names start with a dot or an underscore.
    """
    try:
        reader = spark.read.format("binaryFile").option("recursiveFileLookup", "true")
        # Spark 4 logs a stack trace when its only path is missing or is a pattern. It stays quiet
        # when it is given two paths, and it still lists each file once.
        return reader.load([pattern, pattern]).inputFiles()
    except Exception as error:
        if "PATH_NOT_FOUND" in conditions(error):
            return None
        # These are Hadoop's errors, for which Spark has no condition.
        if unknown := re.search(
            r"No FileSystem for scheme \S+|Class \S+FileSystem not found", str(error)
        ):
            raise ValueError(
                f"Spark cannot reach {pattern} ({unknown[0]}); check the path, or add its connector"
            ) from None
        raise


def delete_path(spark: Any, path: str) -> None:
    """Delete a file or folder, if it exists, on any file system that Spark reaches."""
    if is_connect(spark):
        _delete_on_server(spark, path)
        return
    # pyspark.ml has a helper for this, but in Spark 3.5 it cannot be imported without distutils.
    target = getattr(spark._jvm, "org.apache.hadoop.fs.Path")(path)
    file_system = target.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())
    if not file_system.delete(target, True) and file_system.exists(target):
        raise OSError(f"Spark cannot delete {path}; check that you may write there")


def _delete_on_server(spark: Any, path: str) -> None:
    """Spark Connect has no call that deletes, except the one behind a model's `overwrite`."""
    from pyspark.ml import util
    from pyspark.ml.connect.serialize import serialize
    from pyspark.sql.connect import proto

    # PySpark's own wrapper would send this to the thread's active session, if it has one.
    method = proto.Fetch.Method(method="handleOverwrite", args=serialize(spark.client, path, True))
    command = proto.Command()
    command.ml_command.fetch.obj_ref.id = util.ML_CONNECT_HELPER_ID
    command.ml_command.fetch.methods.append(method)
    spark.client.execute_command(command)
