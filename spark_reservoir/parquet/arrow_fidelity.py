"""Where Arrow reads a Parquet file exactly as Spark does. Anything in doubt is left to Spark."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from spark_reservoir.parquet.footers import mounted_path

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
_SETTINGS_THAT_CHANGE_VALUES = (
    "spark.sql.parquet.fieldId.read.enabled",
    "spark.sql.parquet.int96TimestampConversion",
)
_SAME_VALUES = {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}
# These are in days since 1970. Older writers used another calendar, and Spark may shift their
# values before _MODERN to make up for it. Arrow never does.
_FIRST, _MODERN, _LAST = (
    (day - date(1970, 1, 1)).days for day in (date.min, date(1900, 1, 2), date.max)
)
# If Arrow would hand most rows back to Spark, the start of a few files very likely shows it.
_PROBED_FILES, _PROBED_ROWS = 8, 10_000
_PER_DAY = {"s": 86_400, "ms": 86_400 * 10**3, "us": 86_400 * 10**6}


def suits_arrow(df: DataFrame, uris: list[str]) -> bool:
    """The files are mounted and unpartitioned, and a few of them show nothing that needs Spark."""
    if not uris or not all(uri.startswith("file:") and "=" not in uri for uri in uris):
        return False
    if re.search(r"\bchar\(", df.schema.json()):  # Spark pads these as it reads
        return False
    if any(df.sparkSession.conf.get(name) != "false" for name in _SETTINGS_THAT_CHANGE_VALUES):
        return False
    try:
        schema, modern = arrow_schema(df), assumes_modern_calendar(df)
        probed = {uris[i * (len(uris) - 1) // (_PROBED_FILES - 1)] for i in range(_PROBED_FILES)}
        return all(_starts_plainly(uri, schema, modern) for uri in probed)
    except (KeyError, OSError, pa.ArrowException):
        return False


def arrow_schema(df: DataFrame) -> Any:
    """Raises KeyError for a type that is not plain, such as a vector or collated text."""
    return pa.schema(_arrow_type(df.schema))


def open_parquet(source: Any, int96_unit: str = "us", **options: Any) -> Any:
    return pq.ParquetFile(
        source,
        coerce_int96_timestamp_unit=int96_unit,
        # Spark would notice damage by Hadoop's .crc files, which Arrow does not read.
        page_checksum_verification=True,
        # Stream the pages, as whole column chunks are slower to load and may not all be needed.
        pre_buffer=False,
        buffer_size=2**20,
        **options,
    )


def has_schema(file: Any, expected: Any) -> bool:
    """Whether a cast to the expected schema would keep every value."""
    return bool(_shape(pa.struct(file.schema_arrow)) == _shape(pa.struct(expected)))


def assumes_modern_calendar(df: DataFrame) -> bool:
    """Whether the session reads old dates as they are, in files that Spark did not write."""
    names = (f"spark.sql.parquet.{kind}RebaseModeInRead" for kind in ("datetime", "int96"))
    return all(df.sparkSession.conf.get(name) == "CORRECTED" for name in names)


def safe_days(metadata: Any, assume_modern: bool) -> range:
    """The days since 1970 on which Spark takes this file's dates and times as they are."""
    notes = metadata.metadata or {}
    legacy = any(key.startswith(b"org.apache.spark.legacy") for key in notes)
    version = notes.get(b"org.apache.spark.version")
    proleptic = assume_modern if version is None else version >= b"3.1.0" and not legacy
    return range(_FIRST if proleptic else _MODERN, _LAST + 1)


def falls_on(batch: Any, days: range) -> bool:
    """Whether every date and time in these rows does, however deeply nested."""
    for times in (leaf for column in batch.columns for leaf in _leaves(column)):
        if pa.types.is_date32(times.type):
            numbers, per_day = times.view(pa.int32()), 1
        elif pa.types.is_timestamp(times.type):
            numbers, per_day = times.view(pa.int64()), _PER_DAY[times.type.unit]
        else:
            continue
        extremes = pc.min_max(numbers).as_py().values()
        if any(number is not None and number // per_day not in days for number in extremes):
            return False
    return True


def int96_columns(file: Any) -> list[str]:
    """The columns that hold INT96 timestamps, whose range must be checked in milliseconds.

    Arrow takes their day as unsigned, so it reads one before 4713 BC as millions of years ahead.
    In microseconds that overflows, and can land on an ordinary date. In milliseconds it does not.
    """
    paths = [f"{column.path}." for column in file.schema if column.physical_type == "INT96"]
    return [
        name for name in file.schema_arrow.names if any(p.startswith(f"{name}.") for p in paths)
    ]


def _starts_plainly(uri: str, schema: Any, modern: bool) -> bool:
    with pa.OSFile(mounted_path(uri)) as source:
        file = open_parquet(source)
        if not has_schema(file, schema):
            return False
        days = safe_days(file.metadata, modern)
        if _FIRST in days or not file.metadata.num_rows:
            return True
        timed = [
            field.name
            for field in schema
            if any(pa.types.is_temporal(leaf.type) for leaf in _leaves(pa.array([], field.type)))
        ]
        return not timed or falls_on(next(file.iter_batches(_PROBED_ROWS, columns=timed)), days)


def _arrow_type(kind: T.DataType) -> Any:
    # PySpark's own conversion is private, and its arguments differ between releases.
    if isinstance(kind, T.StructType):
        return pa.struct((field.name, _arrow_type(field.dataType)) for field in kind)
    if isinstance(kind, T.MapType):
        return pa.map_(_arrow_type(kind.keyType), _arrow_type(kind.valueType))
    if isinstance(kind, T.ArrayType):
        return pa.list_(pa.field("element", _arrow_type(kind.elementType)))
    if isinstance(kind, T.DecimalType):
        return pa.decimal128(kind.precision, kind.scale)
    return _PLAIN_TYPES[kind.simpleString()]


def _shape(kind: Any) -> Any:
    if pa.types.is_dictionary(kind):
        return _shape(kind.value_type)
    if pa.types.is_struct(kind):
        return [(field.name, _shape(field.type)) for field in kind]
    if pa.types.is_map(kind):
        return "map", _shape(kind.key_type), _shape(kind.item_type)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return "list", _shape(kind.value_type)
    if pa.types.is_timestamp(kind) and kind.unit != "ns":
        return "timestamp"  # both keep the stored number, whatever its zone
    return str(_SAME_VALUES.get(kind, kind))


def _leaves(array: Any) -> Iterator[Any]:
    if pa.types.is_struct(array.type):
        for child in array.flatten():
            yield from _leaves(child)
    elif pa.types.is_nested(array.type):
        yield from _leaves(array.values)
    else:
        yield array
