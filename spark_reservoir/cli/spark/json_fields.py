"""One type for each field of JSON Lines, chosen so that every value fits it."""

from collections import Counter
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_reservoir.cli.read.json_lines import (
    LONG_FRACTION,
    MAX_KEYS,
    check_fields,
    given_twice,
    warn_of_keys,
)
from spark_reservoir.spark.columns import nested_types

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_KEY = r'"([^"]*+)(?<!\\)"\s*+:'
_EMPTY_TEXT = r'([:,\[]\s*+)""(?=\s*[,}\]])'
# A double holds any integer of 15 digits.
_LONG_INTEGER = r"-?\d{16,}+(?![.eE])"


def typed_fields(lines: DataFrame, source: str, keep_lines: bool) -> tuple[Column, T.StructType]:
    """Return the text to parse in place of each line, and the schema to parse it with."""
    text = F.col(lines.columns[0])
    # The first pattern is much quicker, and rules out most lines.
    has_long_number = text.rlike(r"\d(?:[\d.]{15}|[eE][-+]?\d{3})") & text.rlike(
        rf"[:,\[]\s*+(?:{_LONG_INTEGER}|{LONG_FRACTION})"
    )
    keys = F.regexp_extract_all(text, F.lit(_KEY), 1)
    # Most lines have the same keys, so few lists are left to explode. For a plain explode, Spark
    # would add a filter on the list, and run the pattern again for that.
    kinds = lines.select(keys.alias("keys"), has_long_number.alias("long")).distinct()
    found = kinds.coalesce(1).select(F.explode_outer("keys").alias("key"), "long")
    ((count, long),) = found.select(F.count_distinct("key"), F.max("long")).collect()
    if count > MAX_KEYS:
        return text, _top_fields_as_text(lines, source, keep_lines)
    if long:
        text = _quoting(text, LONG_FRACTION)
    schema = _infer(lines, text)
    if long and any(isinstance(kind, T.DoubleType) for kind in nested_types(schema)):
        schema = _doubles_to_text(schema, _infer(lines, _quoting(text, _LONG_INTEGER)))
    check_fields(source, len(schema))
    if not keep_lines:
        _check_keys_differ(schema, source)
    return text, schema


def _infer(lines: DataFrame, text: Column) -> T.StructType:
    spark: Any = lines.sparkSession
    # Spark infers no type from "", and then reads it as null in a field of numbers or objects.
    filled = lines.select(
        F.when(text.contains('""'), F.regexp_replace(text, _EMPTY_TEXT, '$1"text"')).otherwise(text)
    )
    # PySpark infers a schema only from an RDD, which would send every line through Python.
    strings = getattr(filled._jdf, "as")(spark._jvm.org.apache.spark.sql.Encoders.STRING())
    return DataFrame(spark._jsparkSession.read().json(strings), spark).schema


def _quoting(text: Column, number: str) -> Column:
    """Put quotes around such numbers. Whole tokens are passed over, so none inside text counts."""
    before = rf'(?:{_STRING}|(?!{number})(?:[-+.\w]++|[^"]))*+'
    return F.regexp_replace(text, rf"\G({before})({number})", '$1"$2"')


def _doubles_to_text(kind: Any, quoted: Any) -> Any:
    """A double becomes text if it is text in `quoted`, the schema with long integers quoted."""
    if isinstance(kind, T.StructType):
        pairs = zip(kind, quoted, strict=True)
        return T.StructType(
            [T.StructField(a.name, _doubles_to_text(a.dataType, b.dataType)) for a, b in pairs]
        )
    if isinstance(kind, T.ArrayType):
        return T.ArrayType(_doubles_to_text(kind.elementType, quoted.elementType))
    return quoted if isinstance(kind, T.DoubleType) else kind


def _top_fields_as_text(lines: DataFrame, source: str, keep_lines: bool) -> T.StructType:
    keys = F.json_object_keys(lines.columns[0])
    names = [name for (name,) in lines.select(F.explode(keys)).distinct().head(MAX_KEYS + 1)]
    check_fields(source, len(names))
    if not keep_lines:
        for (name,) in _repeated_keys(lines, keys).head(1):
            raise given_twice(source, name)
        warn_of_keys(source)
    return T.StructType([T.StructField(name, T.StringType()) for name in sorted(names)])


def _repeated_keys(lines: DataFrame, keys: Column) -> DataFrame:
    listed = lines.select(keys.alias("keys")).where("size(keys) > size(array_distinct(keys))")
    each = listed.select(F.explode("keys").alias("key"), "keys")
    return each.where("size(array_remove(keys, key)) < size(keys) - 1").select("key")


def _check_keys_differ(schema: T.StructType, source: str) -> None:
    """Spark infers two fields of one name from an object that has a key twice."""
    for kind in nested_types(schema):
        names = Counter(kind.names if isinstance(kind, T.StructType) else [])
        for name in (name for name, count in names.items() if count > 1):
            raise given_twice(source, name)
