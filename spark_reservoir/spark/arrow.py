"""Spark's types as Arrow's, and Arrow tables as DataFrames."""

from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T
from pyspark.sql.pandas.serializers import ArrowStreamSerializer

from spark_reservoir.spark.session import SPARK_4, is_connect

_PLAIN_TYPES = {
    "boolean": pa.bool_(),
    "tinyint": pa.int8(),
    "smallint": pa.int16(),
    "int": pa.int32(),
    "bigint": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "string": pa.string(),
    "binary": pa.binary(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us", "UTC"),
    "timestamp_ntz": pa.timestamp("us"),
}


def arrow_type(kind: T.DataType) -> Any:
    """Raises KeyError for a type that is not plain, such as a vector or collated text."""
    # PySpark's own conversion is private, and its arguments differ between releases.
    if isinstance(kind, T.StructType):
        return pa.struct((field.name, arrow_type(field.dataType)) for field in kind)
    if isinstance(kind, T.MapType):
        return pa.map_(arrow_type(kind.keyType), arrow_type(kind.valueType))
    if isinstance(kind, T.ArrayType):
        return pa.list_(pa.field("element", arrow_type(kind.elementType)))
    if isinstance(kind, T.DecimalType):
        return pa.decimal128(kind.precision, kind.scale)
    return _PLAIN_TYPES[kind.simpleString()]


def to_arrow(df: Any) -> Any:
    """For columns of plain types."""
    if SPARK_4 or is_connect(df):
        return df.toArrow()
    batches = df._collect_as_arrow()
    return pa.Table.from_batches(batches, None if batches else pa.schema(arrow_type(df.schema)))


def from_arrow(spark: Any, table: Any, schema: T.StructType) -> DataFrame:
    if SPARK_4 or is_connect(spark):
        rows: DataFrame = spark.createDataFrame(table, schema)
        return rows
    # Spark 3.5 takes no Arrow table, so these are the steps by which it sends pandas as Arrow.
    helpers = spark._jvm.PythonSQLUtils
    batches = spark.sparkContext._serialize_to_jvm(
        table.to_batches(),
        ArrowStreamSerializer(),
        helpers.readArrowStreamFromFile,
        spark._jvm.ArrowIteratorServer,
    )
    return DataFrame(helpers.toDataFrame(batches, schema.json(), spark._jsparkSession), spark)
