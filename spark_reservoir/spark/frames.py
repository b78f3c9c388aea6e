"""The DataFrame that a caller passes, as Spark's own kind, and the way back."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, TypeGuard, TypeVar

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_reservoir.core.checks import describe
from spark_reservoir.spark.columns import quoted
from spark_reservoir.spark.session import is_connect, with_columns_of

# A Spark or pandas-on-Spark DataFrame. The latter cannot be imported with every pandas.
Frame = TypeVar("Frame")


def unwrap(df: Frame, streams: bool = False) -> tuple[DataFrame, Callable[[DataFrame], Frame]]:
    """Return a Spark DataFrame, and a function that gives a result the caller's type."""
    pandas_on_spark = sys.modules.get("pyspark.pandas")
    if pandas_on_spark is not None and isinstance(df, pandas_on_spark.DataFrame):
        return _unwrap_pandas_on_spark(df)
    if not is_dataframe(df):
        raise TypeError(
            f"df must be a Spark DataFrame, got {describe(df)}; the samplers also take a pandas "
            "DataFrame or an Arrow table. Use sample_rdd for an RDD, sample_batches for Arrow "
            "batches, and reservoir_sample_and_count for an iterable"
        )
    if df.isStreaming and not streams:
        raise ValueError(
            "df is a streaming DataFrame, which has no last row; use SampleStore.write_stream for "
            "a sample, or stable=True for a split"
        )
    wrap: Any = partial(with_columns_of, df)
    return df, wrap


def is_dataframe(df: object) -> TypeGuard[DataFrame]:
    # Before PySpark 4, Connect's classes do not inherit from the classic ones.
    return isinstance(df, DataFrame) or (is_connect(df) and hasattr(type(df), "isStreaming"))


def check_session(spark: object) -> None:
    if not isinstance(spark, SparkSession) and not (is_connect(spark) and hasattr(spark, "read")):
        raise TypeError(
            f"spark must be a SparkSession, got {describe(spark)}; pass the session first"
        )


def _unwrap_pandas_on_spark(df: Any) -> tuple[DataFrame, Callable[[DataFrame], Any]]:
    # to_spark() and pandas_api() would lose categorical types and labels that are not text.
    internal = df._internal.resolved_copy
    rows = internal.spark_frame.select(internal.spark_columns)
    # Index levels take their own names for the call, so that `by` and `id` can name them.
    levels = dict(zip(internal.index_spark_column_names, df.index.names, strict=True))
    taken = [str(name).lower() for name in [*rows.columns, *levels.values()]]
    free = {a: b for a, b in levels.items() if isinstance(b, str) and taken.count(b.lower()) == 1}

    def wrap(result: DataFrame) -> Any:
        added = result.columns[len(rows.columns) :]
        result = result.toDF(*rows.columns, *added)
        wrapped = type(df)(internal.with_new_sdf(result))
        for name in added:
            wrapped[name] = F.col(quoted(name))
        return wrapped

    return rows.toDF(*(free.get(name, name) for name in rows.columns)), wrap
