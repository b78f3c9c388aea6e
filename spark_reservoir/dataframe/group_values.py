"""The keys of a `{group: rows}` dict, checked against the group columns and made into a table."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
from pyspark.sql import types as T

from spark_reservoir.core.designs import faults
from spark_reservoir.dataframe.population import Population
from spark_reservoir.spark.columns import helper
from spark_reservoir.spark.lookups import Lookup

ENTRY = helper("entry")  # the key's place in the dict

# For each Spark type, the Python types that may stand for it. Others are converted to the first.
_PYTHON_TYPES: list[tuple[Any, tuple[type, ...]]] = [
    (T.BooleanType, (bool,)),
    (T.IntegralType, (int,)),
    (T.DecimalType, (Decimal, int)),
    (T.FractionalType, (float, int)),
    (T.StringType | T.CharType | T.VarcharType, (str,)),
    (T.BinaryType, (bytes,)),
    (T.DateType, (date,)),
    (T.TimestampType | T.TimestampNTZType, (datetime,)),
    (T.DayTimeIntervalType, (timedelta,)),
]
_BITS = {"byte": 8, "short": 16, "integer": 32, "long": 64}


def list_groups(population: Population, argument: str, listed: list[Any]) -> Lookup:
    fields = population.by
    rows = []
    nested = len(fields) == 1 and isinstance(fields[0].type, T.StructType | T.ArrayType)
    for key in listed:
        parts = faults.key_parts(argument, key, len(fields), nested)
        named = zip(parts, fields, strict=True)
        rows.append(tuple(_convert(argument, part, f.name, f.type) for part, f in named))
    faults.check_listed_once(argument, listed, rows)
    # A null where the column can hold none just names no group.
    types = zip(population.groups, (_nullable(field.type) for field in fields), strict=True)
    columns = [T.StructField(name, kind) for name, kind in types]
    table = population.rows.sparkSession.createDataFrame(
        [(*row, entry) for entry, row in enumerate(rows)],
        T.StructType([*columns, T.StructField(ENTRY, T.LongType())]),
    )
    return Lookup(table, population.groups, len(rows), bytes=len(repr(rows)))


def _nullable(kind: T.DataType) -> T.DataType:
    if isinstance(kind, T.StructType):
        return T.StructType([T.StructField(f.name, _nullable(f.dataType)) for f in kind])
    return T.ArrayType(_nullable(kind.elementType)) if isinstance(kind, T.ArrayType) else kind


def _convert(argument: str, value: Any, name: str, kind: T.DataType) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if hasattr(value, "to_pydatetime"):
        value = value.to_pydatetime()
    if value is None:
        return None
    column = f"by column {name!r} is a {kind.simpleString()}"
    mismatch = f"{argument} has the key {value!r}, but {column}"
    if isinstance(kind, T.StructType):
        if not isinstance(value, tuple) or len(value) != len(kind):
            raise TypeError(f"{mismatch}; use a tuple with one value for each field")
        named = zip(value, kind, strict=True)
        return tuple(_convert(argument, x, f"{name}.{f.name}", f.dataType) for x, f in named)
    if isinstance(kind, T.ArrayType):
        if not isinstance(value, tuple):
            raise TypeError(f"{mismatch}; use a tuple of its elements")
        return [_convert(argument, item, name, kind.elementType) for item in value]
    allowed = next((kinds for spark, kinds in _PYTHON_TYPES if isinstance(kind, spark)), ())
    if not allowed:
        raise TypeError(f"{mismatch}, for which a dict has no keys; cast it to string")
    if type(value) not in allowed and not (str in allowed and isinstance(value, str)):
        raise TypeError(f"{mismatch}; use {allowed[0].__name__} keys")
    if type(value) is int:
        value = allowed[0](value)
    if not _fits(value, kind):
        raise ValueError(f"{mismatch}, which cannot hold it")
    return value


def _fits(value: Any, kind: T.DataType) -> bool:
    if isinstance(kind, T.DecimalType):
        digits = value.as_integer_ratio()[0] * 10**kind.scale if value.is_finite() else None
        if digits is None or digits % value.as_integer_ratio()[1]:
            return False
        return bool(abs(value) < 10 ** (kind.precision - kind.scale))
    bits = _BITS.get(kind.typeName())
    return bits is None or bool(-(2 ** (bits - 1)) <= value < 2 ** (bits - 1))
