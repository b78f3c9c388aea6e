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


def delete_path(spark: Any, path: str) -> None:
    """Delete a file or folder on any file system that Spark reaches, as ML's overwrite does."""
    from pyspark.ml import util

    if not is_connect(spark):
        util.MLWriter().session(spark)._handleOverwrite(path)
        return
    from pyspark.ml.connect.serialize import serialize
    from pyspark.sql.connect import proto

    # PySpark's own wrapper would send this to the thread's active session, if it has one.
    method = proto.Fetch.Method(method="handleOverwrite", args=serialize(spark.client, path, True))
    command = proto.Command()
    command.ml_command.fetch.obj_ref.id = util.ML_CONNECT_HELPER_ID
    command.ml_command.fetch.methods.append(method)
    spark.client.execute_command(command)
