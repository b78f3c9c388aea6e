"""The keys of a `{group: rows}` dict, checked against the group columns and made into a table."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
from pyspark.sql import types as T

from spark_reservoir.dataframe.population import Population
from spark_reservoir.spark.columns import Field, helper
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
    for key in listed:
        parts = key if isinstance(key, tuple) else (key,)
        if len(parts) != len(fields):
            raise TypeError(
                f"{argument} has the key {key!r}, but by names {len(fields)} columns; "
                "use a tuple with one value for each"
            )
        rows.append(tuple(_convert(argument, *pair) for pair in zip(parts, fields, strict=True)))
    # Two NaNs are different keys to Python, and one group to Spark.
    if len({tuple("NaN" if part != part else part for part in row) for row in rows}) < len(rows):
        raise ValueError(f"{argument} lists a group twice, among {listed!r:.200}; list it once")
    columns = [T.StructField(n, f.type) for n, f in zip(population.groups, fields, strict=True)]
    table = population.rows.sparkSession.createDataFrame(
        [(*row, entry) for entry, row in enumerate(rows)],
        T.StructType([*columns, T.StructField(ENTRY, T.LongType())]),
    )
    return Lookup(table, population.groups, len(rows))


def _convert(argument: str, value: Any, field: Field) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if hasattr(value, "to_pydatetime"):
        value = value.to_pydatetime()
    if value is None:
        return None
    allowed = next((kinds for spark, kinds in _PYTHON_TYPES if isinstance(field.type, spark)), ())
    column = f"by column {field.name!r} is a {field.type.simpleString()}"
    if not allowed:
        raise TypeError(f"{argument} is a dict, but {column}; group by its fields instead")
    if type(value) not in allowed and not (str in allowed and isinstance(value, str)):
        raise TypeError(
            f"{argument} has the key {value!r}, but {column}; use {allowed[0].__name__} keys"
        )
    if type(value) is int:
        value = allowed[0](value)
    if not _fits(value, field.type):
        raise ValueError(f"{argument} has the key {value!r}, but {column}, which cannot hold it")
    return value


def _fits(value: Any, kind: T.DataType) -> bool:
    if isinstance(kind, T.DecimalType):
        digits = value.as_integer_ratio()[0] * 10**kind.scale if value.is_finite() else None
        if digits is None or digits % value.as_integer_ratio()[1]:
            return False
        return bool(abs(value) < 10 ** (kind.precision - kind.scale))
    bits = _BITS.get(kind.typeName())
    return bits is None or bool(-(2 ** (bits - 1)) <= value < 2 ** (bits - 1))
