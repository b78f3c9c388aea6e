"""The few things that classic Spark and Spark Connect offer under different, private names."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyspark
from pyspark.sql import DataFrame, SparkSession

SPARK_4 = int(pyspark.__version__.split(".")[0]) >= 4

_DESCRIPTION = "spark.job.description"


def is_connect(value: object) -> bool:
    """Whether a session or DataFrame belongs to Spark Connect."""
    return type(value).__module__.startswith("pyspark.sql.connect")


@contextmanager
def described(owner: Any, text: str) -> Iterator[None]:
    """Name this thread's jobs in the Spark UI, then restore the caller's description.

    `owner` is a SparkSession or a SparkContext. A Connect server names jobs itself.
    """
    if is_connect(owner):
        yield
        return
    context = getattr(owner, "sparkContext", owner)
    previous = context.getLocalProperty(_DESCRIPTION)
    context.setLocalProperty(_DESCRIPTION, f"spark_reservoir: {text}")
    try:
        yield
    finally:
        context.setLocalProperty(_DESCRIPTION, previous)


def explain(df: Any, mode: str) -> str:
    """What `df.explain(mode=mode)` prints."""
    if is_connect(df):
        return str(df._explain_string(mode=mode))
    return str(df.sparkSession._jvm.PythonSQLUtils.explainString(df._jdf.queryExecution(), mode))


def has_checkpoint_directory(spark: SparkSession) -> bool:
    if is_connect(spark):
        return bool(spark.conf.get("spark.checkpoint.dir", None))
    return spark.sparkContext.getCheckpointDir() is not None


def release(checkpointed: DataFrame) -> None:
    """Free a local checkpoint now. A Connect server frees it once the client drops it."""
    df: Any = checkpointed
    if not is_connect(df):
        # RDD.unpersist would do the same, and log a warning each time.
        rdd = df._jdf.queryExecution().logical().rdd()
        df.sparkSession._jsc.sc().unpersistRDD(rdd.id(), False)


def delete_path(spark: SparkSession, path: str) -> None:
    """Delete a file or folder on any file system that Spark reaches, as ML's overwrite does."""
    if is_connect(spark):
        from pyspark.ml.connect.readwrite import RemoteMLWriter

        RemoteMLWriter.handleOverwrite(path, True)
    else:
        from pyspark.ml.util import MLWriter

        MLWriter().session(spark)._handleOverwrite(path)
